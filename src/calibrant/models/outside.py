"""Making a user's unfitted model ready for a table that may hold text and gaps."""

import warnings

import numpy as np
from sklearn.pipeline import make_pipeline

from calibrant.core.budget import BUDGET
from calibrant.core.errors import CalibrantError, InputError
from calibrant.core.folds import fit_copy
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.learners import point
from calibrant.models.coded_labels import CodedLabels
from calibrant.models.table import model_name
from calibrant.tables import TableEncoder


def for_table(model: Model, sample: Sample) -> Model:
    """The model itself if it can learn from the rows as they are, and otherwise with them encoded.

    No library says reliably what it takes, so a copy is tried on a few rows; on all, if a few will not do.
    """
    options = [model, make_pipeline(TableEncoder(), model)]
    if adapter_of(model).classifies:
        options.append(make_pipeline(TableEncoder(), CodedLabels(model)))
    few, failure = sample[thin(np.arange(len(sample)), BUDGET.tried)], None
    for rows in [few, sample] if len(few) < len(sample) else [sample]:
        for option in options:
            try:
                with warnings.catch_warnings(action="ignore"):
                    point(fit_copy(option, rows), rows.X)
            except Exception as error:  # each library has its own kinds of error
                failure = error
            else:
                return option
    if isinstance(failure, CalibrantError):
        raise failure
    raise InputError(
        f"{model_name(model)} cannot be fitted on this table: {cause_of(failure)} "
        "Check that it suits the target, and its settings."
    ) from failure


def cause_of(error: BaseException | None) -> str:
    """The cause that another library gives, as one sentence."""
    return " ".join(str(error).split())[:300].rstrip(".") + "."

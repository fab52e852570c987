"""Models that arrive already fitted, and whether the rows given with them are their own training rows."""

import warnings

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats
from calibrant.core.errors import CalibrantWarning
from calibrant.core.folds import fit_copy
from calibrant.core.sample import Sample
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.gp import GPRegressor
from calibrant.models.claims import predictions_of, target_columns
from calibrant.models.heldout import HeldOut, Splitting, cross_validated
from calibrant.models.table import behind_encoder

# Each is a ratio of mean errors to those that copies of the model make on rows held out from them.
MEMORISES = 0.85  # a copy on its own rows
FLATTERED = 0.92  # the model on the rows given; above this, coverage would fall by under a point
_RECALLED_SHARE = 0.15  # of the rows that copies get worst; on new rows a model recalls about 5%
_FEWEST_ROWS = 10
_ROUNDING = 1e-9


def can_be_copied(model: Model) -> bool:
    """Whether scikit-learn can make an unfitted copy of the model."""
    return hasattr(model, "fit") and hasattr(model, "get_params")


def is_fitted(model: Model) -> bool:
    """Whether the model is fitted. One that cannot be copied can only be used as it is."""
    if not can_be_copied(model):
        return True
    if (fitted := adapter_of(model).fitted) is not None:
        return fitted
    if not hasattr(model, "__sklearn_tags__"):
        return any(name.endswith("_") and not name.startswith("__") for name in vars(model))
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def is_process_of(model: Model, sample: Sample) -> bool:
    """Whether the model is our Gaussian process, fitted on exactly these rows in this order."""
    if not isinstance(behind_encoder(model)[0], GPRegressor) or not is_fitted(model):
        return False
    process, inputs = behind_encoder(model, sample.X)
    known, outcomes = process.X_train_, target_columns(sample.y)
    fits = process.predictor_.processes
    if process.predictor_.encoding is not None:
        inputs = process.predictor_.encoding.transform(inputs)
    if np.shape(inputs) != known.shape or len(fits) != len(outcomes):
        return False
    same_inputs = np.abs(np.asarray(inputs, float) - known) <= _ROUNDING * process.predictor_.input_scale
    same_outcomes = [
        np.abs((y - fit.offset) / fit.scale - fit.y) <= _ROUNDING
        for y, fit in zip(outcomes, fits, strict=True)
    ]
    return bool(same_inputs.all() and np.all(same_outcomes))


def errors_of_copies(
    model: Model, sample: Sample, predictions: Floats, level: float | None, splitting: Splitting
) -> HeldOut | None:
    """What copies claim out of fold, if the model may have been trained on some of these rows.

    `predictions` are the model's, (targets, rows).
    """
    if not can_be_copied(model) or len(sample) < _FEWEST_ROWS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            inside = predictions_of(fit_copy(model, sample), sample.X).T
            held = cross_validated(model, sample, level, splitting)
    except (ValueError, TypeError):  # a model that cannot be fitted on these rows was not
        return None
    y = target_columns(sample.y)
    if np.abs(predictions - inside).max() <= _ROUNDING * y.std():
        return held
    outside = np.array([claim.prediction for claim in held.claims])
    seen = remembers(y[:, held.rows], predictions[:, held.rows], inside[:, held.rows], outside)
    return held if seen else None


def remembers(y: Floats, predictions: Floats, inside: Floats, outside: Floats, skill: float = 1.0) -> bool:
    """Whether `predictions` of `y` are too good to have been made without some of these rows.

    `inside` are those of a copy that was trained on the rows, and `outside` those of copies that were not.
    A model gives itself away by recalling the rows that copies get worst. One that is far better than its
    copies looks the same, unless `skill`, the share of their error that it may fairly have, allows for it.
    """
    unseen_error = np.abs(y - outside).mean()
    memorised = np.abs(inside - outside)
    if not memorised.any():
        return False
    telling = memorised >= np.quantile(memorised[memorised > 0], 2 / 3)
    recalled = (np.abs(predictions - inside) < np.abs(predictions - outside))[telling].mean()
    memorises = np.abs(y - inside).mean() < MEMORISES * unseen_error
    flattered = np.abs(y - predictions).mean() < FLATTERED * skill * unseen_error
    return bool(memorises and flattered and recalled > _RECALLED_SHARE)


def warn_of_own_rows(stacklevel: int) -> None:
    """Tell the user that copies calibrate the model."""
    warnings.warn(
        "The model was trained on these rows or some of them, to judge by its errors, which are too small "
        "to calibrate with. It is kept as it is, and calibrated on the out-of-fold errors of copies. "
        "If the rows are all new, pass prefit=True.",
        CalibrantWarning,
        stacklevel=stacklevel + 1,
    )

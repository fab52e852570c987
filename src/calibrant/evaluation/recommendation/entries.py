"""The models that an evaluation tries: those of the registry, the default model, and the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from calibrant.core.errors import InputError, check_choice
from calibrant.core.folds import unfitted_copy
from calibrant.core.sample import Sample
from calibrant.forecasts.adapters import Model
from calibrant.models.families import FAMILIES
from calibrant.models.outside import for_table
from calibrant.models.registry import CLASSIFIERS, DEFAULT, MODELS, make_classifier, make_model
from calibrant.models.table import model_name
from calibrant.repair import CalibratedClassifier, CalibratedRegressor

Models = str | Sequence[str | Model] | Mapping[str, str | Model] | None

_USUAL = (*FAMILIES, DEFAULT)
_SETS = {DEFAULT: _USUAL, "all": (*(name for name in MODELS if name != "classic-gp"), DEFAULT)}


@dataclass(frozen=True)
class Entry:
    """An unfitted model that takes the table as it is. That of the default model is None."""

    name: str
    estimator: Model | None
    inputs: list[str] | None = None
    """The columns that it gets, if not all."""

    def rows(self, sample: Sample) -> Sample:
        """The sample with the entry's own inputs."""
        return sample if self.inputs is None else replace(sample, X=sample.X[self.inputs])

    @property
    def words(self) -> str:
        """The model in a sentence."""
        if self.name in MODELS:
            return MODELS[self.name].words
        return "Calibrant's default model" if self.name == DEFAULT else self.name

    def at(self, setting: float | None) -> Model | None:
        """The model at one value of its family's setting."""
        if setting is None:
            return self.estimator
        model = clone(self.estimator)
        (model[-1] if isinstance(model, Pipeline) else model.estimator).set_params(setting=setting)
        return model


def entries_of(wanted: Models, sample: Sample, classes: bool, seed: int) -> tuple[list[Entry], list[str]]:
    """The models to try, from the simplest on, and the names that take no classes.

    "default" stands for the usual set, which ends with the default model. Commas separate names too.
    """
    if isinstance(wanted, Mapping):
        labelled = list(wanted.items())
    else:
        models = wanted if isinstance(wanted, list | tuple) else [DEFAULT if wanted is None else wanted]
        labelled = [("", model) for model in models or [DEFAULT]]
    names: set[str] = set()
    for name in (name.strip() for _, text in labelled if isinstance(text, str) for name in text.split(",")):
        check_choice("model", name, [*MODELS, *_SETS])
        names.update(_SETS.get(name, [name]))
    unsuited = [name for name in MODELS if name in names and classes and name not in CLASSIFIERS]
    make = make_classifier if classes else make_model
    entries = [Entry(name, make(name, seed)) for name in MODELS if name in names - set(unsuited)]
    if DEFAULT in names:
        entries.append(Entry(DEFAULT, None))
    for label, model in labelled:
        if not isinstance(model, str):
            label = label or model_name(model)
            while label in (*MODELS, DEFAULT, *(entry.name for entry in entries)):
                label = f"your {label}" if label in (*MODELS, DEFAULT) else f"another {label}"
            entries.append(Entry(label, _own(label, model, sample, classes)))
    return entries, unsuited


def _own(label: str, model: Model, sample: Sample, classes: bool) -> Model | None:
    """An unfitted copy, behind our encoder if it needs one."""
    if hasattr(model, "predict_proba") != classes:
        lacks = (
            "has no predict_proba, and the target is a class" if classes else "predicts classes, not numbers"
        )
        raise InputError(f"{label} {lacks}. Name another model, or say what the target is with --task.")
    if isinstance(model, CalibratedRegressor | CalibratedClassifier):  # the winner is repaired anyway
        if model.estimator is None:
            return None
        model = model.estimator
    try:
        model = unfitted_copy(model)
    except TypeError as error:
        raise InputError(
            f"{label} cannot be fitted afresh on each fold, since it is no scikit-learn estimator. "
            "To judge it as it is, use calibrant audit --model."
        ) from error
    return for_table(model, sample)

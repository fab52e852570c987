"""The methods under study: which models, which repair, and their forecasts on one split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from calibrant.core.errors import InputError, check_choice
from calibrant.core.folds import fit_arguments
from calibrant.core.sample import Sample
from calibrant.core.wording import listing, unused_label
from calibrant.forecasts import Forecast, Intervals, Points, Probabilities, forecast_of
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.gp import GPRegressor
from calibrant.models.heldout import Splitting
from calibrant.models.registry import CLASSIFIERS, DEFAULT, MODELS, make_classifier, make_model
from calibrant.models.table import TableRegressor, behind_encoder, model_name
from calibrant.repair import METHODS, CalibratedClassifier, CalibratedRegressor
from calibrant.repair.calibrating import calibrate
from calibrant.repair.methods.loo import LeaveOneOut
from calibrant.repair.methods.method import Settings
from calibrant.repair.own_rows import can_be_copied
from calibrant.study.spec import ALL, Models
from calibrant.study.splits import Split
from calibrant.tables import TableEncoder


class Forecasts(NamedTuple):
    """What one target's model claims about the test rows, and the Gaussian process if it is one."""

    raw: Intervals | Probabilities
    repaired: Intervals | Probabilities | None
    process: GPRegressor | None = None
    intervals_added: bool = False
    """Whether the model predicts numbers only, and got its intervals from `CalibratedRegressor`."""


@dataclass(frozen=True)
class Method:
    """A model's name or an unfitted estimator, and the name of a repair or None."""

    model: str | Model
    level: float
    repair: str | None = None

    @cached_property
    def is_process(self) -> bool:
        """Whether it is our Gaussian process, which fits the targets of a split together."""
        if isinstance(self.model, str) and self.model in MODELS:
            return type(MODELS[self.model].build(0)) is GPRegressor
        return type(self.model) is GPRegressor

    def forecasts(self, splits: Sequence[Split]) -> Iterator[Forecasts]:
        """Fit on the training rows and predict the test rows. The splits differ only in their target."""
        if not self.is_process:
            return map(self._of_classes if splits[0].classes else self._of_numbers, splits)
        return self._of_processes(splits)

    def _of_numbers(self, split: Split) -> Forecasts:
        model = self._unfitted(split)
        if model is not None:
            stated = forecast_of(_fit(model, split.train), split.test.X, self.level)
            if not isinstance(stated, Points):
                return Forecasts(_one_interval(stated), self._repaired(split))
            if not can_be_copied(model):
                raise InputError(
                    f"{model_name(model)} gives no intervals. Give it predict_interval(X, level), or derive "
                    "it from scikit-learn's BaseEstimator, so that CalibratedRegressor can give it some."
                )
        raw = _one_interval(forecast_of(self._calibrated("auto", split), split.test.X, self.level))
        repaired = raw if self.repair == "auto" else self._repaired(split)
        return Forecasts(raw, repaired, intervals_added=model is not None)

    def _of_classes(self, split: Split) -> Forecasts:
        def probabilities(model: Model) -> Probabilities:
            forecast = forecast_of(_fit(model, split.train), split.test.X, self.level)
            if not isinstance(forecast, Probabilities):
                raise InputError(f"{model_name(model)} gives no probabilities.")
            return forecast

        model = self._unfitted(split)
        calibrated = CalibratedClassifier(self._unfitted(split), level=self.level, random_state=split.seed)
        raw = probabilities(calibrated if model is None else model)
        if self.repair is None:
            return Forecasts(raw, None)
        return Forecasts(raw, raw if model is None else probabilities(calibrated))

    def _of_processes(self, splits: Sequence[Split]) -> Iterator[Forecasts]:
        outcomes = np.column_stack([split.train.y for split in splits])
        shared = behind_encoder(self._unfitted(splits[0]))[0].fit(splits[0].train.X, outcomes)
        moments = shared.predict(splits[0].test.X, return_std=True)
        means, stds = (np.ascontiguousarray(part.reshape(len(part), -1).T) for part in moments)
        for position, (split, mean, std) in enumerate(zip(splits, means, stds, strict=True)):
            process, raw = shared.for_target(position), Intervals.normal(mean, std, self.level)
            repaired = _closed_form(process, raw, split) if self.repair == "loo" else self._repaired(split)
            yield Forecasts(raw, repaired, process)

    def _repaired(self, split: Split) -> Intervals | None:
        if self.repair is None:
            return None
        bounds = self._calibrated(self.repair, split).predict_interval(split.test.X)
        return Intervals.between(bounds, self.level)

    def _calibrated(self, repair: str, split: Split) -> CalibratedRegressor:
        # Independent, since the spec alone says how the test rows relate to the training rows.
        model = CalibratedRegressor(
            self._unfitted(split), method=repair, level=self.level, independent=True, random_state=split.seed
        )
        return _fit(model, split.train)

    def _unfitted(self, split: Split) -> Model:
        """None stands for the default model, which exists only with its repair."""
        if isinstance(self.model, str):
            make = make_classifier if split.classes else make_model
            return None if self.model == DEFAULT else make(self.model, split.seed)
        model = clone(self.model, safe=False)
        unset = (name for name, value in _parameters(model).items() if value is None)
        unseeded = [name for name in unset if name.endswith("random_state")]
        return model.set_params(**dict.fromkeys(unseeded, split.seed)) if unseeded else model


def labelled_models(models: Models) -> dict[str, str | Model]:
    """The models, checked, under the labels that their results carry."""
    if isinstance(models, Mapping):
        labelled = {str(label): model for label, model in models.items()}
    elif isinstance(models, list | tuple):
        labelled = {}
        for model in models:
            label = model if isinstance(model, str) else model_name(model)
            labelled[label if isinstance(model, str) else unused_label(label, labelled)] = model
    else:
        labelled = {models if isinstance(models, str) else class_label(models): models}
    if not labelled:
        raise InputError(f"A study needs a model. Name one or more of {', '.join([DEFAULT, *MODELS])}.")
    return {label: _checked(model) for label, model in labelled.items()}


def class_label(model: Model) -> str:
    """The name of a model's class as stored studies have it, which a study needs in order to resume."""
    is_table_process = isinstance(model, TableRegressor) and isinstance(model.estimator, GPRegressor)
    return "TableGP" if is_table_process else type(model).__name__


def takes(model: str | Model, classes: bool) -> bool:
    """Whether a model can predict classes, or else numbers."""
    if isinstance(model, str):
        return not classes or model in (ALL, DEFAULT, *CLASSIFIERS)
    return adapter_of(model).classifies == classes


def choose_methods(
    models: Mapping[str, str | Model],
    targets: Mapping[bool, str],
    repair: bool | str,
    level: float,
    tied: bool,
) -> dict[str, Method]:
    """A method for each model. `targets` names one of classes (True) and one of numbers, if there is one.

    `repair=True` is "loo" for our Gaussian process, unless rows are `tied` by groups or time; else "auto".
    """
    able = [name for name in (DEFAULT, *MODELS) if all(takes(name, classes) for classes in targets)]
    if isinstance(models.get(ALL), str):
        models = {name: name for name in able} | {label: models[label] for label in models if label != ALL}
    if isinstance(repair, str):
        check_choice("repair", repair, [name for name in METHODS if name != "per-group"])  # it needs `by`
        if True in targets and repair != "auto":
            raise InputError(f"{targets[True]!r} holds classes, which {repair!r} cannot repair. Use true.")
    methods = {}
    for label, model in sorted(models.items()):
        for classes, target in targets.items():
            if not takes(model, classes):
                raise InputError(
                    f"The model {label} cannot predict {target!r}, a target of "
                    f"{'classes' if classes else 'numbers'}. Choose among {listing(able, 20, 'or')}, "
                    "or set the table's key 'classes' to true or false."
                )
        method = Method(model, level)
        if repair == "loo" and not method.is_process:
            raise InputError(
                f'repair = "loo" needs Calibrant\'s Gaussian process. For {label}, use repair = true.'
            )
        usual = "loo" if method.is_process and not tied else "auto"
        methods[label] = replace(method, repair=usual if repair is True else repair or None)
    return methods


def _closed_form(process: GPRegressor, raw: Intervals, split: Split) -> Intervals:
    """The repair "loo" with no second fit or prediction, and none of what a saved repair would need."""
    method = LeaveOneOut(Settings(raw.level, Splitting(None, split.seed, 1)))
    rows = split.train.for_splitting()
    repair = calibrate(method, method.on_own_rows(process, rows), rows, None).repair
    return Intervals.between(repair.bounds_of_claims([raw], None), raw.level)


def _one_interval(forecast: Forecast) -> Intervals:
    if not isinstance(forecast, Intervals):
        raise InputError(f"A study needs intervals or probabilities; got {type(forecast).__name__}.")
    return forecast if forecast.lower.ndim == 1 else forecast[:, 0]


def _checked(model: str | Model) -> str | Model:
    if isinstance(model, str):
        if ":" in model or "." in model:
            raise InputError(
                f"A spec names only Calibrant's own models, never code or files. Pass --model {model} on "
                "the command line, or the object itself to run_study."
            )
        check_choice("model", model, [DEFAULT, *MODELS, ALL])
    elif isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            f"A study fits each model anew, so it needs one of {', '.join([DEFAULT, *MODELS])}, or an object "
            f"with fit(X, y); got {model if isinstance(model, type) else type(model).__name__}."
        )
    elif any(isinstance(part, FrozenEstimator) for part in (model, *_parameters(model).values())):
        raise InputError("A frozen model may have seen the test rows. Give a study the model inside it.")
    elif isinstance(model, CalibratedRegressor | CalibratedClassifier) and model.prefit:
        return clone(model).set_params(prefit=None)
    return model


def reads_tables(model: str | Model) -> bool:
    """Whether a model takes the columns as they are, and not as an array of numbers."""
    if isinstance(model, str):
        return model == DEFAULT
    if isinstance(model, CalibratedRegressor | CalibratedClassifier):
        return model.estimator is None or reads_tables(model.estimator)
    if isinstance(model, Pipeline):
        return reads_tables(model[0])
    return isinstance(model, TableRegressor | TableEncoder | ColumnTransformer)


def _parameters(model: Model) -> dict[str, object]:
    return model.get_params() if can_be_copied(model) else {}


def _fit(model: Model, rows: Sample) -> Model:
    """Groups and time reach a model that takes them."""
    time = pd.to_datetime(rows.time, unit="D").round("us") if rows.dated else rows.time
    model.fit(rows.X, rows.y, **fit_arguments(model, groups=rows.groups, time=time))
    return model

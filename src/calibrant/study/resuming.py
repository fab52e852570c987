"""What makes two runs the same study, so that results of different ones are never mixed."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType

import joblib

from calibrant.core.errors import InputError
from calibrant.forecasts.adapters import Model
from calibrant.models.table import TableRegressor
from calibrant.repair import CalibratedRegressor
from calibrant.study.experiment import Experiment
from calibrant.study.methods import class_label
from calibrant.study.spec import Spec
from calibrant.study.store import VERSION

# Parameters that came after studies were first stored. At these defaults they leave a study the same.
_LATER_PARAMETERS = {"limits": None, "independent": False, "side": None}


def settings_of(spec: Spec, experiment: Experiment) -> dict[str, object]:
    """Everything that a study's results depend on, as JSON data under names that a user knows."""
    methods = experiment.methods
    estimators = [method.model for method in methods.values() if not isinstance(method.model, str)]
    names = {label: method.model for label, method in methods.items() if isinstance(method.model, str)}
    repairs = sorted({method.repair for method in methods.values() if method.repair})
    settings = {
        "seed": spec.seed,
        "level": spec.level,
        "model": ", ".join(methods),
        "model's parameters": [joblib.hash(_recipe(model)) for model in estimators] or None,
        "relabelled models": {label: name for label, name in names.items() if name != label} or None,
        "repair": ", ".join(repairs) or None,
        "max_tasks": spec.max_tasks,
        "max_test_rows": spec.max_test_rows,
    }
    for name, source in experiment.sources.items():
        entries = [
            {"max_tasks": entry.max_tasks, "parts": sorted(map(asdict, entry.grids), key=repr)}
            for entry in spec.tables
            if entry.name == name
        ]
        settings[f"contents of table {name!r}"] = {"rows": len(source.frame), "sha256": source.digest()}
        settings[f"settings of table {name!r}"] = sorted(entries, key=repr)
        settings[f"group of table {name!r}"] = source.group
        settings[f"time of table {name!r}"] = source.time
        settings[f"targets of classes in table {name!r}"] = sorted(source.class_targets) or None
    return json.loads(json.dumps(settings))


def check_unchanged(stored: Mapping[str, object], current: Mapping[str, object], folder: Path) -> None:
    """Refuse to resume a study with anything changed, and say what."""
    changes = []
    for name in [name for name in {**stored, **current} if name != VERSION]:
        before, now = stored.get(name), current.get(name)
        if before != now:
            long = isinstance(before, dict | list) or isinstance(now, dict | list)
            changes.append(f"the {name}" if long else f"the {name} (was {before!r}, now {now!r})")
    if changes:
        raise InputError(
            f"{folder} holds results of a different study. Changed: {'; '.join(changes)}. "
            "Undo the change to resume, or choose a new folder."
        )


def _recipe(value: object, depth: int = 0) -> str:
    """A model's class and parameters as text that is the same in every process, which a pickle is not."""
    inner = partial(_recipe, depth=depth + 1)
    if depth > 20:  # objects may refer to each other
        return ""
    if isinstance(value, type):
        return value.__qualname__
    if isinstance(value, FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return inner([value.__code__, value.__defaults__, held])
    if isinstance(value, CodeType):
        return inner([value.co_code, value.co_consts, value.co_names])
    if isinstance(value, Mapping):
        return inner(sorted(inner(item) for item in value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, TableRegressor):  # its name changes no result
        return inner([class_label(value), {"estimator": value.estimator}])
    if hasattr(value, "get_params"):
        return inner([type(value), _parameters(value)])
    if hasattr(value, "fit"):
        return inner([type(value), vars(value)])
    return value if isinstance(value, str) else str(joblib.hash(value))


def _parameters(model: Model) -> dict[str, object]:
    """Those that tell one study from another."""
    parameters: dict[str, object] = model.get_params(deep=False)
    if isinstance(model, CalibratedRegressor):
        unset = [name for name, default in _LATER_PARAMETERS.items() if parameters.get(name) is default]
        return {name: value for name, value in parameters.items() if name not in unset}
    return parameters

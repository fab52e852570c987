"""The fixed list of what a saved model may name in other libraries. Saving and loading both go through it."""

import re
from functools import cache
from importlib import import_module

import numpy as np

# Left out on purpose: text vectorisers (they can be told to open files) and data set loaders.
_LEARNING_PACKAGES = (
    *("calibration", "cluster", "compose", "covariance", "cross_decomposition", "decomposition"),
    *("discriminant_analysis", "dummy", "ensemble", "feature_selection", "frozen", "gaussian_process"),
    *("impute", "isotonic", "kernel_approximation", "kernel_ridge", "linear_model", "mixture"),
    *("model_selection", "multiclass", "multioutput", "naive_bayes", "neighbors", "neural_network"),
    *("pipeline", "preprocessing", "svm", "tree"),
)
# Modules of the classes that are no estimators themselves; every class defined in one is allowed.
_HELPER_MODULES = (
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.gaussian_process.kernels",
    "sklearn.impute._iterative",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
    "sklearn.utils._bunch",
)
_FUNCTIONS = {
    "builtins": ("bool", "float", "int", "object", "str"),
    "numpy": (
        *("absolute", "arcsinh", "cbrt", "cos", "exp", "expm1", "log", "log10", "log1p", "log2", "mean"),
        *("median", "negative", "reciprocal", "sin", "sinh", "sqrt", "square", "tanh"),
        *("bool", "float32", "float64", "int32", "int64", "number", "uint8"),
    ),
    "scipy.special": ("expit", "logit"),
    "sklearn.feature_selection": (
        *("chi2", "f_classif", "f_regression", "mutual_info_classif", "mutual_info_regression"),
        "r_regression",
    ),
    "sklearn.metrics": (
        *("accuracy_score", "balanced_accuracy_score", "brier_score_loss", "f1_score", "log_loss"),
        *("mean_absolute_error", "mean_absolute_percentage_error", "mean_pinball_loss"),
        *("mean_squared_error", "median_absolute_error", "precision_score", "r2_score", "recall_score"),
        *("roc_auc_score", "root_mean_squared_error"),
    ),
    "sklearn.utils": ("check_array",),
}
_CLASS_NAME = re.compile(r"(?P<module>sklearn\.(?P<package>\w+)(?:\.\w+)*):(?P<name>\w+)")


class NotAllowedError(Exception):
    """Names something that is not on the list."""


@cache
def class_name(cls: type) -> str:
    """The name under which an allowed class is stored: its public one, if it has one."""
    own = f"{cls.__module__}:{cls.__qualname__}"
    if find_class(own) is not cls:
        raise NotAllowedError(own)
    package = ".".join(cls.__module__.split(".")[:2])
    is_public = vars(import_module(package)).get(cls.__qualname__) is cls
    return f"{package}:{cls.__qualname__}" if is_public else own


@cache
def find_class(name: str) -> type:
    """The class with this stored name. Nothing is imported before the name has passed."""
    match = _CLASS_NAME.fullmatch(name)
    if match is None or re.search(r"\.(tests|conftest|__\w+)\b", name):
        raise NotAllowedError(name)
    module, own_name = match.group("module", "name")
    package = f"sklearn.{match['package']}"
    learns = match["package"] in _LEARNING_PACKAGES
    if not (learns or any(module in (helper, helper.rpartition(".")[0]) for helper in _HELPER_MODULES)):
        raise NotAllowedError(name)
    try:  # the public home first, since private modules move between releases
        cls = vars(import_module(package)).get(own_name) or vars(import_module(module)).get(own_name)
    except ImportError:
        raise NotAllowedError(name) from None

    from sklearn.base import BaseEstimator

    # What a module merely imports from another package is not its own.
    if not isinstance(cls, type) or not f"{cls.__module__}.".startswith(f"{package}."):
        raise NotAllowedError(name)
    if not (cls.__module__ in _HELPER_MODULES or (learns and issubclass(cls, BaseEstimator))):
        raise NotAllowedError(name)
    return cls


def function_name(function: object) -> str:
    """The name under which an allowed function, or a type used as a value, is stored."""
    own_name = getattr(function, "__name__", type(function).__name__)
    for module, names in _FUNCTIONS.items():
        if own_name in names and getattr(import_module(module), own_name) is function:
            return f"{module}:{own_name}"
    if isinstance(function, type):
        return class_name(function)
    raise NotAllowedError(f"the function {own_name}")


def find_function(name: str) -> object:
    """The function or type with this stored name."""
    module, _, own_name = name.partition(":")
    if own_name in _FUNCTIONS.get(module, ()):
        return getattr(import_module(module), own_name)
    return find_class(name)


def plain_dtype(text: str) -> np.dtype:
    """A dtype of numbers, dates or fixed-width text: one whose bytes can never be a pointer."""
    if not re.fullmatch(r"[<>|][biufcMmSU]\d+(\[\w+\])?", text):
        raise NotAllowedError(f"arrays of {text}")
    return np.dtype(text)

"""The named models. A name means the same model in every command."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from calibrant.core.errors import check_choice
from calibrant.forecasts.adapters import Model

if TYPE_CHECKING:
    from calibrant.models.table import TableRegressor

DEFAULT = "default"
"""The name of the default model, which exists only with its repair: `CalibratedRegressor()`."""


@dataclass(frozen=True)
class NamedModel:
    """A model's makers are "module:callable" in Calibrant, imported late so that one model loads no other."""

    words: str
    regressor: str
    classifier: str | None = None
    arguments: tuple[str, ...] = ()

    def build(self, random_state: int | None, classes: bool = False) -> Model:
        """The unfitted model, which takes an array of numbers."""
        module, name = str(self.classifier if classes else self.regressor).split(":")
        model = getattr(import_module(f"calibrant.{module}"), name)(*self.arguments)
        return model.set_params(random_state=random_state) if hasattr(model, "random_state") else model


def _textbook(words: str, family: str) -> NamedModel:
    return NamedModel(
        words, "models.textbook:ConformalTextbook", "models.textbook:TextbookClassifier", (family,)
    )


MODELS = {
    "linear": _textbook("a linear model", "linear"),
    "polynomial": _textbook("a polynomial", "polynomial"),
    "tree": _textbook("a decision tree", "tree"),
    "neighbours": _textbook("nearest neighbours", "neighbours"),
    "random-forest": _textbook("a random forest", "random-forest"),
    "gradient-boosting": _textbook("gradient boosting", "gradient-boosting"),
    "forest": NamedModel("a self-tuning forest", "ensemble:ForestRegressor", "ensemble:ForestClassifier"),
    "boosting": NamedModel(
        "self-tuning boosting", "ensemble:BoostingRegressor", "ensemble:BoostingClassifier"
    ),
    "gp": NamedModel("a Gaussian process", "gp:GPRegressor"),
    "classic-gp": NamedModel("the classic Gaussian process", "gp:classic_gp"),
    "stack": NamedModel(
        "a stack of several models", "ensemble:default_stack", "ensemble.presets:class_stack"
    ),
}
"""From the simplest on, which is the order of preference among models that do equally well."""

CLASSIFIERS = tuple(name for name, model in MODELS.items() if model.classifier)
"""The names that also take a target of classes."""


def make_classifier(name: str, random_state: int | None = 0) -> Model:
    """An unfitted classifier that takes any table. `name` is one of `CLASSIFIERS`."""
    from sklearn.pipeline import make_pipeline

    from calibrant.tables import TableEncoder

    check_choice("model for a target of classes", name, CLASSIFIERS)
    return make_pipeline(TableEncoder(), MODELS[name].build(random_state, classes=True))


def make_model(name: str, random_state: int | None = 0) -> "TableRegressor":
    """An unfitted model that takes any table and has intervals of its own.

    Parameters
    ----------
    name : str
        One of `MODELS`.
    random_state : int
        The seed.

    Examples
    --------
    >>> make_model("gp").fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 2.0]).predict_interval([[1.5]]).shape
    (1, 2)
    """
    from calibrant.models.table import TableRegressor

    check_choice("model", name, MODELS)
    return TableRegressor(MODELS[name].build(random_state), name)

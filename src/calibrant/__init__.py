"""Find out whether a model's stated confidence holds, where and why it fails, and repair it."""

from typing import TYPE_CHECKING

from calibrant.core.lazy import lazy_names

if TYPE_CHECKING:
    from calibrant.auditing import audit, audit_predictions, audit_probabilities, audit_sets
    from calibrant.core.errors import CalibrantError
    from calibrant.gp import GPRegressor
    from calibrant.repair import CalibratedRegressor
    from calibrant.repair.classes.estimator import CalibratedClassifier
    from calibrant.store import load_model, save_model
    from calibrant.tables import read_table
    from calibrant.workflows.audit import audit_table
    from calibrant.workflows.evaluate import evaluate_table
    from calibrant.workflows.forecasts import audit_forecasts
    from calibrant.workflows.update import update

__version__ = "0.2.0"

__all__ = [
    "CalibrantError",
    "CalibratedClassifier",
    "CalibratedRegressor",
    "GPRegressor",
    "audit",
    "audit_forecasts",
    "audit_predictions",
    "audit_probabilities",
    "audit_sets",
    "audit_table",
    "evaluate_table",
    "load_model",
    "read_table",
    "save_model",
    "update",
]

# Names load on first use, so that `import calibrant` and `calibrant --help` need no heavy library.
__getattr__ = lazy_names(__name__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

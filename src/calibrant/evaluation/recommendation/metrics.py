"""The measures by which `evaluate` can choose a model. Lower is better for all."""

from dataclasses import dataclass

from calibrant.core.errors import InputError, check_choice


@dataclass(frozen=True)
class Metric:
    """The mean of a `loss`, raised to a `power`. `baseline` is the trivial answer that a model must beat."""

    words: str
    loss: str
    baseline: str
    power: float = 1.0
    is_share: bool = False


_BASE_RATES = "always stating the base rates"
FOR_NUMBERS = {
    "rmse": Metric("RMSE", "squared", "always guessing the mean", power=0.5),
    "mae": Metric("MAE", "absolute", "always guessing the median"),
}
FOR_CLASSES = {
    "log-loss": Metric("log loss", "log", _BASE_RATES),
    "brier": Metric("Brier score", "brier", _BASE_RATES),
    "error": Metric("error rate", "error", "always naming the commonest class", is_share=True),
    "auc": Metric("1 − AUC", "ranking", "a random order"),
    "cost": Metric("mean cost", "cost", "always making the same decision"),
}


def metric_for(name: str | None, classes: bool, has_costs: bool) -> Metric:
    """By default the RMSE, the log loss, or the cost if there are costs."""
    metrics = FOR_CLASSES if classes else FOR_NUMBERS
    name = "cost" if name is None and has_costs else (name or next(iter(metrics))).lower().replace("_", "-")
    name = "error" if name == "accuracy" else name  # both put models in the same order
    check_choice(f"metric for {'classes' if classes else 'numbers'}", name, metrics)
    if name == "cost" and not has_costs:
        raise InputError("--metric cost needs a table of costs. Give it with --costs.")
    return metrics[name]

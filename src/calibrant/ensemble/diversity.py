"""How members differ, and what that is worth to their ensemble."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError, LimitError, check_choice
from calibrant.core.results import Record, Reportable
from calibrant.core.rows import Seed
from calibrant.ensemble.columns import column_names, holds_labels, prediction_table
from calibrant.ensemble.rules import favourites, shares
from calibrant.ensemble.training import training_rows
from calibrant.stats.ties import leaders

MAX_MEMBERS = 2000
_ORDERS = 20  # of the members, over which the size curve is averaged
_MOST_SIZES = 30  # points on that curve


@dataclass(frozen=True, eq=False)
class Diversity(Record, Reportable):
    """Members compared with each other. A loss is the mean squared error, or for classes the error rate."""

    report_page: ClassVar[str] = "ensemble_pages:diversity_page"
    _derived = ("diversity",)

    task: str
    n: int
    loss: float
    """Of the members' mean, majority or mean probability."""
    member_loss: float
    """The members' mean loss."""
    members: pd.DataFrame
    """`member`, `loss`, and `contribution`: how much the ensemble's loss rises without it."""
    pairs: pd.DataFrame
    """`first`, `second`, `disagreement`, `error_correlation`; for classes also `q` and `double_fault`."""
    sizes: pd.DataFrame
    """`size`, and the mean `loss`, `low` and `high` of equally weighted ensembles of random members."""

    @property
    def diversity(self) -> float:
        """What combining saves: the members' mean loss minus the ensemble's. A vote can make it negative."""
        return self.member_loss - self.loss

    def matrix(self, measure: str = "disagreement") -> pd.DataFrame:
        """One pairwise measure as a square table, with NaN on the diagonal."""
        check_choice("measure", measure, self.pairs.columns[2:])
        names = self.members["member"].tolist()
        square = np.full((len(names), len(names)), np.nan)
        first, second = np.triu_indices(len(names), 1)
        square[first, second] = square[second, first] = self.pairs[measure]
        return pd.DataFrame(square, names, names)


def measure_diversity(
    predictions: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    task: str = "auto",
    random_state: Seed = 0,
) -> Diversity:
    """Compare members by their predictions for rows that they did not train on.

    `predictions` has a row per case and a column per member, as from an ensemble's `member_predictions`.
    Probabilities are shaped (n, members, classes), with the classes of y in sorted order.

    Parameters
    ----------
    predictions
        Each member's prediction for each row.
    y
        The outcome of each row.
    weights
        A weight for each member.
    sample_weight
        How much each row counts.
    task
        "regression" or "classification"; "auto" decides from `y`.
    random_state
        The seed.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(size=100)
    >>> len(measure_diversity(y[:, None] + rng.normal(size=(100, 3)), y).members)
    3
    """
    labels = holds_labels(predictions, y, task)
    rows = training_rows(predictions, y, sample_weight, labels=labels)
    table, names = prediction_table(rows.X, labels=labels), column_names(predictions)
    if len(names) > MAX_MEMBERS:
        raise LimitError(
            f"At most {MAX_MEMBERS:,} members can be compared; got {len(names):,}. Take a sample."
        )
    share, weight = shares(rows.weight, len(rows)), shares(weights, len(names))
    if labels:
        truth, votes, outputs = _class_tables(table, rows.y)
        errors = (votes != truth).astype(float)
        measures = _class_measures(votes, errors, share)
    else:
        truth, outputs = rows.y, np.ascontiguousarray(table.T)
        errors = outputs - truth
        measures = {"disagreement": _distances(errors, share)}
    measures["error_correlation"] = _correlations(errors, share)

    def loss_of(combined: Floats) -> float:
        return float(row_losses(combined, truth) @ share)

    total = np.einsum("m,m...->...", weight, outputs)
    own_losses, loss = errors**2 @ share, loss_of(total)
    without = [
        loss_of((total - part * own) / (1 - part)) if part < 1 else np.nan
        for part, own in zip(weight, outputs, strict=True)
    ]
    contributions = np.subtract(without, loss)
    first, second = np.triu_indices(len(names), 1)
    return Diversity(
        task="classification" if labels else "regression",
        n=len(rows),
        loss=loss,
        member_loss=float(weight @ own_losses),
        members=pd.DataFrame({"member": names, "loss": own_losses, "contribution": contributions}),
        pairs=pd.DataFrame(
            {"first": np.array(names)[first], "second": np.array(names)[second]}
            | {name: square[first, second] for name, square in measures.items()}
        ),
        sizes=_size_curve(outputs, loss_of, check_random_state(random_state)),
    )


def row_losses(combined: Floats, truth: NDArray[Any]) -> Floats:
    """The squared error of numbers (n,), or the chance that class scores (n, classes) pick a wrong class."""
    if combined.ndim == 1:
        return (combined - truth) ** 2
    level = leaders(combined)
    return 1 - level[np.arange(len(truth)), truth] / level.sum(axis=1)


def _class_tables(table: NDArray[Any], y: Outcomes) -> tuple[Positions, Positions, Floats]:
    """True classes (n,), votes (members, n) and support (members, n, classes), by class position."""
    if table.ndim == 3:
        classes, truth = np.unique(y, return_inverse=True)
        if table.shape[2] != len(classes):
            raise InputError(f"The probabilities cover {table.shape[2]} classes and y holds {len(classes)}.")
        outputs = table.swapaxes(0, 1)
        return truth, np.array([favourites(own) for own in outputs]), outputs
    if isinstance(table[0, 0], str) != isinstance(y[0], str):
        raise InputError("The predictions and y label their classes differently, as text and as numbers.")
    codes, found = pd.factorize(np.concatenate([y, table.T.ravel()]))
    votes = codes[len(y) :].reshape(table.T.shape)
    return codes[: len(y)], votes, votes[:, :, None] == np.arange(len(found))


def _class_measures(votes: Positions, wrong: Floats, share: Floats) -> dict[str, Floats]:
    right = 1 - wrong
    both_right, both_wrong = (right * share) @ right.T, (wrong * share) @ wrong.T
    only_first = (right * share) @ wrong.T
    alike, unlike = both_right * both_wrong, only_first * only_first.T
    agreement = sum(((votes == label) * share) @ (votes == label).T for label in range(votes.max() + 1))
    with np.errstate(invalid="ignore"):  # undefined for a member that is never wrong
        q = (alike - unlike) / (alike + unlike)
    return {"disagreement": np.maximum(1 - agreement, 0), "q": q, "double_fault": both_wrong}


def _distances(errors: Floats, share: Floats) -> Floats:
    """The root mean squared difference between each two members."""
    apart = errors - errors.mean(axis=0)
    products = (apart * share) @ apart.T
    return np.sqrt(np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0))


def _correlations(errors: Floats, share: Floats) -> Floats:
    centred = errors - (errors @ share)[:, None]
    covariance = (centred * share) @ centred.T
    spread = np.where(np.ptp(errors, axis=1) > 0, np.sqrt(covariance.diagonal()), np.nan)
    return np.clip(covariance / np.outer(spread, spread), -1, 1)


def _size_curve(
    outputs: Floats, loss_of: Callable[[Floats], float], rng: np.random.RandomState
) -> pd.DataFrame:
    """Losses of growing ensembles. Orders come in turned copies, so that each member starts equally often."""
    count = len(outputs)
    sizes = np.arange(1, count + 1)
    if count > _MOST_SIZES:
        sizes = np.unique(np.geomspace(1, count, _MOST_SIZES).round().astype(int))
    turns = np.arange(min(count, _ORDERS)) * count // min(count, _ORDERS)
    shuffles = [rng.permutation(count) for _ in range(-(-_ORDERS // len(turns)))]
    curves = []
    for order in (np.roll(shuffle, turn) for shuffle in shuffles for turn in turns):
        total, curve = np.zeros(outputs.shape[1:]), []
        for size, member in enumerate(order, start=1):
            total += outputs[member]
            if size in sizes:
                curve.append(loss_of(total / size))
        curves.append(curve)
    low, high = np.quantile(curves, [0.1, 0.9], axis=0)
    return pd.DataFrame({"size": sizes, "loss": np.mean(curves, axis=0), "low": low, "high": high})

"""What is known about a model's training, beyond its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from calibrant.auditing.intervals.claim import Claim
from calibrant.auditing.intervals.process_draws import GPSamples
from calibrant.auditing.novelty import Novelty, find_novelty, seen_notes
from calibrant.core.arrays import Rows
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.core.wording import column_name, listing, percent, row_count
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.tables import as_frame

if TYPE_CHECKING:
    from calibrant.gp import GPSummary

_MOST_LISTED = 1000


@dataclass(frozen=True)
class GPFacts:
    """A fitted Gaussian process, ours or scikit-learn's. Noise is in the target's units."""

    description: str
    exact: bool
    noise_std: float
    noise_in_interval: bool
    at_bound: tuple[tuple[str, str | None, str], ...]
    """The hyperparameter, its input if it has one, and "lower" or "upper"."""
    n_rows: int
    n_repeated: int
    draws: GPSamples | None = None

    @classmethod
    def of(cls, summary: "GPSummary", names: list[str] | None = None) -> Self:
        """The facts in the summary of one of our processes."""
        per_input = len(summary.length_scales) > 1
        at_bound = tuple(
            (name, input_name(index, names) if per_input else None, side)
            for name, index, side in summary.at_bound
        )
        sentence = summary.describe()
        return cls(
            description=f"The model is {sentence[0].lower()}{sentence[1:]}",
            exact=summary.exact,
            noise_std=summary.noise_std,
            noise_in_interval=True,
            at_bound=at_bound,
            n_rows=summary.n_rows,
            n_repeated=summary.n_repeated,
        )


@dataclass(frozen=True)
class Extrapolation:
    """Audited rows with an input, or an outcome, beyond its range in training."""

    n: int
    coverage: float
    columns: tuple[str, ...]
    rows: tuple[int, ...]
    """Positions in the data as given, from 0; the first thousand."""
    n_target: int
    target_rows: tuple[int, ...]
    trees: bool
    """Whether the model is made of trees, whose predictions level off outside the training range."""

    @property
    def description(self) -> str:
        """The rows with an input beyond its range, in a sentence."""
        names = listing([column_name(name) for name in self.columns], 3)
        return (
            f"In {row_count(self.n)} an input lies outside its training range ({names}); "
            f"coverage there is {percent(self.coverage)}."
        )


@dataclass(frozen=True, eq=False)
class Training:
    """Whatever is known of the fit behind some intervals."""

    novelty: Novelty | None = None
    process: GPFacts | None = None
    trees: bool = False
    name: str = ""
    coverage: float | None = None
    """The coverage of the training rows themselves."""
    seen: Sequence[str] = ()
    """The warning about audited rows that it was trained on, if there is one."""

    def __getitem__(self, rows: Rows) -> Self:
        if self.novelty is None:
            return self
        return replace(self, novelty=Novelty(self.novelty.column[rows], self.novelty.target[rows]))

    @property
    def notes(self) -> Sequence[str]:
        """What the reader should know of the model."""
        return self.seen if self.process is None else [self.process.description, *self.seen]

    def extrapolation(self, claim: Claim) -> Extrapolation | None:
        """The rows outside the training range; None if there are none, or the range is not known."""
        if self.novelty is None:
            return None
        outside, beyond_targets = self.novelty.outside, self.novelty.target
        if not (outside.any() or beyond_targets.any()):
            return None
        return Extrapolation(
            n=int(outside.sum()),
            coverage=1 - claim.checks[outside].observed,
            columns=self.novelty.columns,
            rows=tuple(claim.sample.positions[outside][:_MOST_LISTED].tolist()),
            n_target=int(beyond_targets.sum()),
            target_rows=tuple(claim.sample.positions[beyond_targets][:_MOST_LISTED].tolist()),
            trees=self.trees,
        )


def training_of(
    model: Model, sample: Sample, X_train: Inputs = None, y_train: ArrayLike | None = None
) -> Training:
    """Ask a fitted estimator about its training, and compare the rows of `sample` with it."""
    # Late: auditing given predictions needs no scikit-learn.
    from calibrant.auditing.intervals.processes import process_of
    from calibrant.forecasts.adapters.wrappers import unwrap

    estimator, inputs, names = unwrap(model, sample.X)
    adapter, X = adapter_of(estimator), sample.X
    if X_train is None:
        X_train, outcomes = adapter.training_rows
        y_train = outcomes if y_train is None else y_train
        X = inputs if X_train is None or names is None else as_frame(inputs).set_axis(names, axis=1)
    training = Training(
        None, process_of(estimator, inputs, names), adapter.has_trees, type(estimator).__name__
    )
    if X_train is None:
        return training
    novelty = find_novelty(X, sample.y, X_train, y_train)
    return replace(training, novelty=novelty, seen=seen_notes(X, X_train))


def input_name(index: int | None, names: list[str] | None) -> str | None:
    """The input that a hyperparameter belongs to, if it belongs to one."""
    if index is None:
        return None
    return names[index] if names and index < len(names) else f"input {index + 1}"

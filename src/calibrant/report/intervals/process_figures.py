"""Functions drawn from a Gaussian process, before and after it sees the data."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from calibrant.auditing.intervals.process_draws import GPSamples, sample_functions
from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.core.wording import column_name
from calibrant.forecasts.adapters import Model
from calibrant.report.style import drawing, panels, shorten


def plot_samples(
    model: Model, X: Inputs, column: str | int | None = None, *, n_samples: int = 6, random_state: int = 0
) -> Figure:
    """Prior and posterior samples of a fitted GPRegressor along a column of `X`, the others at medians.

    Parameters
    ----------
    model, X, column, n_samples, random_state
        As in `calibrant.auditing.sample_functions`.

    Examples
    --------
    >>> from calibrant import GPRegressor
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> model = GPRegressor().fit(X, np.sin(X[:, 0]))
    >>> figure = plot_samples(model, X)
    """
    samples = sample_functions(model, X, column, n_samples=n_samples, random_state=random_state)
    with panels((9.0, 3.3), ncols=2, sharey=True) as (figure, pair):
        for axes, (title, draws) in zip(pair, _draws(samples).items(), strict=True):
            axes.plot(samples.grid, draws, linewidth=1.2, alpha=0.85)
            axes.set(title=title, xlabel=shorten(column_name(samples.column), 50))
    return figure


def sample_figures(samples: GPSamples, target: str) -> Iterator[Figure]:
    """The prior and the posterior as two figures, which stack on a narrow screen."""
    for title, draws in _draws(samples).items():
        with drawing(column_name(samples.column), column_name(target), title) as (figure, axes):
            axes.plot(samples.grid, draws, linewidth=1.2, alpha=0.85)
        yield figure


def _draws(samples: GPSamples) -> dict[str, Floats]:
    return {"Prior samples": samples.prior, "Posterior samples": samples.posterior}

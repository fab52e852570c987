"""Functions drawn from a Gaussian process, before and after it sees the data."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from calibrant.auditing.intervals.process_draws import GPSamples, sample_functions
from calibrant.core.rows import Inputs
from calibrant.core.wording import column_name
from calibrant.forecasts.adapters import Model
from calibrant.report.style import SERIES, Margins, drawing, shorten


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
    with drawing(9.0, 3.3, ncols=2, sharey=True) as (figure, pair):
        for axes, prior in zip(pair, (True, False), strict=True):
            _draw_samples(axes, samples, prior)
    return figure


def sample_figures(samples: GPSamples, target: str) -> list[Figure]:
    """The prior and the posterior as two figures, which stack on a narrow screen."""
    figures = []
    for prior in (True, False):
        with drawing(margins=Margins()) as (figure, axes):
            _draw_samples(axes, samples, prior)
            axes.set_ylabel(shorten(column_name(target)))
        figures.append(figure)
    return figures


def _draw_samples(axes: Axes, samples: GPSamples, prior: bool) -> None:
    axes.set_prop_cycle(color=SERIES)
    axes.plot(samples.grid, samples.prior if prior else samples.posterior, linewidth=1.2, alpha=0.85)
    axes.set_title("Prior samples" if prior else "Posterior samples", fontweight="bold")
    axes.set_xlabel(shorten(column_name(samples.column), 50))

"""Pictures of how a Gaussian process states its confidence, on a few simulated rows."""

import numpy as np
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from calibrant.gp import GPRegressor
from calibrant.report.page import Chart, Section, Text
from calibrant.report.style import BLUE, INK, drawing

_X = np.array([[0.4], [1.0], [1.3], [2.1], [2.6], [3.5], [3.9], [4.5]])
_Y = np.sin(2 * _X[:, 0])
_GRID = np.linspace(-0.5, 5.5, 120)[:, None]
_SIZE = (3.7, 2.4)


def primer(level: float) -> Section:
    """Prior samples, the posterior band, and what the length scale does to it."""
    text = Text(
        "A Gaussian process starts from a distribution over functions and keeps those that pass near the "
        "training rows. These rows are simulated."
    )
    return Section(
        "How a Gaussian process states its confidence",
        text,
        _samples("Before any data", "Functions drawn from the prior.", prior=True),
        _samples("After eight rows", "Functions drawn from the posterior.", prior=False),
        Text("The band is its interval for a new observation."),
        _band(0.1, "Too short: it learns nothing between rows, and the band is too wide.", level),
        _band(0.8, "About right: narrow near the rows, wide away from them.", level),
        _band(5.0, "Too long: it misses the rows, and the band is too narrow.", level),
        folded=True,
    )


def _model(length_scale: float) -> GPRegressor:
    return GPRegressor(RBF(length_scale) + WhiteKernel(0.005), standardize=False, optimize=False).fit(_X, _Y)


def _samples(title: str, caption: str, prior: bool) -> Chart:
    with drawing(title=title, size=_SIZE) as (figure, axes):
        axes.plot(_GRID, _model(0.8).sample_y(_GRID, n_samples=4, prior=prior, latent=True), linewidth=1)
        if not prior:
            axes.plot(_X, _Y, "o", color=INK, markersize=4)
        axes.set_ylim(-3, 3)
    return Chart(figure, caption)


def _band(length_scale: float, caption: str, level: float) -> Chart:
    model = _model(length_scale)
    with drawing(title=f"Length scale {length_scale:g}", size=_SIZE) as (figure, axes):
        axes.fill_between(_GRID[:, 0], *model.predict_interval(_GRID, level).T, color=BLUE, alpha=0.2, lw=0)
        axes.plot(_GRID, model.predict(_GRID), color=BLUE)
        axes.plot(_X, _Y, "o", color=INK, markersize=4)
        axes.set_ylim(-3, 3)
    return Chart(figure, caption)

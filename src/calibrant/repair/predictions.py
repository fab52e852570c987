"""`PredictionRepair`: repair a file of predictions without the model that made it."""

from dataclasses import replace

import numpy as np

from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.rows import Seed, as_seed
from calibrant.core.sample import Sample
from calibrant.models.heldout import HeldOut, Splitting
from calibrant.models.leaks import computed_from_outcome
from calibrant.models.structure import with_structure
from calibrant.repair.calibrating import Repairing, calibrate
from calibrant.repair.categories import column_of
from calibrant.repair.methods import METHODS, Fit, Settings
from calibrant.repair.shell import Repaired, usable_rows
from calibrant.repair.sources import ColumnSource
from calibrant.repair.time.calendar import Calendar
from calibrant.tables import as_frame, learn_encoding


class PredictionRepair(Repaired):
    """Calibrated intervals from columns of predictions, which must be of rows that their model did not see.

    X is a frame that holds those columns and any inputs. Columns that are computed from the outcome are
    no inputs. A row whose prediction is missing or infinite is left out of `fit`, and gets missing bounds.
    The given intervals are kept unless a repair is shown to be better.

    Parameters
    ----------
    lower, upper, mean, std : str, optional
        The columns: both bounds or one, with `mean` if there is one; or `mean` and `std`; or `mean` alone.
    method : str
        "auto", "split", "local", "cqr" or "per-group".
    level, by, limits, independent, n_jobs, random_state
        As in `CalibratedRegressor`, whose attributes it has too.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(size=400)
    >>> table = {"low": np.full(400, -1.0), "high": np.full(400, 1.0)}
    >>> PredictionRepair("low", "high").fit(table, y).predict_interval(table)[0].round()
    array([-2.,  2.])
    """

    vouched_inputs: tuple[str, ...] = ()
    """Columns that the user named as inputs, whatever they look like."""

    def __init__(
        self,
        lower: str | None = None,
        upper: str | None = None,
        mean: str | None = None,
        std: str | None = None,
        level: float = 0.95,
        random_state: Seed = 0,
        *,
        method: str = "auto",
        by: str | int | None = None,
        limits: tuple[float | None, float | None] | None = None,
        independent: bool = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.lower = lower
        self.upper = upper
        self.mean = mean
        self.std = std
        self.level = level
        self.random_state = random_state
        self.method = method
        self.by = by
        self.limits = limits
        self.independent = independent
        self.n_jobs = n_jobs

    def _repair(self, sample: Sample) -> tuple[Repairing, int]:
        choices = [name for name, method in METHODS.items() if not method.needs_model]
        check_choice("method", self.method, choices)
        frame = as_frame(sample.X)
        named = {"lower": self.lower, "upper": self.upper, "mean": self.mean, "std": self.std}
        source = ColumnSource.of(frame, named, check_level(self.level))
        if sample.y.ndim > 1:
            raise InputError(
                f"A file of predictions is repaired one target at a time; y has {sample.y.shape[1]}."
            )
        splitting = Splitting(seed=as_seed(self.random_state), n_jobs=self.n_jobs)
        settings = Settings(self.level, splitting, by=self.by, limits=self.limits, side=source.side)
        method = METHODS[self.method](settings)
        method.check(sample)
        needed = {*source.names.values(), *self.vouched_inputs}
        if self.by is not None:
            needed.add(str(column_of(frame, self.by).name))

        (claim,) = source.claims(frame)
        usable = ~np.isnan(claim.prediction)
        sample, claim = usable_rows(replace(sample, X=frame), usable, "finite prediction"), claim[usable]
        # Intervals that read the outcome would be of no use for new rows.
        leaks = computed_from_outcome(sample.X, sample.y, claim)
        sample = replace(sample, X=sample.X.drop(columns=[name for name in leaks if name not in needed]))
        remark = ""
        if method.follows_time and not self.independent:
            sample, remark = with_structure(sample, source.stated(sample.X), sorted(needed))
        sample = sample.for_splitting()
        if method.follows_time:
            method = replace(method, calendar=Calendar.find(sample))
        held = HeldOut(np.arange(len(sample)), [claim], "given")
        fit = Fit(None, source, held, "predictions")
        return calibrate(method, fit, sample, learn_encoding(sample.X), remark), len(sample)

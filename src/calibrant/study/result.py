"""A study's results as they stand, finished or not."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from scipy import stats

from calibrant.core.errors import InputError, check_choice
from calibrant.core.files import PathLike, check_outputs
from calibrant.core.results import Reportable, plain, plain_fields
from calibrant.stats.estimates import holm
from calibrant.study import coverage
from calibrant.study.coverage import CLASSES, SIGNIFICANCE, classify
from calibrant.study.ranking import rank, rank_each_table
from calibrant.study.schema import CLASS_SCORES
from calibrant.study.store import reading
from calibrant.study.tasks import TASK_COLUMNS
from calibrant.tables import write_table

_VERDICTS = ("overconfident", "holds", "underconfident", "inconclusive")
_MOST_FAILURES = 100  # in the JSON; every task may fail with a message of its own


@dataclass(frozen=True, eq=False)
class StudyResult(Reportable):
    """The results of a study. Shares are of the fitted models with intervals, and NaN while there is none."""

    report_page: ClassVar[str] = "study.page:study_page"
    summary_page: ClassVar[str] = "study.summary:summary_page"

    path: Path
    planned: int
    settings: Mapping[str, Any] = field(repr=False)
    finished: pd.DataFrame = field(repr=False)
    methods: Sequence[str] = ()
    """The labels of the models under study."""
    input_files: Sequence[Path] = field(default=(), repr=False)

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """The finished tasks that did not fail."""
        failed = self.finished["error"].notna()
        return self.finished[~failed] if failed.any() else self.finished

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The fitted tasks whose target is a number."""
        of_classes = self.fitted["coverage"].isna()
        return self.fitted[~of_classes] if of_classes.any() else self.fitted

    @property
    def level(self) -> float:
        """The coverage that the intervals claim."""
        return float(self.settings["level"])

    @property
    def models(self) -> int:
        """The number of models fitted and tested."""
        return len(self.fitted)

    @property
    def failed(self) -> int:
        """The number of tasks that ended in an error."""
        return len(self.finished) - len(self.fitted)

    @property
    def pending(self) -> int:
        """The number of tasks still to run."""
        return self.planned - len(self.finished)

    @cached_property
    def raw(self) -> dict[str, Any]:
        """The headline figures of the model's own intervals."""
        return coverage.headline(self.intervals, self.level) | {"verdicts": self._verdicts("verdict")}

    @cached_property
    def repaired(self) -> dict[str, Any] | None:
        """The same figures after repair, if the spec asks for one."""
        if not self.settings["repair"] or self.intervals.empty:
            return None
        fits = self.intervals
        ratios = {name: fits[f"repaired_{name}"] / fits[name] for name in ("mean_width", "interval_score")}
        return {
            "method": self.settings["repair"],
            **coverage.headline(self.intervals, self.level, "repaired_"),
            "verdicts": self._verdicts("repaired_verdict"),
            # Medians, since tasks differ in units and extremes.
            **{f"{name}_ratio": float(ratio.dropna().median()) for name, ratio in ratios.items()},
        }

    @property
    def mean_coverage(self) -> float:
        """The mean over models of the share of test rows inside their interval."""
        return self.raw["mean_coverage"]

    @property
    def share_below_level(self) -> float:
        """The share of models whose coverage is below the level, by however little."""
        return self.raw["share_below_level"]

    @property
    def share_overconfident(self) -> float:
        """The share significantly below the level: exact binomial test at 0.01, uncorrected."""
        return self.raw["share_overconfident"]

    @property
    def share_underconfident(self) -> float:
        """The share significantly above the level, by the same test."""
        return self.raw["share_underconfident"]

    def ranking(self, by_table: bool = False) -> pd.DataFrame:
        """The models from the best on, over all tables or within each. Empty for a study of one model.

        `relative_score` is a model's interval score, or log loss, over the best model's, with the 95%
        limits `low` and `high`. `worse` says that a paired test puts the gap beyond chance. `wins` counts
        its best scores among the `tasks` that all ranked models finished.
        """
        return rank_each_table(self.fitted) if by_table else rank(self.fitted)

    def of(self, model: str) -> Self:
        """The results of one of the models, for which every other analysis can be asked."""
        check_choice("model", model, self.methods)
        return replace(
            self,
            planned=self.planned // len(self.methods),
            settings={**self.settings, "model": model},
            finished=self.finished[self.finished["model"] == model].reset_index(drop=True),
            methods=[model],
        )

    def probabilities(self) -> pd.DataFrame:
        """For each target of classes and each model: mean scores, and the share whose probabilities fail."""
        fits = self.fitted.dropna(subset="log_loss")
        prefixes = ["", "repaired_"] if self.settings["repair"] else [""]
        figures = {prefix + name: fits[prefix + name] for prefix in prefixes for name in CLASS_SCORES} | {
            f"{prefix}share_failing": ~fits[f"{prefix}verdict"].isin(["holds", "inconclusive"])
            for prefix in prefixes
        }
        groups = pd.DataFrame(figures).groupby([fits["table"], fits["target"], fits["model"]])
        return groups.mean().assign(models=groups.size()).reset_index()

    def by(self, *columns: str, repaired: bool = False) -> pd.DataFrame:
        """The headline figures by model, table, target, inputs, input_set, train_size or repeat."""
        for column in columns:
            check_choice("column", column, ["model", *TASK_COLUMNS])
        if repaired and not self.settings["repair"]:
            raise InputError("This study repaired nothing. Run one with repair = true in its spec.")
        keys = list(columns) or ["table"]
        return coverage.breakdown(self.intervals, keys, self.level, "repaired_" if repaired else "")

    def ranges(self) -> pd.DataFrame:
        """Coverage in ten ranges of the input, from low to high, over the models of one real input."""
        coverages = pd.DataFrame(coverage.range_coverages(self.intervals))
        columns = {
            "range": coverages.columns + 1,
            "models": len(coverages),
            "mean_coverage": coverages.mean(),
            "mean_distance": (coverages - self.level).abs().mean(),
        }
        return pd.DataFrame(columns).dropna()

    def significance(self) -> pd.DataFrame:
        """Models by the binomial test's class, without and with correction for multiple testing."""
        p, rows = self.intervals["p_value"].to_numpy(float), []
        corrections = {"none": p, "Benjamini–Hochberg": stats.false_discovery_control(p), "Holm": holm(p)}
        for name, adjusted in corrections.items():
            classes = classify(self.intervals["coverage"], adjusted, self.level)
            rows.append({"correction": name, **{kind: int((classes == kind).sum()) for kind in CLASSES}})
        return pd.DataFrame(rows)

    def chance(self) -> pd.DataFrame:
        """For each table and size, the shares flagged beside those of a well-specified model."""
        keys = ["table", "train_size", "n_test"]
        # Whole groups or moments give each split its own number of test rows.
        usual = self.intervals.groupby(["table", "target", "train_size"])["n_test"].transform("first")
        table = coverage.breakdown(self.intervals.assign(n_test=usual), keys, self.level)
        sizes = table[["train_size", "n_test"]].to_numpy(int).tolist()
        shares = [coverage.flagged_by_chance(train, test, self.level) for train, test in sizes]
        by_chance = pd.DataFrame(shares, columns=["chance_overconfident", "chance_underconfident"])
        return table[[*keys, "models", "share_overconfident", "share_underconfident"]].join(by_chance)

    def farthest(self, count: int = 10) -> pd.DataFrame:
        """The significant results farthest from the level."""
        fits = self.intervals
        distance = (fits["coverage"] - self.level).abs()[fits["p_value"] < SIGNIFICANCE]
        columns = [*TASK_COLUMNS, "model", "n_test", "coverage", "p_value", "causes"]
        return fits.loc[distance.nlargest(count).index, columns].reset_index(drop=True)

    def near_certain(self) -> pd.DataFrame:
        """The targets of models that almost never miss (over 99% at 95%), and their error over its spread."""
        fits = self.intervals
        chosen = fits["coverage"] > coverage.near_certain_above(self.level)
        error = (fits["rmse"] / fits["target_std"]).where(chosen)
        tally = (
            pd.DataFrame({"chosen": chosen, "error": error})
            .groupby([fits["table"], fits["target"]])
            .agg(models=("chosen", "sum"), of=("chosen", "size"), relative_error=("error", "median"))
        )
        return _commonest_first(tally[tally["models"] > 0].reset_index())

    def causes(self) -> pd.DataFrame:
        """How many models show each cause, in all and by the binomial test's class. One may show several."""
        classes = classify(self.intervals["coverage"], self.intervals["p_value"], self.level)
        tally: dict[str, Counter[str]] = {}
        for (listed, kind), count in self.intervals.groupby(["causes", classes]).size().items():
            for cause in json.loads(listed) or ["none found"]:
                tally.setdefault(cause, Counter())[kind] += int(count)
        rows = [(cause, own.total(), *(own[kind] for kind in CLASSES)) for cause, own in tally.items()]
        return _commonest_first(pd.DataFrame(rows, columns=["cause", "models", *CLASSES]))

    def failures(self) -> pd.DataFrame:
        """Each reason for failure, the commonest first, with the first task that it struck."""
        by_reason = self.finished.dropna(subset="error").groupby(["error", "model"])
        return _commonest_first(by_reason[TASK_COLUMNS].first().assign(models=by_reason.size()).reset_index())

    def to_frame(self, seconds: bool = False) -> pd.DataFrame:
        """A row for each finished task. Timings come on request, since they alone differ between runs."""
        unused = ["block_scores"] if seconds else ["block_scores", "seconds"]
        if self.finished["intervals_added"].isna().all():
            unused.append("intervals_added")
        if self.finished["log_loss"].isna().all():
            unused += [prefix + name for prefix in ("", "repaired_") for name in CLASS_SCORES]
        if not self.settings["repair"]:
            unused += [name for name in self.finished if name.startswith("repaired_")]
        return self.finished.drop(columns=unused)

    def export(self, path: PathLike, seconds: bool = False) -> None:
        """Write `to_frame()` as CSV or Parquet, by the ending of `path`."""
        check_outputs([path], [self.path, *self.input_files])
        write_table(self.to_frame(seconds), path)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one self-contained HTML document, also written to `path` if given."""
        check_outputs([path], [self.path, *self.input_files])
        return super().to_html(path)

    def to_dict(self) -> dict[str, object]:
        """The headline figures and every analysis, as JSON data."""
        figures = {
            **self.raw,
            **plain_fields(self, "planned", "failed", "pending"),
            "model": self.settings["model"],
            "level": self.level,
            "seed": self.settings["seed"],
            "repaired": self.repaired,
            "ranking": self.ranking(),
            "ranking_by_table": self.ranking(by_table=True),
            "probabilities": self.probabilities(),
            **{f"by_{column}": self.by(column) for column in ("model", "table", "input_set", "train_size")},
            "ranges": self.ranges(),
            "significance": self.significance(),
            "chance": self.chance(),
            "farthest": _with_lists(self.farthest()),
            "near_certain": self.near_certain(),
            "causes": self.causes(),
            "failures": _with_lists(self.failures().head(_MOST_FAILURES)),
        }
        return plain(figures)

    def _verdicts(self, column: str) -> dict[str, int]:
        counts = self.intervals[column].value_counts()
        return {verdict: int(counts.get(verdict, 0)) for verdict in _VERDICTS}


def read_study(folder: PathLike) -> StudyResult:
    """The results so far of the study in `folder`, which may still be running.

    Parameters
    ----------
    folder
        The folder that `run_study` writes to.

    Examples
    --------
    >>> from calibrant.study import run_study
    >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["x", "y"])
    >>> table = {"frame": rows, "targets": "y", "train_sizes": 30, "repeats": 2}
    >>> _ = run_study({"tables": [table]}, "small-study", n_jobs=1)
    >>> result = read_study("small-study")
    """
    with reading(Path(folder)) as store:
        planned, _ = store.counts()
        return StudyResult(
            store.path, planned, store.settings() or {}, store.results(), store.models(), store.input_files()
        )


def _commonest_first(tally: pd.DataFrame) -> pd.DataFrame:
    return tally.sort_values("models", ascending=False, kind="stable", ignore_index=True)


def _with_lists(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its inputs and causes as lists, in place of JSON text."""
    listed = [name for name in ("inputs", "causes") if name in table]
    return table.assign(**{name: [json.loads(cell) for cell in table[name]] for name in listed})

"""The published study: run it, and set our figures beside those of the thesis."""

import json
import sys
import threading
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from joblib import effective_n_jobs

from benchmarks.harness import data_folder, print_table, timed
from calibrant.core.wording import percent
from calibrant.report.study import summary
from calibrant.study import read_study, run_study
from calibrant.study.runner import prepare
from calibrant.study.tasks import Job

EXAMPLE = Path(__file__).parents[1] / "examples" / "published-study.toml"
TIMING = "timing.json"


def published_spec(sizes=(1000, 2500, 5000), **settings):
    """The example as a dictionary, cut down to some training sizes. Its tasks stay the same."""
    spec = tomllib.loads(EXAMPLE.read_text(encoding="utf-8"))
    for table in spec["tables"]:
        table["path"] = data_folder() / "tables" / table["path"]
        table["parts"] = [part for part in table["parts"] if part["train_sizes"][0] in sizes]
    return spec | settings


def published_experiment():
    return prepare(published_spec(), None, None)[1]


def job_of(task):
    """The job that holds one row of a plan."""
    return Job(task.table, task.inputs, int(task.train_size), int(task.repeat), task.model, {0: task.target})


def warm_up():
    """Fill the cache of compiled code, which every later process reads."""
    with TemporaryDirectory() as folder:
        run_study(published_spec(sizes=[1000], max_tasks=8, seed=1), folder, n_jobs=None)


def report_progress(words):
    print(words, file=sys.stderr, flush=True)


class PeakMemory:
    """The peak resident memory of this process and its children together, sampled five times a second."""

    def __enter__(self):
        self._peak, self._stop = 0, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stop.set()

    @property
    def megabytes(self):
        self._sample()
        return self._peak / 1e6

    def _watch(self):
        while not self._stop.wait(0.2):
            self._sample()

    def _sample(self):
        with suppress(psutil.NoSuchProcess):
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            self._peak = max(self._peak, sum(process.memory_info().rss for process in family))


def full(out, quick):
    """Run the example into `out`. A finished run is only shown again; a resumed one gives no time."""
    spec = published_spec(sizes=[1000], max_tasks=12) if quick else published_spec()
    if (out / "results.sqlite").exists():
        result = run_study(spec, out, progress=report_progress)
    else:
        warm_up()
        with PeakMemory() as memory:
            seconds, result = timed(lambda: run_study(spec, out, progress=report_progress))
            timing = {"workers": effective_n_jobs(-1), "seconds": seconds, "megabytes": memory.megabytes}
        (out / TIMING).write_text(json.dumps(timing))
    result.to_html(out / "report.html")
    if (out / TIMING).exists():
        timing = json.loads((out / TIMING).read_text())
        print_table(
            "The published study in full",
            ["Models", "Failed", "Workers", "Wall time, min", "Peak of all processes, MB"],
            [[result.models, result.failed, timing["workers"], timing["seconds"] / 60, timing["megabytes"]]],
        )
    cost = result.to_frame(seconds=True).groupby(["train_size", "input_set"])["seconds"]
    print_table(
        "Where the workers' time went",
        ["Training rows", "Inputs", "Models", "Mean, s", "In all, s"],
        [[*key, len(part), float(part.mean()), float(part.sum())] for key, part in cost],
    )
    print_table("Our figures beside the published ones", ["", "Published", "Ours"], _comparison(result))
    for columns in (["table", "input_set"], ["train_size"]):
        figures = summary.figures_table(result, *columns)
        print_table(f"By {' and '.join(columns)}", figures.header, figures.rows)
    for title, table in {
        "Coverage in ten ranges of the one input": result.ranges(),
        "Corrected for multiple testing": result.significance(),
        "Flagged, and flagged by chance": result.chance(),
        "Farthest from 95%": result.farthest().drop(columns=["inputs", "p_value"]).join(_few_inputs(result)),
        "Targets covered more than 99%": result.near_certain(),
        "Causes": result.causes(),
    }.items():
        print_table(title, list(table), table.itertuples(index=False))


def _few_inputs(result):
    farthest = result.farthest()
    return farthest["inputs"].where(farthest["input_set"] != "all", "all")


def _comparison(result):
    models = result.fitted

    def coverage(query):
        return models.query(query)["coverage"]

    def usual(query):
        return percent(coverage(query).between(0.92, 0.96).mean())

    def span(values):
        return f"{percent(values.min())} to {percent(values.max())}"

    worst = models.loc[models["coverage"].idxmin()]
    ranges = sorted(result.ranges().nlargest(4, "mean_distance")["range"])
    certain = result.near_certain()["target"].head(3)
    return [
        ["Models", "6,651", f"{result.models:,}"],
        ["Mean coverage", "0.93", f"{result.mean_coverage:.4f}"],
        ["Median coverage", "not given", f"{np.median(models['coverage']):.4f}"],
        ["Below 95%", "76.5% (73% in the abstract)", percent(result.share_below_level)],
        ["Significantly overconfident", "about 62%", percent(result.share_overconfident)],
        ["Not significantly different", "21.2%", percent(result.raw["share_fine"])],
        ["Significantly underconfident", "the rest, about 17%", percent(result.share_underconfident)],
        [
            "Worst coverage",
            "below 50% (wine, all inputs)",
            f"{percent(worst['coverage'])} ({worst['table']}, inputs: {worst['input_set']})",
        ],
        ["Worst on 2,500 rows or more", "above 75%", percent(coverage("train_size > 1000").min())],
        [
            "Wine, all inputs",
            "mostly 92% to 94%, some below 50%",
            span(coverage("table == 'wine' and input_set == 'all'")),
        ],
        ["Bike, all inputs", "100%", span(coverage("table == 'bike' and input_set == 'all'"))],
        [
            "Wine and bike, one input: within 92% to 96%",
            "98%",
            usual("table != 'naval' and input_set == '1'"),
        ],
        [
            "Wine and bike, two inputs: within 92% to 96%",
            "over 90%",
            usual("table != 'naval' and input_set == '2'"),
        ],
        ["Naval: below 95%", "63.4%", percent((coverage("table == 'naval'") < 0.95).mean())],
        ["Models of one real-valued input", "700", f"{models['range_coverage'].count():,}"],
        ["The four ranges that stray most", "1, 2, 3, 10", ", ".join(map(str, ranges))],
        ["Targets most often above 99%", "v and the two coefficients", ", ".join(certain)],
    ]


def repair(out, quick):
    """The 1,000-row tasks with the closed-form repair, which the full run records beside the raw."""
    if not (result := finished_run(out)):
        full(out, quick)
        result = read_study(out)
    result = replace(result, finished=result.finished.query("train_size == 1000"))
    both = summary.repair_table(result)
    title = f"Repair of {result.models:,} models on 1,000 rows, {result.failed} failed"
    print_table(title, both.header, both.rows)
    raw, repaired = result.by("table"), result.by("table", repaired=True)
    print_table(
        "Repair by table",
        ["Table", "Mean, raw", "Mean, repaired", "Below 94%, raw", "Below 94%, repaired"],
        zip(
            raw["table"],
            *(
                map(percent, side[name])
                for name in ("mean_coverage", "share_well_below")
                for side in (raw, repaired)
            ),
            strict=True,
        ),
    )


def finished_run(out):
    """The results of `full` if it has finished, or None."""
    result = read_study(out) if (out / "results.sqlite").exists() else None
    return None if result is None or result.pending else result

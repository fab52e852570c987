"""Forecast audits: false alarms, named causes, the repair beside its peers, and speed.

python -m benchmarks.forecasts [alarms causes published repair speed] [--backtests FOLDER] [--quick]
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import forecast_peers as peers
from benchmarks.forecast_cases import (
    FAULTS,
    backtest,
    bounds_of,
    horizon_of,
    planted,
    quantile_rows,
    restated,
)
from benchmarks.harness import data_folder, geometric_mean, print_table, run_process, timed
from calibrant import audit_forecasts, read_table
from calibrant.forecasts.layouts.options import ColumnRoles, layout_of
from calibrant.forecasts.layouts.reading import read_forecasts
from calibrant.stats.scores import weighted_interval_score

DESIGNS = {
    "25 walks, 40 origins, 12 horizons, half of each shock shared": {},
    "the same, 90% shared": {"shared": 0.9},
    "10 walks, 30 origins, 6 horizons": {"series": 10, "origins": 30, "horizons": 6},
    "8 autoregressions, 100 origins, 4 horizons": {"series": 8, "origins": 100, "horizons": 4, "memory": 0.8},
    "one walk, 150 origins, 6 horizons": {"series": 1, "origins": 150, "horizons": 6},
    "10 walks, 12 origins, 4 horizons": {"series": 10, "origins": 12, "horizons": 4},
}


def first_cause(frame):
    causes = audit_forecasts(frame, repair=False).causes
    return causes[0].kind if causes else None


def alarms(options):
    """An alarm is a failing verdict, a finding, a cause, or a headline that warns."""

    def measure(name, design, runs=10 if options.quick else 150):
        alarmed = 0
        for seed in range(1000, 1000 + runs):
            result = audit_forecasts(backtest(seed, **design), repair=False)
            sound = result.verdict in ("holds", "inconclusive") and result.tone != "bad"
            alarmed += bool(not sound or result.findings or result.causes)
        flat = (planted(backtest(seed, **design), "horizon") for seed in range(1000, 1000 + runs // 3))
        named = np.mean([first_cause(frame) == "horizon" for frame in flat])
        return name, f"{alarmed} of {runs}", f"{named:.0%}"

    rows = itertools.starmap(measure, DESIGNS.items())
    print_table("Valid forecasts, and flat widths", ["Design", "False alarms", "Horizon named first"], rows)


def causes(options):
    """One fault in simulated and in real forecasts, and pairs, where the one that costs more should lead."""
    runs = range(2 if options.quick else 8)
    simulated = [backtest(seed, series=15, origins=60, horizons=4, shared=0.3) for seed in runs]
    real = [frame for name, frame in real_backtests(options) if name.startswith(("texas", "bike", "new"))]

    def loss(frame):
        return audit_forecasts(frame, repair=False).scores["scaled_wis"][0]

    def pair_is_right(frame, faults):
        left = {mended: loss(planted(frame, kept)) for mended, kept in (faults, faults[::-1])}
        return first_cause(planted(planted(frame, faults[0]), faults[1])) == min(left, key=left.get)

    def named(frames, fault):
        return f"{sum(first_cause(planted(frame, fault)) == fault for frame in frames)} of {len(frames)}"

    rows = ((fault, named(simulated, fault), named(real, fault)) for fault in FAULTS)
    print_table("The planted cause comes first", ["Fault", "Simulated", "Real"], rows)
    pairs = list(itertools.combinations(("horizon", "bias", "drift", "series_widths", "series_bias"), 2))
    right = [pair_is_right(frame, faults) for frame in simulated[:3] for faults in pairs]
    print(f"\nOf two faults, the costlier comes first in {sum(right)} of {len(right)}.")


def published(_):
    """The repair is saved halfway through each public file, and used on the later origins."""
    folder, rows = data_folder() / "forecasts", []
    for name, truth, named in (
        ("european-hub", None, {}),
        ("flusight", "flusight-truth", {}),
        ("hubverse-output", "hubverse-oracle", {}),
        ("texas-backtest", None, {}),
        ("innsbruck-rain", None, {"target": "rain", "samples": "rainfc"}),
    ):
        result = audit_forecasts(
            folder / f"{name}.csv.gz", truth=truth and folder / f"{truth}.csv.gz", **named
        )
        stages = (result.repair.before, result.repair.never_updated, result.repaired)
        before, frozen, updated = (stage.scores.set_index("model")["wis"] for stage in stages)
        rows += [(name, model, frozen[model] / wis, updated[model] / wis) for model, wis in before.items()]
    rows.append(("geometric mean", "", *(geometric_mean(row[column] for row in rows) for column in (2, 3))))
    print_table("WIS over the original's", ["File", "Model", "Never updated", "With updates"], rows)


def real_backtests(options):
    """Each model of each backtest, alone and renamed to M."""
    written = sorted(options.backtests.glob("*.parquet")) if options.backtests else []
    for path in [data_folder() / "forecasts/texas-backtest.csv.gz", *written]:
        frame = read_table(path)
        for model in [name.removesuffix("-lo-80") for name in frame if name.endswith("-lo-80")]:
            names = {name: name.replace(model, "M", 1) for name in [model, *bounds_of(frame, model)]}
            own = frame[["unique_id", "ds", "cutoff", "y", *names]].rename(columns=names)
            yield f"{path.name.split('.')[0]}, {model}", own


def repair(options):
    """Backtests as they are, and with their widths cut to a third. The repair is saved halfway."""

    def measure(name, frame):
        origins = np.unique(frame["cutoff"])
        since = origins[len(origins) // 2]
        later, cut = (frame["cutoff"] >= since).to_numpy(), restated(frame, 1 / 3)
        y, horizon = frame["y"].to_numpy()[later], horizon_of(frame).to_numpy()[later]

        def wis(bounds):
            return weighted_interval_score(y, bounds, peers.LEVELS).mean()

        def repaired(given, updates):
            past = given[~later].assign(y=lambda own: own["y"].where(updates | (own["ds"] <= since)))
            new = given[later] if updates else given[later].drop(columns="y")
            columns = audit_forecasts(past).model.predict_columns(new)
            return np.column_stack([columns[f"calibrant_{column}"] for column in peers.COLUMNS])

        def worst_gap(bounds):
            inside = pd.DataFrame((y[:, None] >= bounds[:, :2]) & (y[:, None] <= bounds[:, :1:-1]))
            return 100 * float((inside.groupby(horizon).mean() - [0.95, 0.8]).abs().max(axis=None))

        original, narrow = (wis(own[list(peers.COLUMNS)].to_numpy()[later]) for own in (frame, cut))
        ways = ({}, {"by_series": True}, {"by_width": True})
        others = [peers.split_conformal(cut, since, **way)[later] for way in ways]
        others += [] if options.quick else [peers.mapie_adaptive(cut, since)[later]]
        best, ours, frozen = min(others, key=wis), repaired(cut, True), repaired(cut, False)
        won_back = (narrow - wis(ours)) / (narrow - original) if narrow > 1.1 * original else "no loss"
        as_given = (wis(repaired(frame, updates)) / original for updates in (False, True))
        gaps = worst_gap(ours), worst_gap(best)
        return name, *as_given, won_back, wis(ours) / wis(best), wis(frozen) / wis(best), *gaps

    rows = list(itertools.starmap(measure, real_backtests(options)))
    means = [geometric_mean(row[column] for row in rows) for column in (1, 2, 4, 5, 6, 7)]
    header = ["Backtest", "Uncut, never updated", "Uncut, updated", "Won back", "Over best peer"]
    header += ["The same, never updated", "Worst coverage gap", "The peer's"]
    print_table("The repair", header, [*rows, ("geometric mean", *means[:2], "", *means[2:])])


def speed(options):
    """Ten million quantile rows: the whole command, and scoring beside pandas."""
    size = 500_000 if options.quick else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hub.parquet")
        writing = f"from benchmarks.forecast_cases import *; quantile_rows({size}).to_parquet({str(path)!r})"
        run_process("-c", writing)
        seconds, megabytes, _ = run_process("-m", "calibrant", "audit", path, cwd=folder)
    rows = quantile_rows(size)

    reading, table = timed(lambda: read_forecasts(rows, layout_of(rows, ColumnRoles())[0]).table, 3)
    scoring, wis = timed(lambda: np.bincount(table.model, table.scores()) / np.bincount(table.model), 3)
    theirs, expected = timed(lambda: peers.pandas_wis(rows), 3)
    np.testing.assert_allclose(wis, expected)
    header = ["Rows", "Command s", "Peak MB", "Gathering and checking s", "Scoring s", "pandas s"]
    print_table("Speed", header, [(f"{len(rows):,}", seconds, megabytes, reading, scoring, theirs)])


PARTS = {part.__name__: part for part in (speed, alarms, causes, published, repair)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--backtests", type=Path, help="the folder that benchmarks.forecast_backtests wrote")
    parser.add_argument("--quick", action="store_true", help="few runs, fewer rows and no MAPIE")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments)

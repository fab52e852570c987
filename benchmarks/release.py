"""The speed of this release beside that of 0.1.0, which is read from the git history.

python -m benchmarks.release [calls] [commands]
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.harness import data_folder, print_table, run_process
from benchmarks.release_calls import table
from benchmarks.saved_models import ROOT, command, unpack_first_release

HEADER = ["0.1.0, seconds", "now, seconds", "ratio"]
GIVEN = "--target y --lower lower --upper upper"
COMMANDS = [
    f"audit given.csv {GIVEN} --report r.html",
    f"audit million.csv {GIVEN} --report r.html",
    "audit wine.csv --target quality --report r.html",
    "audit small.csv --target y --report r.html --save saved",
    "predict saved small.csv --out out.csv",
    "evaluate small.csv --target y --report r.html",
    "bayesnet query chest-pain.net Angina --evidence Smoker=yes",
    "bayesnet tune chest-pain.net chest-pain.toml --out tuned.net --report r.html",
]


def calls(old, folder):
    def measure(source):
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(source / "src"), str(ROOT)])}
        return json.loads(run_process("-m", "benchmarks.release_calls", cwd=folder, env=variables)[2])

    # In turn, since a shared machine's speed drifts.
    runs = [[measure(source) for source in (old, ROOT)] for _ in range(4)]
    before, now = (pd.DataFrame(own).min() for own in zip(*runs, strict=True))
    rows = ([name, before[name], now[name], now[name] / before[name]] for name in now.index)
    print_table("Python: the least of many calls, in four processes each", ["call", *HEADER], rows)


def commands(old, folder):
    def seconds(source, text):
        words = text.replace("saved", f"saved-{source.name}").split()
        return command(source, folder, *words)[0]

    def row(text):
        runs = [[seconds(source, text) for source in (old, ROOT)] for _ in range(4)][1:]  # the first compiles
        before, now = map(median, zip(*runs, strict=True))
        return [f"`{text.replace(GIVEN, '...').split(' --')[0]}`", before, now, now / before]

    print_table("Commands: the median of three runs, in turn", ["command", *HEADER], map(row, COMMANDS))


def write_inputs(folder):
    table(2000).to_csv(folder / "given.csv", index=False)
    table(1_000_000, 20).to_csv(folder / "million.csv", index=False)
    table(500).drop(columns=["lower", "upper"]).to_csv(folder / "small.csv", index=False)
    shutil.copy(data_folder() / "tables" / "winequality-white.csv", folder / "wine.csv")
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)


if __name__ == "__main__":
    parts = {"calls": calls, "commands": commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=" or ".join(parts))
    names = parser.parse_args().parts or parts
    with tempfile.TemporaryDirectory() as temporary:
        unpack_first_release(old := Path(temporary) / "old")
        write_inputs(Path(temporary))
        for name in names:
            parts[name](old, Path(temporary))

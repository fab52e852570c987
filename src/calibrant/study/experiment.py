"""Fitting and testing the models of one job. This is all that a worker does."""

import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from calibrant.core.parallel import one_thread
from calibrant.core.sample import Sample
from calibrant.study.methods import Method, reads_tables
from calibrant.study.outcomes import outcome_of
from calibrant.study.sources import Source
from calibrant.study.splits import Split, draw_fold
from calibrant.study.tasks import Job, Outcome

_WARM_UP_ROWS = 120


@dataclass(frozen=True)
class Experiment:
    """What every job needs, sent once to each worker: the tables, the methods and the settings."""

    sources: Mapping[str, Source]
    methods: Mapping[str, Method]
    seed: int
    max_test_rows: int
    time_limit: float | None = None

    def run(self, job: Job) -> list[Outcome]:
        """An outcome for each task. A failure is an outcome too."""
        samples, together = self.sources[job.table].targets, self.methods[job.model].is_process
        sharing: dict[bytes | int, dict[int, str]] = {}
        for task, target in job.targets.items():
            # Targets that lack different rows cannot have the same split.
            sharing.setdefault(samples[target].positions.tobytes() if together else task, {})[task] = target
        with one_thread(), warnings.catch_warnings(action="ignore"):
            return [
                outcome
                for targets in sharing.values()
                for outcome in self._attempt(job._replace(targets=targets))
            ]

    def splits(self, job: Job) -> list[Split]:
        """A split for each target of a job whose targets lack the same rows. The model plays no part."""
        source, names = self.sources[job.table], list(job.targets.values())
        first, classes = source.targets[names[0]], names[0] in source.class_targets
        seed = source.split_seed(self.seed, job.inputs, job.train_size, job.repeat)
        train, test = draw_fold(first, job.train_size, self.max_test_rows, seed, classes)
        as_table = reads_tables(self.methods[job.model].model)
        X_train, X_test = source.inputs(job.inputs, first.positions[train], first.positions[test], as_table)
        return [
            Split(replace(sample[train], X=X_train), replace(sample[test], X=X_test), seed, classes)
            for sample in map(source.targets.__getitem__, names)
        ]

    def warm_up(self) -> None:
        """Load the code of Calibrant's own models, which must not count against a fit's time limit."""
        X = np.random.default_rng(0).normal(size=(_WARM_UP_ROWS, 3))
        kinds = {name in own.class_targets for own in self.sources.values() for name in own.targets}
        for classes in kinds:
            sample = Sample.of(X[:, 1:], (X.sum(axis=1) > 0).astype(int) if classes else X.sum(axis=1))
            for method in self.methods.values():
                if isinstance(method.model, str):
                    with one_thread(), warnings.catch_warnings(action="ignore"), suppress(Exception):
                        next(method.forecasts([Split(sample, sample, 0, classes)]))

    def _attempt(self, job: Job) -> list[Outcome]:
        start = time.perf_counter()
        try:
            outcomes = self._measure(job)
        except Exception as error:
            if len(job.targets) == 1:
                return job.failed(f"{type(error).__name__}: {error}"[:1000])
            # One target must not take the others with it.
            alone = (job._replace(targets={task: target}) for task, target in job.targets.items())
            return [outcome for single in alone for outcome in self._attempt(single)]
        seconds = (time.perf_counter() - start) / len(outcomes)
        return [
            {"task": task, "seconds": seconds, **outcome}
            for task, outcome in zip(job.targets, outcomes, strict=True)
        ]

    def _measure(self, job: Job) -> list[Outcome]:
        source, splits = self.sources[job.table], self.splits(job)
        one_real_input = len(job.inputs) == 1 and job.inputs[0] in source.numbers
        blocks = source.blocks[splits[0].test.positions] if len(self.methods) > 1 else None
        return [
            outcome_of(forecasts, split, one_real_input, blocks)
            for forecasts, split in zip(self.methods[job.model].forecasts(splits), splits, strict=True)
        ]

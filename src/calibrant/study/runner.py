"""Running a study: check everything, plan or resume, then keep the workers fed and the results stored."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import islice
from numbers import Integral
from pathlib import Path
from queue import Empty, SimpleQueue

import pandas as pd
from joblib import effective_n_jobs

from calibrant.core.errors import CalibrantWarning, InputError, import_extra
from calibrant.core.files import PathLike
from calibrant.core.results import Progress, silent
from calibrant.study.experiment import Experiment
from calibrant.study.local_workers import Pending, Processes, Workers
from calibrant.study.methods import choose_methods, labelled_models, takes
from calibrant.study.plan import cost_model, expand
from calibrant.study.progress import Clock
from calibrant.study.result import StudyResult, read_study
from calibrant.study.resuming import check_unchanged, settings_of
from calibrant.study.sources import MOST_CLASSES, load_sources
from calibrant.study.spec import Models, Spec, SpecLike, read_spec
from calibrant.study.store import Store, writing
from calibrant.study.tasks import Job, Task, seed_of


def run_study(
    spec: SpecLike,
    out: PathLike,
    *,
    model: Models = None,
    data: PathLike | None = None,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    retry_failed: bool = False,
    time_limit: float | None = None,
    progress: Progress = silent,
    input_files: Sequence[Path] = (),
) -> StudyResult:
    """Run a study into the folder `out`, or resume the one that is there.

    Parameters
    ----------
    spec : path or dict
        A TOML file, or a dictionary with the same keys.
    out : path
        The folder for the results.
    model : name, estimator, list or dict, optional
        Replaces the spec's. Several models run on the same splits, and a dictionary labels them.
    data : path, optional
        The folder from which the spec's paths start.
    n_jobs : int or None
        Worker processes: -1 is one per core, and None fits in this process if there is no time limit.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    retry_failed : bool
        Run the tasks that failed earlier again.
    time_limit : float, optional
        Seconds after which a fit is stopped and recorded as failed. Replaces the spec's.
    progress : callable
        Receives a line of text now and then.
    input_files : paths
        Files beside the spec and its tables that no report or export may replace, such as a model's.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_diabetes
    >>> rows = load_diabetes(as_frame=True).frame
    >>> spec = {"tables": [{"frame": rows, "targets": "target", "train_sizes": 200, "repeats": 2}]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = run_study(spec, folder, model=["linear", "tree"], n_jobs=None)
    >>> result.ranking()["model"].tolist()
    ['linear', 'tree']
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"The number of jobs must be at least 1, or -1 for every core; got {n_jobs!r}.")
    if scheduler is not None:
        import_extra("distributed", "dask")
    folder = Path(out)
    checked, experiment = prepare(spec, model, data, time_limit)
    tasks, settings = expand(checked, list(experiment.methods)), settings_of(checked, experiment)
    with writing(folder) as store:
        if (stored := store.settings()) is None:
            cost = cost_model(experiment.sources)
            store.create(settings, ((task, cost(task)) for task in tasks))
        else:
            check_unchanged(stored, settings, folder)
            store.upgrade()
        store.add_input_files([*input_files, *(entry.path for entry in checked.tables if entry.path)])
        if not isinstance(spec, Mapping):
            store.add_input_files([Path(spec)])
        if retry_failed:
            store.forget_failures()
        count, total_cost, jobs = store.pending(singly=experiment.time_limit is not None)
        clock = Clock(progress, *store.counts(), total_cost)
        clock.report()
        if count:
            if earlier := store.add_version():
                warnings.warn(
                    f"Calibrant {earlier[-1]} began this study, and its results are kept. If the changelog "
                    "says that one of these models has changed since, start again in a new folder.",
                    CalibrantWarning,
                    stacklevel=2,
                )
            name = seed_of(str(folder.resolve()), settings)
            with closing(_start_workers(experiment, count, n_jobs, scheduler, str(name))) as workers:
                _work_through(jobs, workers, store, clock)
    return read_study(folder)


def plan_study(spec: SpecLike, *, model: Models = None, data: PathLike | None = None) -> pd.DataFrame:
    """Check a spec against its tables and list its tasks, a row each, without fitting anything.

    Parameters
    ----------
    spec, model, data
        As in `run_study`.

    Examples
    --------
    >>> rows = pd.DataFrame({"x": range(50), "y": range(50)})
    >>> len(plan_study({"tables": [{"frame": rows, "targets": "y", "train_sizes": 20, "repeats": 3}]}))
    3
    """
    checked, experiment = prepare(spec, model, data)
    tasks = pd.DataFrame(expand(checked, list(experiment.methods)), columns=Task._fields)
    return tasks.drop_duplicates([name for name in Task._fields if name != "input_set"], ignore_index=True)


def prepare(
    spec: SpecLike, model: Models, data: PathLike | None, time_limit: float | None = None
) -> tuple[Spec, Experiment]:
    """Check a spec and its models, and read its tables."""
    parsed = read_spec(spec, data)
    time_limit = parsed.time_limit if time_limit is None else time_limit
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"The time limit must be a positive number of seconds; got {time_limit!r}.")
    models = labelled_models(parsed.model if model is None else model)
    checked, sources = load_sources(parsed, _most_values_of_classes(list(models.values())))
    targets = {name in source.class_targets: name for source in sources.values() for name in source.targets}
    tied = any(source.group or source.time for source in sources.values())
    methods = choose_methods(models, targets, parsed.repair, parsed.level, tied)
    return checked, Experiment(sources, methods, checked.seed, checked.max_test_rows, time_limit)


def _most_values_of_classes(models: list[Models]) -> int:
    """Numbers are classes if a model takes nothing else; two values are, if every model takes classes."""
    if not all(takes(model, classes=False) for model in models):
        return MOST_CLASSES
    return 2 if all(takes(model, classes=True) for model in models) else 0


def _start_workers(
    experiment: Experiment, jobs: int, n_jobs: int | None, scheduler: str | None, name: str
) -> Workers:
    if scheduler is not None:
        from calibrant.study.dask_workers import Cluster

        return Cluster(experiment, scheduler, name)
    if n_jobs is None and experiment.time_limit is None:
        return Workers(experiment)
    return Processes(experiment, min(effective_n_jobs(n_jobs or 1), jobs))


def _work_through(jobs: Iterator[Job], workers: Workers, store: Store, clock: Clock) -> None:
    done: SimpleQueue[Pending] = SimpleQueue()
    in_flight: dict[Pending, Job] = {}
    while True:
        for job in islice(jobs, max(workers.capacity() - len(in_flight), 0)):
            future = workers.submit(job)
            in_flight[future] = job
            future.add_done_callback(done.put)
        if not in_flight:
            return
        with suppress(Empty):
            future = done.get(timeout=0.5)
            job = in_flight.pop(future)
            store.add(workers.collect(job, future))
            clock.advance(len(job.targets), job.cost)
        clock.report()

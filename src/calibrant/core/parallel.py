"""Spreading work over cores without running more threads than there are cores."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_QUICK_FIT = 0.01  # seconds; so short a fit is mostly Python, in which threads only wait for each other
_ROUNDS_TO_TRY_ONE = 8  # with so many fits for each thread, making the first alone costs little

_worker = threading.local()
_holders: list[object] = []
_holding = threading.Lock()
_blas_limit = ExitStack()


def _pools(api: str) -> ThreadpoolController:
    return _loaded_pools(api, tuple(name in sys.modules for name in ("scipy.linalg", "sklearn")))


@cache
def _loaded_pools(api: str, libraries: tuple[bool, ...]) -> ThreadpoolController:
    """Searching is slow, so it is done again only once another of the `libraries` with a pool has loaded."""
    return ThreadpoolController().select(user_api=api)


def available_threads() -> int:
    """The threads that this code may use: BLAS's limit, which joblib and users lower; one in a worker."""
    if getattr(_worker, "busy", False):
        return 1
    return min([pool.num_threads for pool in _pools("blas").lib_controllers] or [_count_jobs(-1)])


def _count_jobs(n_jobs: int | None) -> int:
    from joblib import effective_n_jobs  # late: predicting a few rows takes less time than this import

    return int(effective_n_jobs(n_jobs))


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread."""
    # BLAS has one limit for the whole process, so only the last thread to leave may restore it.
    with _holding:
        if not _holders:
            _blas_limit.enter_context(_pools("blas").limit(limits=1))
        _holders.append(None)
    try:
        with _pools("openmp").limit(limits=1):
            yield
    finally:
        with _holding:
            _holders.pop()
            if not _holders:
                _blas_limit.close()


def parallel_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], n_jobs: int | None = -1
) -> list[Outcome]:
    """Apply `function` to each item on threads, in order. Nested calls run in sequence.

    `n_jobs` follows scikit-learn: None is one, -1 is every available core.
    """
    items = list(items)
    wanted = len(items) if n_jobs == -1 else min(len(items), _count_jobs(n_jobs))
    threads = min(wanted, available_threads()) if wanted > 1 else 1
    if threads == 1:
        return [function(item) for item in items]

    def enter() -> None:
        _worker.busy = True
        _pools("openmp").limit(limits=1)  # OpenMP keeps its limit per thread

    # scikit-learn swaps the process's warning filters while it fits, and threads can leave the wrong ones.
    with warnings.catch_warnings(), one_thread(), ThreadPoolExecutor(threads, initializer=enter) as pool:
        return list(pool.map(function, items))


def map_fits(
    fit: Callable[[Item], Outcome], items: Sequence[Item], model: object, n_jobs: int | None
) -> list[Outcome]:
    """`parallel_map` for fits of copies of a `model`, on threads only where that is safe and pays."""
    n_jobs = safe_jobs(model, n_jobs)
    if n_jobs in (None, 1) or len(items) < _ROUNDS_TO_TRY_ONE * available_threads():
        return parallel_map(fit, items, n_jobs)
    with one_thread():  # as on a worker, so that the answers do not depend on the clock
        start = time.perf_counter()
        first = fit(items[0])
        if time.perf_counter() - start < _QUICK_FIT:
            return [first, *map(fit, items[1:])]
    return [first, *parallel_map(fit, items[1:], n_jobs)]


def safe_jobs(models: object, n_jobs: int | None) -> int | None:
    """`n_jobs`, or one if threads could change the answers of a model, or of any in a list.

    Fits by liblinear and libsvm share one random generator, and a search for neighbours breaks ties by the
    number of threads that it has.
    """
    from sklearn.svm import LinearSVC, LinearSVR

    def is_unsafe(model: object) -> bool:
        settings = vars(model)
        return (
            isinstance(model, LinearSVC | LinearSVR)
            or settings.get("solver") == "liblinear"
            or settings.get("probability") is True
            or "n_neighbors" in settings
        )

    return 1 if any(map(is_unsafe, nested_models(models))) else n_jobs


def nested_models(value: object) -> list[object]:
    """A model and the models among its settings. Far quicker than `get_params`."""
    if isinstance(value, list | tuple):
        return [model for item in value for model in nested_models(item)]
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return []
    settings = [item for name, item in vars(value).items() if "_" not in (name[0], name[-1])]
    return [value, *nested_models(settings)]

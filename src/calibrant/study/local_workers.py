"""Running jobs on this machine.

Workers are plain child processes on pipes. Unlike a process pool, that tells which job a dead worker
had, lets the others carry on, and needs no `if __name__ == "__main__"` in the user's script.
"""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from joblib import wrap_non_picklable_objects

from calibrant.core.errors import InputError
from calibrant.study.experiment import Experiment
from calibrant.study.tasks import Job, Outcome

Pending = Future[list[Outcome]]

JOBS_PER_THREAD = 4  # in flight, so that no worker waits for the store
ATTEMPTS = 3
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
_BROKEN_PIPE = (EOFError, OSError, pickle.UnpicklingError)


def packed(experiment: Experiment) -> bytes:
    """The tables and the model as bytes for a worker, with any class defined in a script or notebook."""
    try:
        return pickle.dumps(wrap_non_picklable_objects(experiment, keep_wrapper=False))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The model cannot be sent to workers: {error}. Pass n_jobs=None to run it in this process."
        ) from error


class Workers:
    """Somewhere to run jobs. This plainest kind runs each at once, in the calling process."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment

    def capacity(self) -> int:
        """The most jobs to have in flight."""
        return 1

    def submit(self, job: Job) -> Pending:
        """Start a job."""
        future: Pending = Future()
        future.set_result(self._experiment.run(job))
        return future

    def collect(self, job: Job, future: Pending) -> list[Outcome]:
        """The outcomes of a future that is done."""
        return future.result()

    def close(self) -> None:
        """Stop at once, dropping what is in flight."""


class Processes(Workers):
    """Runs jobs in `count` worker processes of one thread each."""

    def __init__(self, experiment: Experiment, count: int) -> None:
        payload = packed(experiment)
        self._workers = [_Worker(payload, experiment.time_limit) for _ in range(count)]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(count)

    def capacity(self) -> int:
        return JOBS_PER_THREAD * len(self._workers)

    def submit(self, job: Job) -> Pending:
        return self._threads.submit(self.run, job)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.release()

    def run(self, job: Job) -> list[Outcome]:
        """Run a job on the next idle worker, and wait for it."""
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)


class _Worker:
    """One child process, started on first use and again whenever it dies."""

    def __init__(self, payload: bytes, time_limit: float | None) -> None:
        self._payload, self._time_limit = payload, time_limit
        self._process: Any = None
        self._stopped = False
        self._starting = threading.Lock()

    def run(self, job: Job) -> list[Outcome]:
        for _ in range(ATTEMPTS):
            try:
                ready = self._process is not None
                if not ready:
                    self._start()
                    ready = True
                return self._ask(job) if self._time_limit is None else self._in_time(job, self._time_limit)
            except _BROKEN_PIPE:
                status = self.release()
        if not ready:
            raise InputError(
                f"A worker process could not start (exit status {status}). If memory is short, use fewer."
            )
        return job.failed(f"The worker died {ATTEMPTS} times (exit status {status}), perhaps out of memory.")

    def stop(self) -> None:
        """Kill the process for good. Safe while another thread waits in `run`."""
        with self._starting:
            self._stopped = True
            if process := self._process:
                process.kill()

    def release(self) -> int | None:
        """End the process and close its pipes; gives its exit status."""
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return process.wait()

    def _in_time(self, job: Job, seconds: float) -> list[Outcome]:
        """Only ending its process stops a fit that is inside compiled code."""
        late, process = threading.Event(), self._process

        def end() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), end)
        timer.start()
        try:
            return self._ask(job)
        except _BROKEN_PIPE:
            if not late.is_set():
                raise
            return job.failed(f"The fit passed the time limit of {seconds:g} s.")
        finally:
            timer.cancel()
            timer.join()
            if late.is_set():
                self.release()

    def _start(self) -> None:
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
        with self._starting:
            if self._stopped:
                raise EOFError
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "calibrant.study.worker_process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **dict.fromkeys(_THREAD_LIMITS, "1"), "PYTHONPATH": path},
                # Ctrl-C must reach the parent alone, which then ends its workers. Windows has no sessions.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        if problem := self._ask(self._payload):
            self.release()
            raise InputError(
                f"A worker cannot load the model: {problem}. Pass n_jobs=None to run it in this process."
            )

    def _ask(self, request: bytes | Job) -> Any:
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

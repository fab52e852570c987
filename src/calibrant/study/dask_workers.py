"""Running jobs on a Dask cluster. Import this only after `import_extra("distributed", "dask")`."""

import pickle
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress

from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker

import calibrant
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.study.experiment import Experiment
from calibrant.study.local_workers import JOBS_PER_THREAD, Pending, Processes, Workers, packed
from calibrant.study.tasks import Job, Outcome

_CONNECT_SECONDS = 10


class Cluster(Workers):
    """Runs jobs on the workers of the scheduler at `address`, including workers that join later.

    `name` tells this run from others on the same cluster; a resumed run replaces what a killed one left.
    """

    def __init__(self, experiment: Experiment, address: str, name: str) -> None:
        self._address, self._name = address, f"calibrant-study-{name}"
        self._threads, self._counted = 0, -float("inf")
        plugin = _ExperimentPlugin(packed(experiment))
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Start one with `dask scheduler` "
                "and give the address that it prints."
            ) from error
        try:
            # The scheduler keeps a plugin and hands it once to each worker, so no death loses the tables.
            self._client.register_plugin(plugin, name=self._name)
        except Exception as error:
            self.close()
            raise self._unfit(error) from error
        if not self._client.nthreads():
            warnings.warn(f"Waiting for a worker: `dask worker {address}` starts one.", CalibrantWarning, 2)

    def capacity(self) -> int:
        if time.monotonic() > self._counted + 2:
            self._check_connection()
            with suppress(OSError):  # a lost scheduler shows in the client's status
                self._threads = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return JOBS_PER_THREAD * max(self._threads, 1)

    def submit(self, job: Job) -> Pending:
        self._check_connection()
        # As bytes, because Dask looks through arguments for its own keys and rebuilds containers.
        return self._client.submit(_run_job, self._name, pickle.dumps(job), pure=False)

    def collect(self, job: Job, future: Pending) -> list[Outcome]:
        try:
            return future.result()
        except KilledWorker as error:
            return job.failed(f"The worker died {error.allowed_failures + 1} times, perhaps out of memory.")
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        except Exception as error:  # a fit's own errors are outcomes, so this is the worker's set-up
            raise self._unfit(error) from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # a worker that is busy or gone must not hold up the exit
                self._client.sync(
                    self._client.scheduler.unregister_worker_plugin, name=self._name, callback_timeout=2
                )
        with suppress(OSError):
            self._client.close(timeout=2)

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> InputError:
        return InputError(
            f"Lost the Dask scheduler at {self._address}. Results so far are kept: run again to resume."
        )

    def _unfit(self, error: Exception) -> InputError:
        return InputError(
            f"The Dask cluster cannot run this study: {type(error).__name__}: {error}. Install Calibrant "
            f"{calibrant.__version__} and the model's libraries on the scheduler and on every worker."
        )


class _ExperimentPlugin(WorkerPlugin):
    def __init__(self, payload: bytes) -> None:
        self.payload, self.version = payload, calibrant.__version__
        self.children: Processes | None = None

    def setup(self, worker: Worker) -> None:
        if calibrant.__version__ != self.version:
            raise ImportError(f"a worker has Calibrant {calibrant.__version__}")
        experiment = pickle.loads(self.payload)
        # A thread cannot be stopped, so fits with a time limit run in child processes.
        self.children = Processes(experiment, worker.state.nthreads) if experiment.time_limit else None
        self.run = (self.children or experiment).run

    def teardown(self, worker: Worker) -> None:
        if self.children is not None:
            self.children.close()


def _run_job(plugin: str, job: bytes) -> list[Outcome]:
    return get_worker().plugins[plugin].run(pickle.loads(job))

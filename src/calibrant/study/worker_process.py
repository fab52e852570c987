"""A local worker process. It reads the experiment and then jobs from its parent, and never outlives it."""

import ctypes
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    """Answer the parent until it closes the pipe or dies."""
    if sys.platform == "linux":  # acts even while LAPACK holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # training logs would spoil the replies, or fill the screen
    # On Windows, a library that is loading waits for ever if another thread is reading standard input.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, requests], daemon=True).start()

    def reply(answer: object) -> None:
        try:
            pickle.dump(answer, replies)
            replies.flush()
        except OSError:
            os._exit(0)

    try:
        experiment = pickle.loads(requests.get())
    except Exception as error:
        reply(f"{type(error).__name__}: {error}")
        os._exit(1)
    if experiment.time_limit is not None:
        experiment.warm_up()
    reply(None)
    while True:
        reply(experiment.run(requests.get()))


def _listen(pipe: BinaryIO, requests: SimpleQueue[Any]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)


if __name__ == "__main__":
    serve()

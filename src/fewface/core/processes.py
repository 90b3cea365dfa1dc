"""Worker processes for large jobs, in which the interpreter's lock would hold threads back.

`multiprocessing` would run the user's script again in each worker, or fork a process with threads.
A worker here is a new interpreter that answers on a pipe, and ends when that closes, however its
parent died.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Starting a worker costs as much as thirty small photos, so only a job of this many items has any.
MANY = 400


class WorkerError(Exception):
    """A worker gave no result. The caller does the item itself, and so meets any real error."""


class Workers(Generic[T, R]):
    """Runs `function` in a process for each thread that asks. `expected` items are known of."""

    def __init__(self, function: Callable[[T], R], expected: int = 0) -> None:
        self._function = function
        self._calls = count(expected)
        self._own = threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        # A frozen program's executable is that program, not Python.
        self._usable = bool(sys.executable) and not hasattr(sys, "frozen")

    def are_wanted(self) -> bool:
        """Count an item, and say whether the job has proved large enough."""
        return self._usable and next(self._calls) >= MANY

    def ask(self, item: T) -> R:
        try:
            succeeded, result = self._exchange(item)
        except Exception as error:
            # Pickling and a worker's death raise errors of many kinds.
            self._usable = False
            raise WorkerError from error
        if not succeeded:
            raise WorkerError
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._usable = False
        for worker in self._started:
            worker.kill()
            with suppress(OSError), worker:
                pass

    def _exchange(self, item: T) -> tuple[bool, R]:
        message = pickle.dumps(item)
        if not hasattr(self._own, "worker"):
            message = pickle.dumps(self._function) + message
            self._own.worker = self._start()
        worker = self._own.worker
        worker.stdin.write(message)
        worker.stdin.flush()
        return pickle.load(worker.stdout)

    def _start(self) -> "subprocess.Popen[bytes]":
        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._started.append(worker)
        return worker


def _serve() -> None:
    # Whatever a library prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    function: Callable[[Any], Any] = pickle.load(sys.stdin.buffer)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        item = pickle.load(sys.stdin.buffer)
        try:
            answer = pickle.dumps((True, function(item)))
        except Exception:  # noqa: BLE001 (the caller will meet it again)
            answer = pickle.dumps((False, None))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    _serve()

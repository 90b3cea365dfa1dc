"""The scan that `serve --scan` runs while the server answers."""

import threading
from collections.abc import Sequence
from pathlib import Path

from fewface.collection import Collection
from fewface.core.errors import FewfaceError
from fewface.core.text import printable
from fewface.server import schemas

LISTED_PROBLEMS = 100
"""The page asks for the status every few seconds, so the list is kept short."""
STOPPING_SECONDS = 3
"""A scan may be killed at any moment, so one that does not stop in this time is left behind."""


class _StoppedError(Exception):
    pass


class BackgroundScan:
    """Scans `folders` on a thread of its own, within a `with` block. Any thread may read `status`.

    A gallery that cannot be scanned for is refused at once.
    """

    def __init__(self, collection: Collection, folders: Sequence[Path]) -> None:
        collection.check()
        self._collection = collection
        self._folders = folders
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._stopping = threading.Event()
        self.status = schemas.Scan()

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(STOPPING_SECONDS)

    def _run(self) -> None:
        try:
            report = self._collection.scan(*self._folders, progress=self._advance)
        except _StoppedError:
            pass
        except FewfaceError as error:
            self._update(error=printable(str(error)))
        except Exception:
            self._update(error="fewface met a fault of its own; its terminal has the details.")
            raise
        else:
            problems = [
                f"{folder} is missing, empty or unreadable." for folder in report.unavailable
            ]
            problems += [problem.reason for problem in report.problems]
            listed = [printable(problem) for problem in problems[:LISTED_PROBLEMS]]
            self._update(problems=listed, problem_count=len(problems))
        finally:
            self._update(running=False)

    def _advance(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _StoppedError
        self._update(done=done, total=total)

    def _update(self, **fields: object) -> None:
        self.status = self.status.model_copy(update=fields)

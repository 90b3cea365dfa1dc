"""Frames on their way in: those that a program supplies, and those that are decoded ahead."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from numbers import Real
from typing import NamedTuple, TypeAlias

from fewface.core.errors import UsageError
from fewface.images.reading import Picture, PictureSource, read_picture

FRAMES_AHEAD = 4
# In seconds: how late a live frame may be, and how often a wait checks for a stop or a late frame.
MAX_LAG, POLL = 0.2, 0.05

GivenFrames: TypeAlias = Iterable[PictureSource | tuple[float | datetime, PictureSource]]


class Frame(NamedTuple):
    time: float
    duration: float
    clock: datetime | None
    picture: Picture


def read_given(frames: GivenFrames, fps: float) -> Iterator[Frame]:
    """Pictures `fps` a second, or pairs of a time and a picture."""
    start, previous, duration = None, -math.inf, 1 / fps
    for index, item in enumerate(frames):
        when, source = item if isinstance(item, tuple) and len(item) == 2 else (index / fps, item)
        clock = when if isinstance(when, datetime) else None
        if clock:
            start = start or clock
            when = clock.timestamp() - start.timestamp()
        if isinstance(when, bool) or not isinstance(when, Real) or not previous <= when < math.inf:
            raise UsageError(
                f"Frame {index} has the time {when!r}; give seconds or datetimes, in order."
            )
        if index and when > previous:
            duration = min(float(when) - previous, 1)
        previous = float(when)
        yield Frame(previous, duration, clock, read_picture(source, f"frame {index}"))


def until(stopped: threading.Event, frames: Iterator[Frame]) -> Iterator[Frame]:
    """Frames on the caller's own thread."""
    while not stopped.is_set() and (frame := next(frames, None)):
        yield frame


class Feed:
    """Decodes ahead on a thread of its own, and drops the frames of a live source that are late.

    Lateness is judged by a frame's own time, so a stream that comes in bursts loses nothing.
    """

    def __init__(self, frames: Iterable[Frame], live: bool, stopped: threading.Event) -> None:
        self._live, self._stopped = live, stopped
        self._queue: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._zero: float | None = None
        self._error: Exception | None = None
        self._ended = False
        self._close: Callable[[], None] | None = None
        self._thread = threading.Thread(target=self._read, args=[frames], daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Frame]:
        while not self._stopped.is_set():
            with self._changed:
                if not self._changed.wait_for(lambda: self._queue or self._ended, POLL):
                    continue
                self._drop_late()
                if not self._queue:
                    break
                frame = self._queue.popleft()
                self._changed.notify()
            yield frame
        if self._error:
            raise self._error

    def close(self, close_source: Callable[[], None]) -> None:
        """Stop reading. A read of a silent stream cannot be broken off, so it is not awaited."""
        with self._changed:
            self._close = close_source
            self._changed.notify()
            if self._ended:
                close_source()
        self._thread.join(10 * POLL)

    def _read(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                with self._changed:
                    if self._zero is None:
                        self._zero = time.monotonic() - frame.time
                    self._queue.append(frame)
                    self._changed.notify()
                    while len(self._queue) > FRAMES_AHEAD and not self._close:
                        self._changed.wait(POLL / 10 if self._live else None)
                        self._drop_late()
                    if self._close:
                        break
        except Exception as error:  # noqa: BLE001 (the reading thread hands it on)
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()
            if self._close:
                self._close()

    def _drop_late(self) -> None:
        if self._live and self._zero is not None:
            due = time.monotonic() - self._zero - MAX_LAG
            while len(self._queue) > 1 and self._queue[0].time < due:
                self._queue.popleft()

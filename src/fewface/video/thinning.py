"""Chooses a frame every so often, so that as little as possible must be decoded to get it."""

import hashlib
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any

# A keyframe needs no other frame, so it is taken once this share of the gap has passed.
EARLY = 0.45
# A decoder that skips the chosen frame gives one within this many seconds of it.
NEAR = 0.11


class Thinning:
    """The chosen frames are at most `gap` seconds apart."""

    def __init__(self, gap: float) -> None:
        self._gap, self._tick = gap, 0.0
        self._chosen: deque[float] = deque()
        self._last = self._resumed = -math.inf
        self._is_timed = True
        self.digest = hashlib.sha256()
        """Of all packets."""

    def select(self, packets: Iterable[Any], stream: Any) -> Iterator[Any]:
        """The packets to decode. None empties the decoder, and comes last in `packets` too."""
        self._tick, codec = float(stream.time_base or 0), stream.codec_context
        held: list[Any] = []
        for packet in packets:
            if packet is not None:
                self.digest.update(packet)
                self._is_timed &= packet.pts is not None
            if not self._is_timed:
                # Such frames are timed by counting them all.
                codec.skip_frame = "DEFAULT"
                yield from [*held, packet]
                held = []
                continue
            codec.skip_frame = "NONREF"
            if held and self._is_due(held, packet):
                held = yield from self._choose(held, codec)
            held.append(packet)
        yield from [None] * self._is_timed

    def wants(self, frame: Any, seconds: float) -> bool:
        """Whether a decoded frame is a chosen one."""
        if not self._is_timed or frame.pts is None:
            if is_due := not 0 <= seconds - self._last < self._gap - NEAR:
                self._last = seconds
            return is_due
        found = next((each for each in self._chosen if abs(each - self._time(frame)) < NEAR), None)
        while found in self._chosen:
            self._chosen.popleft()
        return found is not None

    def _is_due(self, held: list[Any], coming: Any) -> bool:
        if coming is None:
            return abs(self._time(held[-1]) - self._last) > EARLY * self._gap
        return abs(self._time(coming) - self._last) > self._gap

    def _choose(self, held: list[Any], codec: Any) -> Generator[Any, None, list[Any]]:
        """Yield the packets that the next frame needs, and return those that are still held."""
        key = max((index for index, packet in enumerate(held) if packet.is_keyframe), default=0)
        if key:
            # After a gap, the decoder would put frames in the wrong order.
            yield None
            codec.flush_buffers()
            self._resumed = held[key].pts
        # One that shows just before its keyframe refers to frames that were passed over.
        needed = [p for p in held[key:] if not 0 < (self._resumed - p.pts) * self._tick < 1]
        is_late = needed and abs(self._time(needed[0]) - self._last) > EARLY * self._gap
        count = 1 if is_late and needed[0].is_keyframe else len(needed)
        if count:
            self._chosen.append(max(map(self._time, needed[:count])))
            self._last = self._chosen[-1] - (NEAR if count > 1 else 0)
        yield from needed[:count]
        return needed[count:]

    def _time(self, timed: Any) -> float:
        return timed.pts * self._tick

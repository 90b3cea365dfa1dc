"""A face's expression over time, cut into stretches that a flicker does not break."""

import math
from collections import deque
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from fewface.core.faces import Decision, Face
from fewface.expressions import ExpressionReader, Reading
from fewface.video.frames import Frame
from fewface.video.tracking import Mean

# Seconds between readings.
INTERVAL = 0.195
# Another label takes over by a CUSUM test. A reading in which it leads by PLAIN_LEAD counts 1 for
# it, one in which it trails counts up to 2 against, and it needs three readings' worth.
LEAST_LEAD, PLAIN_LEAD, NEEDED = 0.05, 0.2, 2.5
# A first stretch that is shorter than this was only a poor first reading.
LEAST_SECONDS = 0.5


class Stretch(NamedTuple):
    start: float
    end: float
    start_clock: datetime | None
    expression: Decision


class Timeline:
    def __init__(self, reader: ExpressionReader, start: float, clock: datetime | None) -> None:
        self._reader, self._start, self._clock = reader, start, clock
        self._overall, self._stretch = Mean[Reading](), Mean[Reading]()
        self._label, self._read_at = 0, -math.inf
        self._evidence = self._onsets = np.empty(0)
        # Readings that the next stretch may yet claim.
        self._disputed: deque[tuple[float, Reading]] = deque()
        self._recent = Mean[Reading]()
        self.now: Decision | None = None
        """The present stretch's label, with its score of late."""

    def is_due(self, time: float) -> bool:
        return time - self._read_at >= INTERVAL

    def read(self, frame: Frame, face: Face) -> Stretch | None:
        """Look at the face again. If its expression has changed, give the stretch that ended."""
        self._read_at = frame.time
        if (reading := self._reader.score(frame.picture, face)) is None:
            return None
        shares, ended = reading.reported, None
        if len(self._evidence) != len(shares):
            self._label = int(shares.argmax())
            self._evidence = self._onsets = np.zeros(len(shares))
        self._onsets = np.where(self._evidence > 0, self._onsets, frame.time)
        leads = (shares - shares[self._label] - LEAST_LEAD) / (PLAIN_LEAD - LEAST_LEAD)
        self._evidence = (self._evidence + leads.clip(-2, 1)).clip(0)
        self._disputed.append((frame.time, reading))
        if self._evidence.max() >= NEEDED:
            label = int(self._evidence.argmax())
            if (onset := float(self._onsets[label])) - self._start >= LEAST_SECONDS:
                ended = self.cut(onset)
            self._label, self._evidence = label, np.zeros(len(shares))
        self._settle(self._onsets[self._evidence > 0].min(initial=math.inf))
        self._overall.add(reading)
        self._recent.add(reading, keep=0.6)
        self.now = self._decide(self._recent)
        return ended

    def cut(self, end: float) -> Stretch | None:
        """End the present stretch."""
        self._settle(end)
        if (expression := self._decide(self._stretch)) is None:
            return None
        ended = Stretch(self._start, end, self._clock, expression)
        self._clock = self._clock and self._clock + timedelta(seconds=end - self._start)
        self._start, self._stretch = end, Mean()
        return ended

    def prevailing(self) -> Decision | None:
        mean = self._overall.value
        return mean and self._reader.decide(mean._replace(ranking=mean.reported))

    def _settle(self, until: float) -> None:
        while self._disputed and self._disputed[0][0] < until:
            self._stretch.add(self._disputed.popleft()[1])

    def _decide(self, readings: Mean[Reading]) -> Decision | None:
        if (mean := readings.value) is None:
            return None
        ranking = mean.reported.copy()
        ranking[self._label] = math.inf
        return self._reader.decide(mean._replace(ranking=ranking))

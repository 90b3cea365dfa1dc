"""Paints a video's frames with what is known of their faces, as soon as that is settled."""

import json
import math
import threading
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple, Protocol

from PIL import Image

from fewface.core.faces import Box, Match
from fewface.images.drawing import Annotator
from fewface.images.picture import Picture
from fewface.video.decoding import Decoder
from fewface.video.frames import Frame
from fewface.video.naming import Subject
from fewface.video.tracking import Step
from fewface.video.writing import Writer
from fewface.video.yuv import YuvPicture

# A file's frames wait this many seconds for their names, or until they hold this many pixels.
WAIT, MOST_PIXELS = 1.1, 100_000_000


class Mark(NamedTuple):
    track: int
    box: Box
    expression: str | None


class Note(NamedTuple):
    """Where the faces were in one frame."""

    time: float
    is_cut: bool
    marks: list[Mark]
    doubtful: list[Box]
    """What only might be a face."""

    @classmethod
    def from_json(cls, line: str) -> "Note":
        time, is_cut, marks, doubtful = json.loads(line)
        marks = [Mark(track, Box(*box), expression) for track, box, expression in marks]
        return cls(time, is_cut, marks, [Box(*box) for box in doubtful])


class Style(Protocol):
    reach: float
    """How many seconds before and after a frame it looks."""

    def doubtful(self, picture: Picture, faces: Sequence[Box]) -> list[Box]: ...

    def verdict(self, match: Match | None) -> Hashable:
        """All that it needs to know of a track. One that is not confirmed has no match."""

    def paint(
        self, picture: YuvPicture, note: Note, near: Sequence[Note], verdicts: dict[int, Any]
    ) -> list[Image.Image]:
        """The picture's planes, painted."""


class Boxes:
    """A box around each face, with its name and its expression."""

    reach = 0.0

    def __init__(self, has_people: bool) -> None:
        self.annotator, self._has_people = Annotator([]), has_people

    def doubtful(self, picture: Picture, faces: Sequence[Box]) -> list[Box]:
        return []

    def verdict(self, match: Match | None) -> tuple[str | None] | None:
        return None if match is None else (match.label if self._has_people else None,)

    def paint(
        self, picture: YuvPicture, note: Note, near: Sequence[Note], verdicts: dict[int, Any]
    ) -> list[Image.Image]:
        matches = []
        for track, box, expression in note.marks:
            if verdicts[track]:
                match = shown = Match(expression, 0, None, box, ())
                if self._has_people:
                    match = Match(
                        verdicts[track][0], 0, None, box, (), shown if expression else None
                    )
                matches.append(match)
        size = picture.planes[0].size
        return picture.pasted(self.annotator.patches(size, matches, max(size) / max(picture.size)))


class Painter:
    """A recording shows what is known at the time. A file's copy shows each row's final name.

    A file's frames are painted as they are read, for as long as their names settle in time. The
    rest are painted in a second reading, from a `log` of where the faces were.
    """

    def __init__(self, style: Style, writer: Writer, log: IO[str] | None) -> None:
        self._style, self._writer, self._log = style, writer, log
        self._verdicts: dict[int, Hashable] = {}
        self._held: deque[tuple[Frame, YuvPicture]] = deque()
        # The notes of the frames that have been painted of late, and of those that have not.
        self._past, self._coming = deque[Note](), deque[Note]()
        self.is_behind = False
        """Whether a second reading is needed."""
        if log and style.reach:
            self._fall_behind()

    def add(self, step: Step[Subject]) -> None:
        (self._judge_finally if self._log else self._judge_so_far)(step)
        if step.frame is None:
            return
        marks = [_mark(subject) for subject in step.open if subject.track.visible]
        doubtful = self._style.doubtful(step.frame.picture, [mark.box for mark in marks])
        note = Note(step.frame.time, step.is_cut, marks, doubtful)
        if self._log:
            print(json.dumps(note), file=self._log)
        if not self.is_behind:
            self._held.append((step.frame, self._writer.as_yuv(step.frame.picture)))
            self._coming.append(note)
            self.flush(note.time - self._style.reach)

    def catch_up(self, decoder: Decoder) -> Iterator[float]:
        """Paint what the first reading has not, and give the time of each frame."""
        assert self._log
        self._log.seek(0)
        self._writer.listen_to(decoder)
        notes = islice(map(Note.from_json, self._log), self._writer.count, None)
        for frame in islice(decoder.frames(threading.Event()), self._writer.count, None):
            # Notes are read ahead, so that no frame need wait.
            while not self._coming or self._coming[-1].time <= frame.time + self._style.reach:
                if (note := next(notes, None)) is None:
                    break
                self._coming.append(note)
            if not self._coming:
                return
            self._paint(frame, self._writer.as_yuv(frame.picture))
            yield frame.time

    def flush(self, until: float = math.inf) -> None:
        """Paint the frames that are held, up to a time."""
        while self._held and (note := self._coming[0]).time <= until:
            if all(mark.track in self._verdicts for mark in note.marks):
                self._paint(*self._held.popleft())
                continue
            pixels = len(self._held) * math.prod(self._held[0][1].size)
            if until - note.time > WAIT or pixels > MOST_PIXELS:
                self._fall_behind()
            return

    def _paint(self, frame: Frame, picture: YuvPicture) -> None:
        while self._past and self._past[0].time < frame.time - self._style.reach:
            self._past.popleft()
        self._past.append(note := self._coming.popleft())
        planes = self._style.paint(picture, note, [*self._past, *self._coming], self._verdicts)
        self._writer.write(frame, picture, planes)

    def _fall_behind(self) -> None:
        self.is_behind = True
        self._held.clear()
        self._coming.clear()
        self._writer.listen_to(None)

    def _judge_so_far(self, step: Step[Subject]) -> None:
        known = {mark.track for note in (*self._past, *self._coming) for mark in note.marks}
        self._verdicts = {track: self._verdicts[track] for track in known}
        for subject in step.open:
            match = subject.so_far() if subject.is_confirmed else None
            self._verdicts[subject.number] = self._style.verdict(match)

    def _judge_finally(self, step: Step[Subject]) -> None:
        waiting = [] if self.is_behind else [s for s in step.open if s.number not in self._verdicts]
        for subject in [*step.ended, *(each for each in waiting if each.is_settled)]:
            verdict = self._style.verdict(subject.appearance() if subject.is_confirmed else None)
            if self._verdicts.get(subject.number, verdict) != verdict:
                self._fall_behind()
                self._writer.start_again()
            self._verdicts[subject.number] = verdict


def _mark(subject: Subject) -> Mark:
    face, now = subject.track.face, subject.timeline and subject.timeline.now
    return Mark(subject.number, face.box, now.about(face).caption if now else None)

"""From a source to appearances, moments, events or a timeline."""

import math
import os
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, groupby
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from fewface.concealment import BLUR_RATE, Concealment
from fewface.core.errors import FewfaceError, UsageError
from fewface.core.parallel import Progress, count_jobs
from fewface.expressions import BUILTIN, BuiltinExpressions, ExpressionReader, GalleryExpressions
from fewface.matching import Matcher
from fewface.matching.judge import DEFAULT_RATE, check_rate
from fewface.pipeline import FacePipeline
from fewface.pipeline.planning import default_recipe
from fewface.recognizer import Recognizer
from fewface.video.blurring import THOROUGH, Blur
from fewface.video.decoding import Decoder
from fewface.video.frames import Frame, GivenFrames, read_given, until
from fewface.video.motion import Pace
from fewface.video.naming import Namer, Subject
from fewface.video.painting import Boxes, Painter, Style
from fewface.video.reidentification import Reidentifier
from fewface.video.results import Appearance, Event, Moment, TrackedMatch
from fewface.video.sighting import sight, threads
from fewface.video.source import Source
from fewface.video.tracking import Step, Tracker
from fewface.video.writing import RECORDED_SIDE, Output, writing

# Frames by which a file's scans run ahead, and then its embeddings.
AHEAD = 12
# Seconds for which an arrival waits for a name, before it is announced as unknown.
NAME_WAIT = 1.0


class Video:
    """Iterate over it for each appearance, or over its `moments`, `events` or `timeline`.

    A damaged source gives all that can be read, and then raises a PictureError.

    Parameters
    ----------
    recognizer : Recognizer or "builtin"
        Gives the gallery, the false-match rate and the expressions. With "builtin", faces are
        labelled by the built-in model of expressions, and nobody is named.
    source : path, str, int or iterable
        A file, a stream's address, a camera's number, or your own frames: pictures as `identify`
        takes them, or pairs of a time (seconds or a datetime) and a picture.
    output : path, optional
        Where to write the video with boxes and names. A file's copy is in place once the iteration
        has run to its end. Any other source is recorded as it comes.
    blur : bool
        Whether `output` hides every face that is not surely named, and shows no boxes or names.
    only : list of str
        With `blur`, hide just these people, and whoever may be one of them.
    false_match_rate : float, optional
        By default the recognizer's, but with `blur` at most 0.001.
    force : bool
        Whether `output` may replace a file that is no earlier copy of the same source.
    fps : float, optional
        How many of your own frames make a second, if they come without times. By default, 30.
    jobs : int, optional
        How many cores to use. By default, as many as the recognizer.
    progress : callable, optional
        Called with the seconds of video that are done, and the seconds in all.

    Examples
    --------
    >>> for row in Video(Recognizer("family.fewface"), "party.mp4"):
    ...     print(row.label, row.start, row.end)
    """

    def __init__(
        self,
        recognizer: Recognizer | Literal["builtin"],
        source: int | str | os.PathLike[str] | GivenFrames,
        output: str | os.PathLike[str] | None = None,
        *,
        blur: bool = False,
        only: Iterable[str] = (),
        false_match_rate: float | None = None,
        force: bool = False,
        fps: float | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        people = self._people = recognizer if isinstance(recognizer, Recognizer) else None
        if people is None and recognizer != BUILTIN:
            raise UsageError(f"Give a Recognizer or {BUILTIN!r}, not {recognizer!r}.")
        self._has_people = people is not None and people.recipe.task == "identity"
        self._expressions = _expressions_of(people)
        self._jobs = people.jobs if people and jobs is None else count_jobs(jobs)
        self._source, self._fps = _as_source(source, fps), fps or 30
        file = self._source.path if isinstance(self._source, Source) else None
        self.is_file = file is not None
        self.name = self._source.name if isinstance(self._source, Source) else "the frames"
        """The source, without any password."""
        self._rate = people.false_match_rate if people else DEFAULT_RATE
        if false_match_rate is not None:
            check_rate(false_match_rate)
            self._rate = false_match_rate
        elif blur:
            self._rate = min(self._rate, BLUR_RATE)
        boxes, self._blur = Boxes(self._has_people), None
        names = [only] if isinstance(only, str) else list(only)
        if blur and people and output is not None:
            self._conceal = partial(Concealment, closed_set=people.closed_set, only=names)
            self._blur = Blur(self._conceal(people.gallery.snapshot()), self.is_file)
        elif blur or names:
            raise UsageError("Hiding faces needs a gallery of people, an output, and blur=True.")
        self._style: Style = self._blur or boxes
        self.key = boxes.annotator.key
        """The name behind each number that was drawn in place of one that the font lacks."""
        inputs = [people and people.path, self._expressions and self._expressions.path]
        galleries = [path for path in inputs if path]
        self._output, verb = None, "Blurred" if blur else "Annotated"
        if output is not None:
            self._output = Output(Path(output), file, galleries, force, verb)
        self._progress = progress or (lambda done, total: None)
        self._stopped = threading.Event()

    @property
    def output(self) -> Path | None:
        """The file that is written. A recording gets a number after its name if that is taken."""
        return self._output.path if self._output else None

    def __iter__(self) -> Generator[Appearance, None, None]:
        """In order of their start for a file; otherwise each as soon as it has ended."""
        return self._rows(self._expressions, lambda step: [s.appearance() for s in step.ended])

    def timeline(self) -> Generator[Appearance, None, None]:
        """The appearances, cut into stretches of one `expression`."""

        def stretches(step: Step[Subject]) -> list[Appearance]:
            # A file's rows wait for the appearance's end, so that they have its final name.
            going = [] if self.is_file else [each for each in step.open if each.is_confirmed]
            subjects = [*step.ended, *going]
            return [row for s in subjects for row in s.take_stretches(has_ended=s in step.ended)]

        return self._rows(self._expressions or BuiltinExpressions(), stretches)

    def moments(self) -> Generator[Moment, None, None]:
        """Each frame with who is in it, for a program that cannot wait until they leave."""
        events = []
        with closing(self._announced()) as steps:
            for frame, matches, new in steps:
                events += new
                if frame:
                    yield Moment(frame.time, frame.picture.image, matches, frame.clock, events)
                    events = []

    def events(self) -> Generator[Event, None, None]:
        """Each arrival and departure, as soon as it is known."""
        with closing(self._announced()) as steps:
            for *_, events in steps:
                yield from events

    def stop(self) -> None:
        """End the video here, as if it had no more. Safe from any thread or a signal handler."""
        self._stopped.set()

    def _rows(
        self, reader: ExpressionReader | None, rows_of: Callable[[Step[Subject]], list[Appearance]]
    ) -> Generator[Appearance, None, None]:
        waiting: list[Appearance] = []
        with closing(self._steps(reader)) as steps:
            for step in steps:
                waiting += rows_of(step)
                waiting.sort(key=lambda row: row.start)
                starts = [each.track.start for each in step.open if self.is_file]
                while waiting and waiting[0].start <= min(starts, default=math.inf):
                    yield waiting.pop(0)

    def _announced(
        self,
    ) -> Generator[tuple[Frame | None, list[TrackedMatch], list[Event]], None, None]:
        """Every track gets one arrival and one departure, and at most one recognition between."""
        was_named: dict[int, bool] = {}
        with closing(self._steps(self._expressions)) as steps:
            for frame, _, subjects, ended in steps:
                events, matches = [], []
                for row in (subject.appearance() for subject in ended):
                    if was_named.pop(row.track, None) is None:
                        events.append(Event("arrival", row.start, row.start_clock, row))
                    events.append(Event("departure", row.end, row.end_clock, row))
                for subject in (s for s in subjects if s.track.visible and s.is_confirmed):
                    assert frame
                    matches.append(match := subject.so_far())
                    track, is_named = subject.track, match.label is not None
                    if match.track not in was_named:
                        if is_named or frame.time - track.start >= NAME_WAIT:
                            was_named[match.track] = is_named
                            events.append(Event("arrival", track.start, track.start_clock, match))
                    elif is_named and not was_named[match.track]:
                        was_named[match.track] = True
                        events.append(Event("recognition", frame.time, frame.clock, match))
                yield frame, matches, events

    def _steps(self, reader: ExpressionReader | None) -> Generator[Step[Subject], None, None]:
        """A track that was never confirmed ends unreported."""
        unreported: list[Subject] = []
        try:
            with ExitStack() as stack:
                decoder = None
                if isinstance(self._source, Source):
                    decoder = stack.enter_context(Decoder(self._source, self._jobs))
                painter, frames = self._painter(stack, decoder), self._frames(decoder)
                live = decoder is None or decoder.live
                for step in stack.enter_context(closing(self._track(frames, reader, live))):
                    unreported = step.ended + step.open
                    if painter:
                        painter.add(step)
                    if step.frame and decoder:
                        self._progress(int(step.frame.time), math.ceil(decoder.length))
                    unreported = step.open
                    yield step._replace(ended=[each for each in step.ended if each.is_confirmed])
                if painter:
                    self._finish(painter)
        except (FewfaceError, OSError):
            # Those who are in view when a disk fills, say, still get their rows.
            yield Step(None, False, [], [each for each in unreported if each.is_confirmed])
            raise
        if decoder and not self._stopped.is_set():
            decoder.check()

    def _frames(self, decoder: Decoder | None) -> Iterable[Frame]:
        if decoder:
            is_recorded = self._output and not self.is_file
            return decoder.frames(self._stopped, RECORDED_SIDE if is_recorded else math.inf)
        assert not isinstance(self._source, Source)
        return until(self._stopped, read_given(self._source, self._fps))

    def _painter(self, stack: ExitStack, decoder: Decoder | None) -> Painter | None:
        if self._output is None:
            return None
        writer = stack.enter_context(writing(self._output, decoder, self._jobs))
        if not self.is_file:
            stack.callback((painter := Painter(self._style, writer, None)).flush)
            return painter
        # The log lies beside the output, to learn now and not later whether that can be written.
        (folder := self._output.path.parent).mkdir(parents=True, exist_ok=True)
        log = stack.enter_context(tempfile.TemporaryFile("w+", dir=folder))  # noqa: SIM115
        return Painter(self._style, writer, log)

    def _finish(self, painter: Painter) -> None:
        painter.flush()
        if not painter.is_behind:
            return
        assert isinstance(self._source, Source)
        with Decoder(self._source, self._jobs) as decoder:
            length = math.ceil(decoder.length)
            for time in painter.catch_up(decoder):
                self._progress(length + int(time), 2 * length)

    def _track(
        self, frames: Iterable[Frame], reader: ExpressionReader | None, live: bool
    ) -> Generator[Step[Subject], None, None]:
        """People are enrolled and forgotten while a camera runs, which starts all tracks anew."""
        people, numbers = self._people, count(1)

        def revision(_: Frame) -> str | None:
            return people.gallery.snapshot().revision if people and live else None

        with threads(self._jobs) as start:
            for _, run in groupby(frames, revision):
                pipeline, matcher = self._gallery()
                reidentifier = Reidentifier(pipeline, only_finds=matcher is None)
                closed_set = bool(people and people.closed_set)
                namer = Namer(reidentifier, matcher, self._rate, closed_set, reader, numbers)
                pace = Pace() if pipeline.detector.is_quick else Pace(scan=0.5)
                ahead = 0 if live or self._jobs == 1 else AHEAD
                if self._blur:
                    pace, ahead = THOROUGH, min(ahead, self._jobs)
                faces = sight(run, pipeline, reidentifier, pace, start, ahead, can_wait=not live)
                for step in Tracker(reidentifier, namer.margin).run(faces):
                    yield namer.name(step, start)

    def _gallery(self) -> tuple[FacePipeline, Matcher | None]:
        if self._people is None:
            return FacePipeline(default_recipe()), None
        snapshot = self._people.gallery.snapshot()
        if self._blur:
            # Someone who is to be hidden may have been renamed or forgotten, which ends the run.
            self._blur.concealment = self._conceal(snapshot)
        return snapshot.pipeline, snapshot.matcher if self._has_people else None


def _expressions_of(people: Recognizer | None) -> ExpressionReader | None:
    if people is None:
        return BuiltinExpressions()
    if people.recipe.task == "identity":
        return people.expression
    if people.expression:
        raise UsageError(f"{people.path} labels expressions itself; add no other model of them.")
    return GalleryExpressions(people.gallery)


def _as_source(source: object, fps: float | None) -> Source | GivenFrames:
    if isinstance(source, Integral) and not isinstance(source, bool):
        source = f"camera:{source}"
    if isinstance(source, str | os.PathLike):
        if fps is not None:
            raise UsageError("fps is for your own frames; a video has its own times.")
        return Source(source)
    shape: Any = getattr(source, "shape", ())
    is_one_picture = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if not isinstance(source, Iterable) or isinstance(source, bytes) or is_one_picture:
        kind = "single picture" if is_one_picture else type(source).__name__
        raise UsageError(f"A {kind} is no video; give a path, an address, a camera or frames.")
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"fps must be above 0, not {fps}.")
    return source

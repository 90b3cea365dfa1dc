"""`fewface video`."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewface.cli import options, printing, rows
from fewface.cli.identify import Only, Rate, open_people
from fewface.cli.options import Rows
from fewface.cli.pictures import Input, file_column, inputs_in, numbered, place_of
from fewface.cli.rows import Column, Record, number_column
from fewface.core.errors import FewfaceError, PictureError, UsageError

if TYPE_CHECKING:
    from fewface.video import Appearance


def video(
    gallery: Annotated[
        str,
        typer.Argument(
            metavar="GALLERY|builtin",
            help="A file made by `fewface train`, or builtin for expressions alone.",
        ),
    ],
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Video files and folders, or one camera's number or stream's address.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE.mp4|DIR",
            help="Write the video with boxes and names. For several videos, give a folder.",
        ),
    ] = None,
    blur: Annotated[
        bool, typer.Option("--blur", help="Have -o hide every unnamed face, and draw nothing.")
    ] = False,
    only: Only = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let -o replace a file that is no copy of this video.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="List each person's first and last sighting.")
    ] = False,
    events: Annotated[
        bool, typer.Option("--events", help="List arrivals and departures as they happen.")
    ] = False,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="List each stretch of one expression.")
    ] = False,
    output_format: options.RowsFormat = Rows.table,
    false_match_rate: Rate = None,
    closed_set: options.ClosedSet = False,
    expression: options.Expression = None,
    jobs: options.Jobs = None,
) -> None:
    """List who appears in videos, and when. Ctrl-C ends a camera or a stream."""
    from fewface.cli.copies import key_lines
    from fewface.expressions import BUILTIN, BuiltinExpressions
    from fewface.video import Video

    views = {"summary": summary, "events": events, "timeline": timeline}
    view, *others = [name for name, is_chosen in views.items() if is_chosen] or ["appearances"]
    if others:
        raise UsageError("Choose one of --summary, --events and --timeline.")
    if output is None and (blur or force):
        raise UsageError(f"{'--blur' if blur else '--force'} needs -o, to say what to write.")
    if summary and expression and (blur or not output):
        raise UsageError("--summary shows no expressions; use --timeline for those.")
    people = None
    if gallery != BUILTIN:
        choices = false_match_rate, closed_set, expression, jobs
        people = open_people(Path(gallery), *choices, blur=blur, only=only)
    elif false_match_rate is not None or closed_set or expression or blur or only:
        raise UsageError("builtin names nobody, and reads expressions itself; give a gallery.")
    files = _files(sources, output)
    labels = people.labels if people else BuiltinExpressions.labels
    has_people = people is not None and people.recipe.task == "identity"
    csv, table = _columns(view, labels, has_people, added=bool(expression) or timeline)
    printer = _Printer(output_format, csv, table, [file for file, _ in files])

    def read(source: str, copy: Path | None) -> None:
        with printing.progress_bar("Seconds of video") as progress:
            run = Video(
                people or "builtin",
                source,
                copy,
                blur=blur,
                only=only or (),
                false_match_rate=false_match_rate,
                force=force,
                jobs=jobs,
                progress=progress,
            )
            results: Any = run.events() if events else run.timeline() if timeline else iter(run)
            try:
                with nullcontext() if run.is_file else _on_signal(run.stop), closing(results):
                    printer.print(run.name, _summarised(results) if summary else results)
            finally:
                if run.key:
                    printing.notice(f"In {run.output}, some names are drawn as numbers:")
                    for line in key_lines(run.key):
                        printing.notice(line)

    if not files:
        return read(sources[0], output)
    failed = False
    for file, copy in files:
        try:
            if file.problem:
                raise PictureError(file.problem)
            read(str(file.path), copy)
        except (PictureError, UsageError, PermissionError) as error:
            printing.notice(str(error))
            failed = True
    raise typer.Exit(failed)


def _files(sources: list[str], output: Path | None) -> list[tuple[Input, Path | None]]:
    """Each video of a folder or of several sources, and its copy. None for a single source."""
    from fewface.video.source import Source
    from fewface.video.writing import FORMATS

    is_folder = output is not None and output.suffix.lower() not in FORMATS
    if len(sources) == 1 and not os.path.isdir(sources[0]):  # noqa: PTH112 (as in `Source`)
        if not (output and is_folder and output.is_dir() and Source(sources[0]).is_file):
            return []
    elif any(Source(each).may_be_live and not os.path.isdir(each) for each in sources):  # noqa: PTH112
        raise UsageError("A camera or a stream may never end, so give it alone.")
    elif output and not is_folder:
        raise UsageError(f"{output} can hold only one video; give -o a folder.")
    files = inputs_in(map(Path, sources), [output] if output else [], videos=True)
    taken = {place_of(file.path) for file in files}

    def copy_of(file: Input) -> Path | None:
        if output is None or file.problem:
            return None
        name = output / file.relative
        wanted = name if name.suffix.lower() in FORMATS else name.with_suffix(".mp4")
        path = next(each for each in numbered(wanted) if place_of(each) not in taken)
        taken.add(place_of(path))
        return path

    return [(file, copy_of(file)) for file in files]


class _Printer:
    """The header waits for a row, so that a source that cannot be opened prints only its error."""

    def __init__(
        self, output_format: Rows, csv: list[str], table: list[Column], files: list[Input]
    ) -> None:
        self._format, self._csv, self._table, self._files = output_format, csv, table, files
        self._printer: rows.RowPrinter | None = None

    def print(self, name: str, results: Iterable[Any]) -> None:
        record = None
        for result in results:
            self._start(record := {"file": name} | result.to_dict()).print(record)
        if record is None:
            if self._format == Rows.csv:
                self._start({})
            printing.notice(
                f"No face was found in {name}." if self._files else "No face was found."
            )

    def _start(self, first: Record) -> rows.RowPrinter:
        if self._printer is None:
            table = [file_column(self._files)] if self._files else []
            has_clock = self._files or any("clock" in key and first[key] for key in first)
            table += [
                each for each in self._table if has_clock or "clock" not in each.title.lower()
            ]
            self._printer = rows.RowPrinter(self._format, [*self._csv, "file"], table)
        return self._printer


def _summarised(appearances: Iterable[Appearance]) -> Iterator[Any]:
    """A damaged source gives the summary of what could be read, and then its error."""
    from fewface.video import summarise

    failures = []

    def readable() -> Iterator[Appearance]:
        try:
            yield from appearances
        except (FewfaceError, OSError) as error:
            failures.append(error)

    yield from summarise(readable())
    if failures:
        raise failures[0]


@contextmanager
def _on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C, `kill` or hang-up calls `stop`. Another Ctrl-C or `kill` acts as usual."""

    def handle(*_: object) -> None:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, usual[number])
        stop()

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no hang-up, and `nohup` asks that it be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    usual = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _columns(
    view: str, labels: Sequence[str], has_people: bool, added: bool
) -> tuple[list[str], list[Column]]:
    """Those of CSV, and those of the table. `added` says whether rows have an `expression`."""
    label, track = rows.label_column(labels), Column("Track", itemgetter("track"))
    if view == "summary":
        csv = ["label", "appearances", "seconds", "first", "last", "first_clock", "last_clock"]
        counts = [Column("Appearances", itemgetter("appearances")), number_column("seconds", 1)]
        return csv, [label, *counts, *map(_time_column, csv[3:5]), *map(_clock_column, csv[5:])]
    csv = ["status", "label", "score", "threshold", *rows.BOX_COLUMNS, *["expression"] * added]
    csv += ["quality", "reason", "track"]
    more = [*rows.EXPRESSION_COLUMNS * added, *["unsure"] * (not has_people)]
    table = [label, number_column("score", 3), *[rows.EXPRESSION] * added]
    if view == "events":
        what = Column("Event", itemgetter("event"), ["recognition"])
        table = [_time_column("time"), what, track, *table, _clock_column("clock"), rows.REASON]
        return ["event", "time", "clock", *csv, *more], table
    reason = [rows.REASON]
    if view == "timeline":
        table, reason = [track, *[label] * has_people, rows.EXPRESSION], reason * (not has_people)
    table = [*map(_time_column, ["start", "end"]), *table, _clock_column("start_clock"), *reason]
    return ["start", "end", *csv, "start_clock", "end_clock", *more], table


def _time_column(key: str) -> Column:
    def cell(record: Record) -> str:
        minutes, seconds = divmod(round(record[key], 2), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}"

    return Column(key.title(), cell, ["0:00:00.00"])


def _clock_column(key: str) -> Column:
    def cell(record: Record) -> str | None:
        return record[key] and f"{datetime.fromisoformat(record[key]).astimezone():%Y-%m-%d %X}"

    return Column(key.replace("_", " ").capitalize(), cell, ["0000-00-00 00:00:00"])

"""`fewface video`."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewface.cli import options, printing, rows
from fewface.cli.galleries import open_for_naming
from fewface.cli.options import Rows
from fewface.cli.rows import Column, Record, number_column
from fewface.core.errors import FewfaceError, UsageError

if TYPE_CHECKING:
    from fewface.recognizer import Recognizer
    from fewface.video import Appearance


def video(
    gallery: options.Gallery,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A video file, a camera's number, or a stream's address."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="ANNOTATED.mp4", help="Write the video with boxes and names."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let -o replace a file that fewface did not write.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="List each person's first and last sighting.")
    ] = False,
    events: Annotated[
        bool, typer.Option("--events", help="List arrivals and departures as they happen.")
    ] = False,
    output_format: options.RowsFormat = Rows.table,
    false_match_rate: options.FalseMatchRate = 0.01,
    closed_set: options.ClosedSet = False,
    expression: options.Expression = None,
    jobs: options.Jobs = None,
) -> None:
    """List who appears in a video, and when. Ctrl-C ends a camera or a stream."""
    from fewface.cli.copies import key_lines
    from fewface.video import Video

    if summary and events:
        raise UsageError("Choose one of --summary and --events.")
    people = open_for_naming(gallery, false_match_rate, closed_set, expression, jobs)
    with printing.progress_bar("Seconds of video") as progress:
        run = Video(people, source, output, force=force, progress=progress)
        results: Any = run.events() if events else iter(run)
        try:
            with nullcontext() if run.is_file else _on_signal(run.stop), closing(results):
                listed = _summarised(results) if summary else results
                records = (each.to_dict() for each in listed)
                _print(records, output_format, *_columns(people, summary, events))
        finally:
            if run.key:
                printing.notice("Some names are drawn as numbers:")
                for line in key_lines(run.key):
                    printing.notice(line)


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


def _print(
    records: Iterator[Record], output_format: Rows, csv: list[str], table: list[Column]
) -> None:
    # The header waits for a row, so that a source that cannot be opened prints only its error.
    first = next(records, None)
    if first is None:
        if output_format == Rows.csv:
            printing.print_csv_row(csv)
        printing.notice("No face was found.")
        return
    table = [
        column for column in table if "clock" not in column.title.lower() or column.cell(first)
    ]
    printer = rows.RowPrinter(output_format, csv, table)
    for record in chain([first], records):
        printer.print(record)


def _columns(people: Recognizer, summary: bool, events: bool) -> tuple[list[str], list[Column]]:
    """Those of CSV, and those of the table."""
    label, added = rows.label_column(people.labels), people.expression is not None
    if summary:
        csv = ["label", "appearances", "seconds", "first", "last", "first_clock", "last_clock"]
        counts = [Column("Appearances", itemgetter("appearances")), number_column("seconds", 1)]
        return csv, [label, *counts, *map(_time_column, csv[3:5]), *map(_clock_column, csv[5:])]
    csv = ["status", "label", "score", "threshold", *rows.BOX_COLUMNS, *["expression"] * added]
    csv += ["quality", "reason", "track"]
    table = [label, number_column("score", 3), *[rows.EXPRESSION] * added]
    more = rows.EXPRESSION_COLUMNS * added
    if events:
        what = Column("Event", itemgetter("event"), ["recognition"])
        table = [_time_column("time"), what, Column("Track", itemgetter("track")), *table]
        return ["event", "time", "clock", *csv, *more], [
            *table,
            _clock_column("clock"),
            rows.REASON,
        ]
    table = [_time_column("start"), _time_column("end"), *table, _clock_column("start_clock")]
    return ["start", "end", *csv, "start_clock", "end_clock", *more], [*table, rows.REASON]


def _time_column(key: str) -> Column:
    def cell(record: Record) -> str:
        minutes, seconds = divmod(round(record[key], 2), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}"

    return Column(key.title(), cell, ["0:00:00.00"])


def _clock_column(key: str) -> Column:
    def cell(record: Record) -> str | None:
        return record[key] and f"{datetime.fromisoformat(record[key]).astimezone():%Y-%m-%d %X}"

    return Column(key.replace("_", " ").capitalize(), cell, ["0000-00-00 00:00:00"])

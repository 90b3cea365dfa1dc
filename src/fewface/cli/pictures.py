"""What the commands that go through folders of pictures share."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewface.cli import printing
from fewface.cli.rows import Column, Record, RowPrinter
from fewface.core.errors import PictureError
from fewface.core.text import counted


class Input(NamedTuple):
    path: Path
    relative: Path
    """Its path below the folder that it was found in."""
    problem: str | None = None
    """Why it cannot be read, if the search for pictures already showed that."""


def inputs_in(
    paths: Iterable[Path], outputs: Iterable[Path] = (), *, videos: bool = False
) -> list[Input]:
    """The pictures or `videos` at and below `paths`, less the copies left in `outputs`."""
    folders = [folder.resolve() for folder in outputs]
    return [each for path in paths for each in _inputs_at(path, folders, videos)]


def _inputs_at(path: Path, outputs: list[Path], videos: bool) -> list[Input]:
    from fewface.datasets.entries import IN_THE_CLOUD, VIDEO_SUFFIXES, Kind, is_placeholder
    from fewface.datasets.folders import walk

    if not path.is_dir():
        is_video = not videos and path.suffix.lower() in {*VIDEO_SUFFIXES, ".ts"}
        problem = f"{path} is a video; use `fewface video`." if is_video else None
        return [Input(path, Path(path.name), problem)]
    wanted, other = (Kind.VIDEO, Kind.PICTURE) if videos else (Kind.PICTURE, Kind.VIDEO)
    inside = {output for output in outputs if path.resolve() in output.parents}
    entries = [e for e in walk(path) if not inside or inside.isdisjoint(e.path.resolve().parents)]
    if count := sum(entry.kind is other for entry in entries):
        files, command = counted(count, other.name.lower()), "identify" if videos else "video"
        printing.notice(f"Passed over {files} in {path}; `fewface {command}` reads those.")
    found, problems = [], []
    for entry in (entry for entry in entries if entry.kind is not other):
        if entry.kind is Kind.VIDEO and (not entry.status or is_placeholder(entry.status)):
            entry = entry._replace(fault=IN_THE_CLOUD)
        if entry.fault:
            problems.append(Input(entry.path, Path(), entry.problem().reason))
        elif entry.kind is wanted:
            found.append(Input(entry.path, entry.path.relative_to(path)))
    nothing = f"{path} holds no {wanted.name.lower()}s; give another folder."
    return found + problems or [Input(path, Path(), nothing)]


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then others like it, for when it is taken."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def place_of(path: Path) -> str:
    # Many file systems ignore letter case.
    return str(path.parent.resolve() / path.name).casefold()


def file_column(inputs: Sequence[Input]) -> Column:
    return Column("File", lambda record: record["file"], [str(each.path) for each in inputs])


def readable(inputs: Sequence[Input]) -> list[Input]:
    return [file for file in inputs if not file.problem]


def print_faces(
    inputs: Sequence[Input],
    results: Iterator[list[Record] | PictureError],
    printer: RowPrinter,
    blank: Record,
) -> bool:
    """Print the `results` of the `readable` inputs, and say whether any picture failed.

    A picture with no face, or an error, gets one row of `blank` fields.
    """
    failed = False
    with printing.progress_bar("Finding faces") as progress:
        for done, file in enumerate(inputs, 1):
            named = {"file": str(file.path)}
            found = PictureError(file.problem) if file.problem else next(results)
            if isinstance(found, PictureError):
                printer.print(named | {"status": "error", **blank, "error": str(found)})
                printing.notice(str(found))
                failed = True
            else:
                for record in found or [{"status": "no_face", **blank}]:
                    printer.print(named | record)
            progress(done, len(inputs))
    # This lets the stream end its threads and workers.
    next(results, None)
    return failed

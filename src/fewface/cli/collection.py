"""The commands for an unsorted folder of photos: `scan`, `groups`, `search` and others."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fewface
from fewface.cli import options, printing, rows
from fewface.cli.options import Rows
from fewface.cli.rows import BOX, BOX_COLUMNS, Column, Record, RowPrinter
from fewface.core.cluster import running_on
from fewface.core.errors import DataError, GalleryError, UsageError
from fewface.core.text import counted

if TYPE_CHECKING:
    from fewface.collection import Collection, Group, Hit, IndexedFace, ScanReport
    from fewface.datasets import Problem

# A scan ends with at most this many people and this many groups.
SHOWN = 20
FACE = Column("Face", lambda record: record["face"], ["000000"])
FILE = Column("File", lambda record: record["file"])
WHEN = Column(
    "Seconds", lambda r: "{start}–{end}".format(**r) if "start" in r else "", ["000.00–000.00"]
)


def ids(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.", show_default=False)


def scan(
    gallery: options.NewGallery,
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Photos and videos.")],
    learn_tags: Annotated[
        bool, typer.Option("--learn-tags", help="Enrol the people named in the photos' XMP tags.")
    ] = False,
    drop: Annotated[
        bool, typer.Option("--drop", help="Take these folders out of the index instead.")
    ] = False,
    regroup: Annotated[
        bool, typer.Option("--regroup", help="Form anew the groups that you have said nothing of.")
    ] = False,
    unforget: Annotated[
        bool, typer.Option("--unforget", help="Index the faces of forgotten people again.")
    ] = False,
    features: options.Network = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Index every face under some folders, and group the people who recur."""
    from fewface.collection import Collection, open_or_create

    if drop and (learn_tags or regroup or unforget or features):
        raise UsageError("--drop scans nothing; give the other options to a scan of their own.")
    if drop:
        dropped = open_index(gallery).drop(*folders)
        printing.say(f"Dropped {counted(dropped, 'photo')} from the index.")
        return
    if not gallery.exists() and (missing := [each for each in folders if not each.exists()]):
        raise DataError(f"There is no folder {missing[0]}; check the path.")
    photos = Collection(open_or_create(gallery, jobs, features))
    with running_on(cluster), printing.progress_bar("Scanning") as progress:
        report = photos.scan(
            *folders, learn_tags=learn_tags, regroup=regroup, unforget=unforget, progress=progress
        )
    _report(report.problems)
    for folder in report.unavailable:
        printing.notice(
            f"{folder} is missing, empty or unreadable, as if its disk were unplugged, so its "
            "photos stay in the index; if they are gone for good, scan it with --drop."
        )
    printing.say(_summary(report))
    _tell_of_passed(report)
    if learn_tags:
        people = counted(len(report.learnt), "person", "people")
        printing.say(
            f"From tags, enrolled {counted(sum(report.learnt.values()), 'photo')} of {people}."
        )
    _print_who(photos, gallery)
    raise typer.Exit(bool(report.problems or report.unavailable))


def _summary(report: ScanReport) -> str:
    parts = [f"read {report.read:,}, with {counted(report.faces, 'new face')}"]
    if report.moved:
        parts.append(f"{report.moved:,} moved, copied or touched")
    if report.dropped:
        parts.append(f"dropped {report.dropped:,} that are gone")
    return f"Found {_files(report.photos, report.videos)}: {'; '.join(parts)}."


def _files(count: int, videos: int) -> str:
    return counted(count - videos, "photo") + (f" and {counted(videos, 'video')}" if videos else "")


def _tell_of_passed(report: ScanReport) -> None:
    if kinds := [counted(count, kind) for kind, count in report.passed_over.items()]:
        more = f" and {counted(len(kinds) - SHOWN, 'other kind')}" if len(kinds) > SHOWN else ""
        printing.notice(f"Passed over {', '.join(kinds[:SHOWN])}{more}.")
    if "video" in report.passed_over:
        printing.notice("Videos are read only with the `video` extra; install fewface[video].")
    if report.forgotten:
        printing.notice(
            f"Passed over the faces of forgotten people in {counted(report.forgotten, 'file')}; "
            "--unforget indexes them again."
        )


def _print_who(photos: Collection, gallery: Path) -> None:
    people, groups = list(photos.people().items()), list(photos.group_sizes().items())
    seen = [*people[:SHOWN], *((f"(group {group})", size) for group, size in groups[:SHOWN])]
    if seen:
        printing.print_table(["Who", "Photos"], seen)
    named = counted(len(people), "named person", "named people")
    printing.say(f"Seen: {named} and {counted(len(groups), 'unnamed group')}.")
    if groups:
        printing.notice(
            f"Name a group with `fewface enroll {gallery} NAME --group {groups[0][0]}`, "
            f"or look at their faces with `fewface serve {gallery}`."
        )


def groups(
    gallery: options.Gallery,
    output_format: options.RowsFormat = Rows.table,
    show: Annotated[int | None, typer.Option(metavar="ID", help="List one group's faces.")] = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="List the hidden groups.")] = False,
    hide: Annotated[list[int] | None, ids("--hide", "ID", "Stop listing a group.")] = None,
    unhide: Annotated[list[int] | None, ids("--unhide", "ID", "List a group again.")] = None,
    take_out: Annotated[
        list[int] | None,
        ids(
            "--take-out", "FACE", "Take a face from its name or its group, or say no to `suggest`."
        ),
    ] = None,
    put_back: Annotated[list[int] | None, ids("--put-back", "FACE", "Undo --take-out.")] = None,
    unname: Annotated[list[int] | None, ids("--unname", "ID", "Take a group's name back.")] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.jpg", help="Also draw the groups, with their ids.")
    ] = None,
    false_match_rate: options.FalseMatchRate = 0.01,
) -> None:
    """List the unnamed people who recur in the scanned photos, or correct them."""
    photos = open_index(gallery, false_match_rate)
    for group in hide or ():
        photos.hide(group)
        printing.say(f"Hid group {group}.")
    for group in unhide or ():
        photos.unhide(group)
        printing.say(f"Group {group} is listed again.")
    if take_out:
        printing.say(f"Took out {counted(photos.take_out(*take_out), 'face')}.")
    if put_back:
        photos.put_back(*put_back)
        printing.say(f"Put back {counted(len(set(put_back)), 'face')}.")
    for group in unname or ():
        printing.say(
            f"Took the name back from {counted(photos.unname(group), 'face')} of group {group}."
        )
    if (
        sheet
        or show is not None
        or hidden
        or not (hide or unhide or take_out or put_back or unname)
    ):
        listed = photos.groups(hidden) if show is None else [photos.group(show)]
        if sheet:
            _write_sheet(photos, listed, sheet)
        _print_groups(listed, output_format, each_face=show is not None)


def _write_sheet(photos: Collection, listed: list[Group], sheet: Path) -> None:
    from fewface.collection.sheets import MOST_ROWS, write_sheet

    if not listed:
        printing.notice("There are no groups to draw.")
        return
    write_sheet(listed, photos.thumbnail, sheet)
    printing.notice(f"Drew {counted(min(len(listed), MOST_ROWS), 'group')} in {sheet}.")


def _print_groups(listed: list[Group], output_format: Rows, each_face: bool) -> None:
    if output_format == Rows.table and not each_face:
        typical = [(group.id, len(group.faces), group.faces[0].file) for group in listed]
        printing.print_table(["Group", "Photos", "Most typical"], typical)
        return
    printer = RowPrinter(output_format, ["group", "face", "file", *BOX_COLUMNS], [FACE, BOX, FILE])
    for group in listed:
        faces = [{"file": str(file), **_record(f)} for f in group.faces for file in f.files]
        printer.print_faces({"group": group.id}, faces)


def name_faces(
    gallery: Path, name: str, groups: list[int], faces: list[int], jobs: int | None
) -> None:
    """What `enroll --group` and `--face` do."""
    result = open_index(gallery, jobs=jobs).enroll(name, *groups, faces=faces)
    learnt = counted(len(result.added), "photo")
    printing.say(
        f"Named {counted(result.faces, 'face')} {result.label}. Added {learnt} to the gallery."
    )


def suggest(
    gallery: options.Gallery,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Ask only about them.")
    ] = None,
    output_format: options.RowsFormat = Rows.table,
    false_match_rate: options.FalseMatchRate = 0.01,
) -> None:
    """Ask about the scanned faces and groups that nearly get a name, the likeliest first."""
    questions = open_index(gallery, false_match_rate).suggest(name)
    group = Column("Group", lambda r: r["group"] and f"{r['group']} ({r['size']})", ["0000 (00)"])
    label = rows.label_column(list({each.label for each in questions}))
    printer = RowPrinter(
        output_format,
        ["face", "file", "label", "score", *BOX_COLUMNS, "group", "size", "start", "end"],
        [FACE, label, rows.number_column("score", 3), group, BOX, FILE],
    )
    for each in questions:
        asked = each._asdict() | {"score": round(each.score, 4), "file": str(each.face.file)}
        printer.print(asked | _record(each.face))
    printing.notice(
        f"Say yes with `fewface enroll {gallery} NAME --face FACE` or `--group ID`, "
        f"and no with `fewface groups {gallery} --take-out FACE`."
        if questions
        else "There is nothing to ask."
    )


def search(
    gallery: options.Gallery,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="People who must all be there.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Find the person in this picture.")
    ] = None,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the photos here, replacing nothing.")
    ] = None,
    output_format: options.RowsFormat = Rows.table,
    false_match_rate: options.FalseMatchRate = 0.01,
) -> None:
    """Find the scanned photos of a person, of several together, or of the face in a picture."""
    photos = open_index(gallery, false_match_rate)
    hits = photos.search(*names or (), like=like)
    _print_hits(hits, output_format)
    printing.notice(
        f"Found {_files(len(hits), sum(hit.faces[0].time is not None for hit in hits))}."
    )
    if copy_to is not None:
        report = photos.copy(hits, copy_to)
        _report(report.problems)
        present = f"; {report.present:,} there already" if report.present else ""
        printing.notice(f"Copied {counted(len(report.copied), 'photo')} to {copy_to}{present}.")
        raise typer.Exit(bool(report.problems))


def _print_hits(hits: list[Hit], output_format: Rows) -> None:
    labels = list({face.label or "" for hit in hits for face in hit.faces})
    table = [rows.label_column(labels), rows.number_column("score", 3), FACE, BOX, FILE]
    csv = ["file", "face", "label", "score", *BOX_COLUMNS, "confirmed", "start", "end"]
    if any(hit.faces[0].time is not None for hit in hits):
        table.insert(-1, WHEN)
    printer = RowPrinter(output_format, csv, table)
    for hit in hits:
        faces = [
            {"label": f.label, "score": round(f.score, 4), "confirmed": f.confirmed, **_record(f)}
            for f in hit.faces
        ]
        printer.print_faces({"file": str(hit.file)}, faces)


def tag(
    gallery: options.Gallery,
    short_names: Annotated[
        bool,
        typer.Option("--short-names", help="Name new sidecars photo.xmp, not photo.jpg.xmp."),
    ] = False,
    false_match_rate: options.FalseMatchRate = 0.001,
) -> None:
    """Write the names in the scanned photos into XMP sidecars, for other photo programs."""
    photos = open_index(gallery, false_match_rate)
    with printing.progress_bar("Tagging") as progress:
        report = photos.tag(
            short_names=short_names, false_match_rate=false_match_rate, progress=progress
        )
    _report(report.problems)
    printing.say(
        f"Wrote {counted(report.written, 'sidecar')}; {report.unchanged:,} needed no change."
    )
    if report.overruled:
        faces = counted(report.overruled, "face")
        printing.notice(f"Kept the names that people gave to {faces}, though the gallery differs.")
    if report.undone:
        printing.notice(
            f"Took {counted(report.undone, 'face')} out of the names that were deleted or changed "
            "in another program; `fewface groups --put-back` undoes that."
        )
    if report.in_bundles:
        printing.notice(
            f"Wrote nothing for {counted(report.in_bundles, 'photo')} inside another program's "
            "library; export those to a folder, and scan that."
        )
    raise typer.Exit(bool(report.problems))


def open_index(gallery: Path, rate: float = 0.01, jobs: int | None = None) -> Collection:
    from fewface.collection import Collection

    photos = Collection(fewface.Recognizer(gallery, false_match_rate=rate, jobs=jobs))
    if not photos.exists:
        raise GalleryError(f"{gallery} has no index yet; run `fewface scan {gallery} FOLDER`.")
    return photos


def _record(face: IndexedFace) -> Record:
    times = {key: getattr(face, key) for key in ("start", "end", "time")}
    when = {key: round(value, 2) for key, value in times.items() if value is not None}
    return {"box": list(face.box), "face": face.id, "quality": round(face.quality, 3), **when}


def _report(problems: Sequence[Problem]) -> None:
    for problem in problems:
        printing.notice(problem.reason)

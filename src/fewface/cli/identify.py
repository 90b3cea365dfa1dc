"""`fewface identify`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewface.cli import options, printing, rows
from fewface.cli.galleries import open_for_naming
from fewface.cli.options import Rows
from fewface.cli.pictures import Input, file_column, inputs_in, print_faces, readable
from fewface.core.errors import PictureError, UsageError
from fewface.core.parallel import ordered_map

if TYPE_CHECKING:
    from fewface.recognizer import Answer, Recognizer

CSV_COLUMNS = ["file", "status", "label", "score", "threshold", *rows.BOX_COLUMNS, "error"]
FIELDS = ["label", "reason", "score", "threshold", "box", "landmarks", "quality"]
BLANK: rows.Record = dict.fromkeys(FIELDS) | {"candidates": []}

# The options that `video` shares.
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Have --blur hide just this person. Repeatable."),
]
Rate = Annotated[
    float | None,
    typer.Option(
        help="The share of strangers that may be given a name. "
        "Default: 0.01, which is 1%, and with --blur 0.001."
    ),
]


def identify(
    gallery: options.Gallery,
    paths: options.Pictures,
    output_format: options.RowsFormat = Rows.table,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write copies with boxes and names here.")
    ] = None,
    blur: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write copies here with every unnamed face hidden."),
    ] = None,
    only: Only = None,
    false_match_rate: Rate = None,
    closed_set: options.ClosedSet = False,
    expression: options.Expression = None,
    jobs: options.Jobs = None,
) -> None:
    """Name the faces in pictures. Strangers are unknown."""
    from fewface.cli.copies import Blurred, Copies, Copy, Drawn
    from fewface.concealment import Concealment
    from fewface.images.reading import read_picture

    if draw and blur and draw.resolve() == blur.resolve():
        raise UsageError("--draw shows every face, so give it and --blur a folder each.")
    choices = false_match_rate, closed_set, expression, jobs
    people = open_people(gallery, *choices, blur=bool(blur), only=only)
    inputs, snapshot = inputs_in(paths, filter(None, [draw, blur])), people.gallery.snapshot()
    labels = snapshot.matcher.faces.labels
    expressions = people.expression.labels if people.expression else []
    drawn = Drawn(draw, inputs, [*labels, *expressions]) if draw else None
    blurred = Blurred(blur, inputs, Concealment(snapshot, closed_set, only or ())) if blur else None
    folders: list[Copies] = [folder for folder in (drawn, blurred) if folder]

    def work(file: Input) -> tuple[Answer, list[Copy]]:
        try:
            matches = people.identify_read(picture := read_picture(file.path), str(file.path))
            return matches, [folder.make(file, picture, matches) for folder in folders]
        except PictureError as error:
            return error, []

    def with_copies(files: list[Input]) -> Iterator[Answer]:
        for answer, copies in ordered_map(work, files, jobs):
            for folder, copy in zip(folders, copies, strict=False):
                folder.write(copy)
            yield answer

    added = bool(expression)
    table = [file_column(inputs), rows.label_column(labels), rows.number_column("score", 3)]
    more = [*rows.EXPRESSION_COLUMNS * added, *["unsure"] * (people.recipe.task != "identity")]
    printer = rows.RowPrinter(
        output_format,
        [*CSV_COLUMNS, *["expression"] * added, "quality", "reason", *more],
        [*table, rows.BOX, *[rows.EXPRESSION] * added, rows.REASON],
    )
    files = readable(inputs)
    found = with_copies(files) if folders else people.identify_all([file.path for file in files])
    results = (f if isinstance(f, PictureError) else [m.to_dict() for m in f] for f in found)
    failed = print_faces(inputs, results, printer, BLANK)
    if drawn and (key := drawn.write_key()):
        printing.notice(f"Some names are drawn as numbers; the key is in {key}.")
    raise typer.Exit(failed)


def open_people(
    gallery: Path,
    rate: float | None,
    closed_set: bool,
    expression: str | None,
    jobs: int | None,
    *,
    blur: bool,
    only: list[str] | None,
) -> Recognizer:
    """The recognizer of `identify` and `video`. An option that would do nothing is refused."""
    from fewface.concealment import BLUR_RATE, Concealment
    from fewface.matching.judge import DEFAULT_RATE

    if only and not blur:
        raise UsageError("--only says whom --blur hides; add --blur.")
    usual = BLUR_RATE if blur else DEFAULT_RATE
    people = open_for_naming(gallery, usual if rate is None else rate, closed_set, expression, jobs)
    if rate is not None and people.threshold is None:
        cause = "--closed-set" if closed_set else "a gallery of expressions"
        raise UsageError(f"With {cause} every face gets a label, so leave out --false-match-rate.")
    if blur:
        Concealment(people.gallery.snapshot(), closed_set, only or ())
    return people

"""`fewface detect`."""

from __future__ import annotations

from itertools import chain
from typing import Annotated

import typer

from fewface.cli import options, rows
from fewface.cli.options import Rows
from fewface.cli.pictures import file_column, inputs_in, print_faces, readable
from fewface.core.errors import PictureError, UsageError
from fewface.core.faces import Face

POINTS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
LANDMARK_COLUMNS = [f"{point}_{axis}" for point in POINTS for axis in "xy"]
BLANK = dict.fromkeys(["box", "landmarks", "quality", "score"])


def detect(
    paths: options.Pictures,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Add each face's vector, in jsonl and csv.")
    ] = False,
    expression: options.Expression = None,
    features: options.Network = None,
    output_format: options.RowsFormat = Rows.table,
    jobs: options.Jobs = None,
) -> None:
    """Find the faces in pictures, with their landmarks and quality. It needs no gallery."""
    from fewface.detecting import FaceFinder
    from fewface.expressions import open_expressions

    if vectors and output_format == Rows.table:
        raise UsageError("A table has no room for vectors; add --format jsonl or --format csv.")
    finder = FaceFinder(None if expression is None else open_expressions(expression), features)
    inputs = inputs_in(paths)
    vector_columns = [f"v{index}" for index in range(finder.pipeline.encoder.length * vectors)]

    def records_of(faces: list[Face]) -> list[rows.Record]:
        records = [{"status": "face"} | face.to_dict(vector=vectors) for face in faces]
        for record in records if output_format == Rows.csv else ():
            numbers = chain(*record["landmarks"], record.get("vector", ()))
            record |= zip(LANDMARK_COLUMNS + vector_columns, numbers, strict=True)
        return records

    added = bool(expression)
    csv = ["file", "status", "score", "quality", *rows.BOX_COLUMNS, *LANDMARK_COLUMNS, "error"]
    box = rows.BOX._replace(cell=lambda r: rows.BOX.cell(r) or rows.status_of(r))
    numbers = rows.number_column("score", 3), rows.number_column("quality", 2)
    printer = rows.RowPrinter(
        output_format,
        csv + ["expression"] * added + vector_columns + [*rows.EXPRESSION_COLUMNS] * added,
        [file_column(inputs), box, *numbers] + [rows.EXPRESSION] * added,
    )
    found = finder.find_all([file.path for file in readable(inputs)], jobs)
    results = (each if isinstance(each, PictureError) else records_of(each) for each in found)
    raise typer.Exit(print_faces(inputs, results, printer, BLANK))

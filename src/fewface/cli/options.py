"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fewface.methods.catalogue import METHODS


class Summary(StrEnum):
    table = "table"
    json = "json"


class Rows(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


METHOD_NAMES = ", ".join(["auto", *METHODS])

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A folder with a subfolder per label, a folder of pictures named after their people, "
        "a zip of either, a CSV or Excel list (path,label), or another gallery.",
    ),
]
Gallery = Annotated[Path, typer.Argument(metavar="GALLERY", help="A file made by `fewface train`.")]
NewGallery = Annotated[
    Path, typer.Argument(metavar="GALLERY", help="A gallery. It is made if there is none.")
]
Pictures = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures or folders.")]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="The encoding of a CSV list or of a zip's names, such as cp1252, if it is not Unicode."
    ),
]
Features = Annotated[
    str | None,
    typer.Option(
        help="pixels, gradient, sface, or a MODEL.onnx from `fewface calibrate`. Expressions "
        "also have builtin, builtin+gradient and builtin+sface. Several, as a,b, are fused."
    ),
]
Network = Annotated[
    str | None,
    typer.Option(
        "--features", metavar="MODEL.onnx", help="Use this network from `fewface calibrate`."
    ),
]
Device = Annotated[
    str, typer.Option(help="The onnxruntime provider for the face network, such as cuda.")
]
Task = Annotated[
    str | None, typer.Option(help="identity (the default) or expression: what the labels are.")
]
Detector = Annotated[str, typer.Option(help="auto, yunet, cascade, or none for ready-made crops.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter of the method. Repeatable."),
]
FalseMatchRate = Annotated[
    float, typer.Option(help="The share of strangers that may be given a name: 0.01 is 1%.")
]
ClosedSet = Annotated[
    bool, typer.Option("--closed-set", help="Give every face its best label, strangers too.")
]
Expression = Annotated[
    str | None,
    typer.Option(
        metavar="GALLERY|builtin",
        help="Add each face's expression, from the built-in model or an expression gallery.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="How many cores to use. Default: all.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of every random choice.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the work on this Dask scheduler.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained report.")
]
SummaryFormat = Annotated[Summary, typer.Option("--format", help="How to print the results.")]
RowsFormat = Annotated[Rows, typer.Option("--format", help="How to print the results.")]

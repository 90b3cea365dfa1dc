"""`fewface export`."""

from pathlib import Path
from typing import Annotated

import typer

from fewface.cli import printing


def export(
    source: Annotated[
        str, typer.Argument(metavar="GALLERY|builtin", help="A gallery, or the expression model.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.onnx", help="The file to write.")
    ],
    int8: Annotated[
        bool, typer.Option("--int8", help="Make it smaller and quicker, with 8-bit numbers.")
    ] = False,
    false_match_rate: Annotated[
        float | None,
        typer.Option(help="The share of strangers that sface may name. Default: 0.01."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export.")] = False,
) -> None:
    """Write one ONNX file, to run without Python or on a small board."""
    from fewface.export import export
    from fewface.expressions import BUILTIN

    export(source, output, int8=int8, false_match_rate=false_match_rate, force=force)
    printing.say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")
    if source != BUILTIN:
        printing.notice(
            "It holds biometric data, so only you may read it. `forget` cannot reach it: "
            "after forgetting someone, export again and replace every copy."
        )

"""`fewface calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from fewface.cli import options, printing
from fewface.core.text import counted


def calibrate(
    network: Annotated[
        Path, typer.Argument(metavar="NETWORK.onnx", help="A network that embeds an aligned face.")
    ],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Photos of 100 or more people, such as LFW.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.onnx", help="The file to write.")
    ],
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Photos of many people of other kinds. Repeatable."),
    ] = None,
    not_human: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Photos of animals, with no people. Repeatable."),
    ] = None,
    encoding: options.Encoding = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier model.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """Make your own face network ready for `--features`."""
    from fewface import calibration

    with printing.progress_bar("Calibrating") as bar:

        def progress(step: str, done: int, total: int) -> None:
            if done == 1:
                printing.notice(f"{step} ({total:,})")
            bar(done, total)

        report = calibration.calibrate(
            network,
            data,
            output,
            unlabelled=unlabelled or (),
            not_human=not_human or (),
            encoding=encoding,
            force=force,
            jobs=jobs,
            progress=progress,
        )
    (width, height), (channels, scaling) = report.size, report.preprocessing
    printing.say(
        f"{network} takes {width}×{height} {channels}, channels "
        f"{'last' if report.channels_last else 'first'}, scaled as {scaling}, "
        f"and gives {report.length:,} numbers."
    )
    enrolled = counted(report.accuracy.enrolled, "is", "are")
    printing.say(f"Fitted to {report.people:,} people. Of those held out, {enrolled} enrolled:")
    rows = [
        [name, *(f"{share:.1%}" for share in (each.pairs, *each[2:]))]
        for name, each in ((output.name, report.accuracy), ("SFace", report.sface))
    ]
    printing.print_table(["Network", "Pairs", "The enrolled named", "Strangers named"], rows)
    printing.say(f"Wrote {output}. Use it with `--features {output}`.")

"""`fewface verify`."""

from pathlib import Path
from typing import Annotated

import typer

from fewface.cli import options, printing
from fewface.cli.options import Summary
from fewface.core.faces import CROWDED, LOOK_ALIKE, POOR_QUALITY, STRANGER

_VERDICTS = {
    None: "Same person",
    STRANGER: "Different people",
    LOOK_ALIKE: "Different people, though alike",
    POOR_QUALITY: "Too poor to tell",
    CROWDED: "Faces of this kind are too alike to tell",
}


def verify(
    first: Annotated[Path, typer.Argument(metavar="PICTURE")],
    second: Annotated[Path, typer.Argument(metavar="PICTURE")],
    features: options.Network = None,
    false_match_rate: options.FalseMatchRate = 0.01,
    output_format: options.SummaryFormat = Summary.table,
) -> None:
    """Say whether two pictures show the same person, looking among all their faces."""
    from fewface import verification

    result = verification.verify(
        first, second, false_match_rate=false_match_rate, features=features
    )
    if output_format == Summary.json:
        printing.print_json(result.to_dict())
        return
    verdict = _VERDICTS[result.reason]
    printing.say(f"{verdict}: score {result.score:.3f}, threshold {result.threshold:.3f}.")
    for path, faces, box in zip((first, second), result.faces, result.boxes, strict=True):
        if faces > 1:
            place = ",".join(map(str, box))
            printing.say(f"Of the {faces} faces in {path}, the most alike is at {place}.")

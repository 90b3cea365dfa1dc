"""An evaluation's tables as CSV files. Each has the same columns whatever was evaluated."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewface.core.errors import UsageError
from fewface.core.text import spreadsheet_cell
from fewface.evaluation.results import FALSE_ACCEPTS, RANKS, describe_trial
from fewface.evaluation.summary import Comparison, Evaluation
from fewface.methods.inspection import in_words
from fewface.report.page import check_folder, writing

_NAMED = ["enrolled_named", "enrolled_misnamed", "strangers_named"]
COLUMNS = {
    "results": [
        *["name", "method", "branch", "accuracy", "low", "high", "spread", "balanced_accuracy"],
        *["tested", "no_face", *(f"rank_{k}" for k in RANKS), "equal_error_rate"],
        *(f"true_accepts_{rate:g}" for rate in FALSE_ACCEPTS),
        *["threshold", *_NAMED, "strangers"],
        *["training_seconds", "prediction_seconds", "encoding_seconds", "shares_scores_with"],
        *["protocol", "own_equal_error_rate", "chosen"],
    ],
    "comparisons": list(Comparison._fields),
    "labels": ["name", "label", "trials", "precision", "recall"],
    "confusion": ["name", "label", "answer", "trials"],
    "groups": ["name", "group", "tested", "no_face", "error_rate", "low", "high", *_NAMED],
    "answers": [
        *["name", "fold", "file", "label", "answer", "rank"],
        *["score", "accepted", "other_file", "threshold"],
    ],
}
# A table is known as ours by its first headings, since releases add columns at the end.
HEADINGS_CHECKED = 9


def table(evaluation: Evaluation, name: str) -> Iterator[list[Any]]:
    """The header and then the rows."""
    yield COLUMNS[name]
    for record in _records(evaluation, name):
        cells = record | dict(zip(["low", "high"], record.get("interval") or (), strict=False))
        for key, value in record.items():
            if isinstance(value, dict):
                cells |= {f"{key}_{inner}": each for inner, each in value.items()}
        yield [cells.get(column) for column in COLUMNS[name]]


def _records(evaluation: Evaluation, name: str) -> Iterator[dict[str, Any]]:
    if name == "comparisons":
        yield from (comparison._asdict() for comparison in evaluation.comparisons)
        return
    items = evaluation.setup.items
    for result in evaluation.results:
        match name:
            case "results":
                figures = evaluation.describe(result)
                figures["shares_scores_with"] = "; ".join(figures["shares_scores_with"])
                figures["chosen"] = in_words(figures["chosen"])
                records = [figures] + [
                    {"method": result.variant.method, "branch": branch, **tally.to_dict()}
                    for branch, tally in result.branches.items()
                ]
            case "labels":
                records = [{"label": key, **each._asdict()} for key, each in result.labels.items()]
            case "confusion":
                records = [
                    {"label": label, "answer": answer, "trials": trials}
                    for (label, answer), trials in result.confusion.items()
                ]
            case "groups":
                records = result.group_figures()
            case _:
                records = [describe_trial(trial, items) for trial in result.trials]
        yield from ({"name": result.name} | record for record in records)


def check_tables(folder: Path) -> None:
    """Call before the work: only tables of an earlier run may be replaced."""
    check_folder(folder)
    for name, columns in COLUMNS.items():
        path = folder / f"{name}.csv"
        header = ",".join(columns[:HEADINGS_CHECKED]).encode("utf-8-sig")
        if path.exists():
            with path.open("rb") as file:
                if not file.read(1000).startswith(header):
                    raise UsageError(f"{path} is not a table of fewface's; choose another folder.")


def write_tables(evaluation: Evaluation, folder: str | os.PathLike[str]) -> None:
    """Write results.csv, comparisons.csv, labels.csv, confusion.csv, groups.csv and answers.csv."""
    check_tables(Path(folder))
    for name in COLUMNS:
        # Excel reads UTF-8 only after a byte-order mark.
        with (
            writing(Path(folder, f"{name}.csv")) as scratch,
            scratch.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            rows = table(evaluation, name)
            csv.writer(file).writerows(map(spreadsheet_cell, row) for row in rows)

"""The page of `fewface evaluate`."""

import io
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from PIL import Image, ImageOps

from fewface.evaluation.results import Result
from fewface.evaluation.summary import Evaluation
from fewface.evaluation.trials import Trial
from fewface.images.uris import picture_uri
from fewface.report import overview, plots
from fewface.report.page import render, write_page
from fewface.report.plotting import plot_style, plot_uri

# More labels than this get a map of dots instead of a table of counts.
MAX_TABLE_LABELS = 10
MAX_MAP_TICKS = 20
COMMONEST_CONFUSIONS = 10
# The CSV tables and the JSON output have those beyond these limits.
MAX_MISTAKES = 500
MAX_LISTED = 1000
THUMBNAIL = (112, 112)


class Mistake(NamedTuple):
    pictures: list[str]
    said: str
    detail: str


def write_report(evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    """Write one HTML file that needs no other. It shows faces and names from the data."""
    write_page(Path(path), evaluation_page(evaluation))


@plot_style()
def evaluation_page(evaluation: Evaluation) -> str:
    shown = evaluation.best_of_each
    short = _shortened([item.name for item in evaluation.setup.items])
    thumbnail = cache(_thumbnail)
    return render(
        "evaluation.html",
        evaluation=evaluation,
        setup=evaluation.setup,
        title=Path(evaluation.request.data).resolve().name,
        overview=overview,
        shown=shown,
        opened=[shown[0].name, *[each.name for each in shown if each.accuracy < 1][:1]],
        colours=plots.colours_of(evaluation),
        plots=plots.by_section(evaluation),
        plot_uri=plot_uri,
        confusion=_confusion,
        mistakes=lambda result: _mistakes(result, short, thumbnail),
        most_listed=MAX_LISTED,
    )


def _confusion(result: Result) -> dict[str, Any]:
    """Cells are (row, column, count, share of the row). A last column holds the missed faces."""
    labels = list(result.labels)
    columns = [*labels, None] if any(answer is None for _, answer in result.confusion) else labels
    place = {label: index for index, label in enumerate(columns)}
    cells = {
        (place[truth], place[answer]): (count, count / result.labels[truth].trials)
        for (truth, answer), count in result.confusion.items()
    }
    wrong = Counter({pair: n for pair, n in result.confusion.items() if pair[0] != pair[1]})
    return {
        "labels": labels,
        "columns": ["(no face)" if column is None else column for column in columns],
        "cells": cells,
        "as_table": len(labels) <= MAX_TABLE_LABELS,
        "ticks": range(0, len(labels), -(-len(labels) // MAX_MAP_TICKS)),
        "commonest": wrong.most_common(COMMONEST_CONFUSIONS),
    }


def _mistakes(
    result: Result, short: Sequence[str], thumbnail: Callable[[bytes], str]
) -> tuple[list[Mistake], int]:
    """The first of them, the surest first, and their number. Repeats of one are shown once."""
    is_pair = result.units is None
    alike: dict[object, list[Trial]] = {}
    for trial in result.trials:
        if trial.mistaken:
            key = (trial.picture, trial.other if is_pair else trial.answer)
            alike.setdefault(key, []).append(trial)

    def sureness(trials: list[Trial]) -> float:
        # A pair can be wrong on either side of its threshold.
        score = trials[0].score or 0
        return abs(score - (trials[0].threshold or 0)) if is_pair else score

    ordered = sorted(alike.values(), key=sureness, reverse=True)
    mistakes = []
    for trial, *repeats in ordered[:MAX_MISTAKES]:
        rows = [trial.picture, trial.other or 0]
        said = f"{trial.truth or 'A stranger'} taken for {trial.answer}"
        details = [" and ".join(short[row] for row in rows[: 1 + is_pair]), f"{trial.score:.2f}"]
        if is_pair:
            said = "Two people taken for one" if trial.accepted else "One person taken for two"
        elif result.names_people:
            details.append("named" if trial.accepted else "left unknown")
        details += [f"{len(repeats) + 1} times"] * bool(repeats)
        crops = [result.crops[trial.picture][0], result.crops[rows[1]][trial.other_face]]
        pictures = list(map(thumbnail, crops))
        mistakes.append(Mistake(pictures, said, " · ".join(details)))
    return mistakes, len(ordered)


def _thumbnail(crop: bytes) -> str:
    with Image.open(io.BytesIO(crop)) as face:
        return picture_uri(ImageOps.contain(face, THUMBNAIL))


def _shortened(names: Sequence[str]) -> list[str]:
    """The names without the folders that all of them share, or that the file's name repeats."""
    folder = names[0][: names[0].rfind(os.sep) + 1]
    while not all(name.startswith(folder) for name in names):
        folder = folder[: folder.rfind(os.sep, 0, -1) + 1]
    paths = [PurePath(name.removeprefix(folder)) for name in names]
    return [path.name if path.name.startswith(str(path.parent)) else str(path) for path in paths]

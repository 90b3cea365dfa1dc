"""An evaluation's plots as SVG and PNG files, with those that the page shows in other ways."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fewface.core.errors import UsageError
from fewface.evaluation.results import Result
from fewface.evaluation.summary import Evaluation
from fewface.report import plots
from fewface.report.page import check_folder, writing
from fewface.report.plotting import INK, figure_of, new_plot, plot_style

DOTS_PER_INCH = 300
# With more labels than these, a confusion matrix has no room for its counts, and for their names.
MAX_COUNTED, MAX_NAMED = 10, 40
# A file is known as ours by this, which both formats store near their start.
SIGNATURE = "A figure of fewface evaluate"


@plot_style()
def write_figures(evaluation: Evaluation, folder: str | os.PathLike[str]) -> list[Path]:
    """Write each plot as NAME.svg and NAME.png. Only figures of an earlier run are replaced."""
    check_folder(Path(folder))
    drawn: dict[str, Axes] = {}
    for title, axes in _all_plots(evaluation):
        name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-")
        drawn[f"{name}-{len(drawn)}" if name in drawn else name] = axes
    paths = [Path(folder, f"{name}.{kind}") for name in drawn for kind in ("svg", "png")]
    for path in paths:
        if path.exists() and not _is_ours(path):
            raise UsageError(f"{path} is not a figure of fewface's; choose another folder.")
    for path in paths:
        metadata = {"Title": SIGNATURE} | ({"Date": None} if path.suffix == ".svg" else {})
        with writing(path) as scratch:
            figure_of(drawn[path.stem]).savefig(scratch, dpi=DOTS_PER_INCH, metadata=metadata)
    return paths


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(2000)


def _all_plots(evaluation: Evaluation) -> Iterator[tuple[str, Axes]]:
    yield "accuracy", _accuracy_plot(evaluation)
    for section in plots.by_section(evaluation).values():
        yield from ((plot.name, plot.axes) for plot in section)
    for result in evaluation.best_of_each:
        yield f"confusion {result.variant.method}", _confusion_plot(result)


def _accuracy_plot(evaluation: Evaluation) -> Axes:
    results, colours = evaluation.results, plots.colours_of(evaluation)
    axes = new_plot("Accuracy, with its 95% interval", "")
    longest = max(len(result.name) for result in results)
    figure_of(axes).set_size_inches(3.6 + 0.08 * longest, 0.8 + 0.3 * len(results))
    for row, result in enumerate(results):
        axes.barh(row, result.accuracy, 0.7, color=colours[result.variant.method])
        axes.plot(result.interval, (row, row), "|-", c=INK, linewidth=1)
    axes.set_yticks(range(len(results)), [result.name for result in results])
    axes.set(xlim=(0, 1.005), ylim=(len(results) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _confusion_plot(result: Result) -> Axes:
    labels = list(result.labels)
    missed = any(answer is None for _, answer in result.confusion)
    place: dict[str | None, int] = {None: len(labels)}
    place |= {label: index for index, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels) + missed), np.int32)
    for (truth, answer), count in result.confusion.items():
        counts[place[truth], place[answer]] = count
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes = new_plot("Answer", "True label", counts=True)
    figure_of(axes).set_size_inches(4.8, 4.8)
    axes.grid(visible=False)
    # Numbered from 1, as the rows of labels.csv are, unless the names fit.
    extent = (0.5, counts.shape[1] + 0.5, len(counts) + 0.5, 0.5)
    axes.imshow(shares, "Blues", vmin=0, vmax=1, extent=extent, interpolation="none")
    if len(labels) <= MAX_NAMED:
        names = [_printable(label) or f"label {n}" for n, label in enumerate(labels, 1)]
        size = 9 if len(labels) <= 2 * MAX_COUNTED else 6
        axes.set_yticks(range(1, len(names) + 1), names, size=size)
        names += ["(no face)"] * missed
        axes.set_xticks(range(1, len(names) + 1), names, size=size, rotation=90)
    if len(labels) <= MAX_COUNTED:
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.5 else INK
            axes.text(column + 1, row + 1, counts[row, column], c=ink, ha="center", va="center")
    return axes


def _printable(label: str) -> str | None:
    """None if the plots' font lacks one of its letters."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not all(font.get_char_index(ord(letter)) for letter in label):
        return None
    return label if len(label) <= 20 else f"{label[:19]}…"

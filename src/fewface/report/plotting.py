"""The look of every plot, and plots as data URIs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fewface.images.uris import data_uri

INK = "#1c2128"
"""What is drawn in this colour turns light on a dark page."""
COLOURS = ("#2f81d6", "#e0761b", "#1f9e74", "#c760a5", "#8b949e", "#b59a00", "#d94848")
"""Legible on both backgrounds."""
INCHES = (4.4, 3.1)
"""Small enough that a plot's text can be read on a phone."""

_STYLE = {
    "axes.edgecolor": INK,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.12,
    "grid.color": INK,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.hashsalt": "fewface",
    "text.color": INK,
    # Or a label such as "$1 or $2" would be taken for a formula.
    "text.parse_math": False,
    "xtick.color": INK,
    "ytick.color": INK,
}
_INK_RULES = f"svg{{color:{INK}}}@media(prefers-color-scheme:dark){{svg{{color:#dfe4ea}}}}"


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw and call `plot_uri` inside this, or in a function that it decorates."""
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def new_plot(x: str, y: str, *, counts: bool = False) -> Axes:
    """`counts` says that x takes only whole numbers."""
    axes = Figure(INCHES, layout="constrained").add_subplot(xlabel=x, ylabel=y)
    if counts:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    return axes


def figure_of(axes: Axes) -> Figure:
    return cast(Figure, axes.figure)


def as_rates(axes: Axes, columns: int = 2) -> Axes:
    """Finish a plot whose heights are fractions: it gets percentages and a legend."""
    low, high = axes.get_ylim()
    if high > 1:
        axes.set_ylim(top=1 + (1 - low) / 25)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_above(axes, columns)
    return axes


def legend_above(axes: Axes, columns: int = 2) -> None:
    """Long names go one under another, and the figure grows to make room for them."""
    names = axes.get_legend_handles_labels()[1]
    if max(map(len, names)) > 18:
        columns = 1
    figure_of(axes).set_figheight(INCHES[1] + 0.2 * ((len(names) - 1) // columns))
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.47, 1),
        ncols=columns,
        columnspacing=1,
        handlelength=1.5,
    )


def plot_uri(axes: Axes) -> str:
    figure, file = figure_of(axes), io.StringIO()
    figure.savefig(file, format="svg", transparent=True, metadata={"Date": None})
    svg = file.getvalue().replace(INK, "currentColor").replace("</style>", _INK_RULES + "</style>")
    return data_uri("image/svg+xml", svg.encode())

"""The plots of an evaluation. Users' labels stay out of them, since the font lacks most scripts."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from scipy.special import ndtr, ndtri

from fewface.evaluation.request import written
from fewface.evaluation.results import Result
from fewface.evaluation.summary import Evaluation
from fewface.report.images import COLOURS, INK, legend_above, new_plot, plot_uri, rates_uri
from fewface.report.overview import scores_name

MAX_RANK = 20
DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
DET_POINTS = 400
BINS = 40
_MARKERS = "os^DvPX*h"


def cmc_plot(results: Sequence[Result], colours: Mapping[str, str]) -> str | None:
    """With two labels, or pairs, a second choice says nothing."""
    labels = len(results[0].labels)
    if labels < 3:
        return None
    axes = new_plot("Choices allowed", "Right among them", counts=True)
    ranks = range(1, min(labels, MAX_RANK) + 1)
    for result, marker in zip(results, cycle(_MARKERS), strict=False):
        rates = [result.rank(k) for k in ranks]
        axes.plot(ranks, rates, marker=marker, c=colours[result.variant.method], label=result.name)
    return rates_uri(axes)


def det_plot(groups: Sequence[Sequence[Result]]) -> str | None:
    """On normal-quantile axes, where two bell curves of scores give a straight line."""
    if not groups:
        return None
    axes = new_plot("False accepts", "False rejects")
    low, high = DET_TICKS[0] / 2, 0.9
    # Errors below the axes are drawn along their edge.
    floor = 1.3 * low
    grid = ndtr(np.linspace(ndtri(floor), ndtri(high), DET_POINTS))
    for group, dashes in zip(groups, cycle(["-", "--", "-.", ":"])):
        curve = group[0].curve
        assert curve is not None
        # The comparisons cannot show a rarer error than one among them.
        accepts = grid[grid >= min(1 / curve.impostors, 0.5)]
        rejects = curve.false_rejects[curve.false_accepts.searchsorted(accepts, "right") - 1]
        # In no method's colour, since the curve belongs to the features.
        name = scores_name(group)
        axes.plot(ndtri(accepts), ndtri(rejects.clip(floor, 0.999)), dashes, c=INK, label=name)
    limits = ndtri([low, high])
    axes.plot(limits, limits, c=INK, alpha=0.2, linewidth=1)
    axes.set(xlim=limits, ylim=limits)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS), [f"{100 * tick:g}%" for tick in DET_TICKS], fontsize=8.5)
    legend_above(axes)
    return plot_uri(axes)


def distribution_plot(result: Result) -> str:
    genuine, others = result.scores("genuine"), result.scores("rival")
    names = ["own person", "closest other"]
    strangers = [t.score for t in result.trials if t.truth is None and t.score is not None]
    if result.units is None:
        names = ["one person", "two people"]
    elif strangers:
        others, names[1] = np.array(strangers), "strangers"
    samples = [genuine[np.isfinite(genuine)], others]
    bins = np.histogram_bin_edges(np.concatenate(samples).astype(float), BINS).tolist()
    axes = new_plot("Score", "Share of the scores")
    for scores, name, colour in zip(samples, names, COLOURS, strict=False):
        shares = np.histogram(scores, bins)[0] / max(len(scores), 1)
        axes.stairs(shares, bins, fill=True, alpha=0.55, color=colour, label=name)
    axes.axvline(result.threshold or 0, c=INK, linestyle="--", linewidth=1, label="threshold")
    return rates_uri(axes, columns=3)


def sweep_plot(evaluation: Evaluation, colours: Mapping[str, str]) -> str | None:
    if not (sweep := evaluation.request.sweep):
        return None
    axes = new_plot(sweep.key, "Accuracy")
    places = _sweep_axis(axes, sweep.values)
    order = np.argsort(places)
    for method, marker in zip(evaluation.request.methods, cycle(_MARKERS), strict=False):
        own = [result for result in evaluation.results if result.variant.method == method]
        if not own[0].variant.swept:
            axes.axhline(own[0].accuracy, c=colours[method], linestyle="--", label=own[0].name)
            continue
        rates = np.array([[result.accuracy, *result.interval] for result in own])[order].T
        axes.plot(places[order], rates[0], marker=marker, c=colours[method], label=method)
        axes.fill_between(places[order], *rates[1:], color=colours[method], alpha=0.12, lw=0)
    return rates_uri(axes)


def _sweep_axis(axes: Axes, values: Sequence[object]) -> np.ndarray:
    """Numbers lie at their values, on a logarithmic axis if they span much; words lie in a row."""
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    if len(numbers) < len(values):
        axes.set_xticks(range(len(values)), list(map(written, values)))
        return np.arange(len(values))
    if min(numbers) > 0 and max(numbers) >= 50 * min(numbers):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    return np.array(numbers)

"""The plots of an evaluation. Users' labels stay out of them, since the font lacks most scripts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.special import ndtr, ndtri

from fewface.evaluation.request import written
from fewface.evaluation.results import Result
from fewface.evaluation.statistics import ErrorCurve
from fewface.evaluation.summary import Evaluation
from fewface.report.overview import scores_name
from fewface.report.plotting import COLOURS, INK, as_rates, legend_above, new_plot

MAX_RANK = 20
DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
DET_POINTS = 400
BINS = 40
_MARKERS = "os^DvPX*h"
_DASHES = ("-", "--", "-.", ":")
_FACE_CAPTIONS = {
    "mean-face": "The mean face",
    "eigenfaces": "The first eigenfaces",
    "fisherfaces": "The first Fisherfaces",
}


class Plot(NamedTuple):
    name: str
    """For its file."""
    axes: Axes
    caption: str


def colours_of(evaluation: Evaluation) -> dict[str, str]:
    return dict(zip(evaluation.request.methods, cycle(COLOURS), strict=False))


def by_section(evaluation: Evaluation) -> dict[str, list[Plot]]:
    """All the plots that apply, by their section of the report."""
    shown, colours = evaluation.best_of_each, colours_of(evaluation)
    names = {result.name for result in shown}
    groups = [g for g in evaluation.sharing_scores if names & {result.name for result in g}]
    return {
        "comparison": [*_photos_plot(evaluation, colours), *_sweep_plot(evaluation, colours)],
        "curves": [*_cmc_plot(shown, colours), *_det_plots(shown, groups, colours)],
        "scores": list(map(_distribution_plot, groups)),
        "learnt": [*_face_plots(shown), *_search_plot(shown)],
    }


def _cmc_plot(results: Sequence[Result], colours: Mapping[str, str]) -> Iterator[Plot]:
    """With two labels, or pairs, a second choice says nothing."""
    labels = len(results[0].labels)
    if labels < 3:
        return
    axes = new_plot("Choices allowed", "Right among them", counts=True)
    ranks = range(1, min(labels, MAX_RANK) + 1)
    for result, marker in zip(results, cycle(_MARKERS), strict=False):
        rates = [result.rank(k) for k in ranks]
        axes.plot(ranks, rates, marker=marker, c=colours[result.variant.method], label=result.name)
    caption = "CMC: how often the right label is among the first choices. Higher is better."
    yield Plot("cmc", as_rates(axes), caption)


def _det_plots(
    results: Sequence[Result], groups: Sequence[Sequence[Result]], colours: Mapping[str, str]
) -> Iterator[Plot]:
    if own := [(r.own_curve, r.name, colours[r.variant.method]) for r in results if r.own_curve]:
        caption = (
            "DET of each method's own scores: the two errors of taking a face for one label, as a "
            "threshold moves. Lower is better, and the bottom edge means none."
        )
        yield Plot("det methods", _det_axes(own), caption)
    # In no method's colour, since these curves belong to the features.
    if shared := [(g[0].curve, scores_name(g), INK) for g in groups if g[0].curve]:
        caption = "DET of the similarity that accepts a name, for each kind of features."
        yield Plot("det features", _det_axes(shared), caption)


def _det_axes(curves: Sequence[tuple[ErrorCurve, str, str]]) -> Axes:
    """On normal-quantile axes, where two bell curves of scores give a straight line."""
    axes = new_plot("False accepts", "False rejects")
    low, high = DET_TICKS[0] / 2, 0.9
    # Errors below the axes are drawn along their edge.
    floor = 1.3 * low
    grid = ndtr(np.linspace(ndtri(floor), ndtri(high), DET_POINTS))
    for (curve, name, colour), dashes in zip(curves, cycle(_DASHES)):
        # The comparisons cannot show a rarer error than one among them.
        accepts = grid[grid >= min(1 / curve.impostors, 0.5)]
        rejects = curve.false_rejects[curve.false_accepts.searchsorted(accepts, "right") - 1]
        axes.plot(ndtri(accepts), ndtri(rejects.clip(floor, 0.999)), dashes, c=colour, label=name)
    limits = ndtri([low, high])
    axes.plot(limits, limits, c=INK, alpha=0.2, linewidth=1)
    axes.set(xlim=limits, ylim=limits)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS), [f"{100 * tick:g}%" for tick in DET_TICKS], fontsize=8.5)
    legend_above(axes)
    return axes


def _distribution_plot(group: Sequence[Result]) -> Plot:
    result, features = group[0], scores_name(group)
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
    return Plot(f"scores {features}", as_rates(axes, columns=3), f"Similarity on {features}.")


def _photos_plot(evaluation: Evaluation, colours: Mapping[str, str]) -> Iterator[Plot]:
    if not (counts := evaluation.setup.protocol.counts):
        return
    label = "person" if evaluation.setup.data.task == "identity" else "label"
    axes = new_plot(f"Training photos per {label}", "Accuracy", counts=True)
    curves: defaultdict[str, list[Result]] = defaultdict(list)
    for result in evaluation.results:
        curves[result.variant.name].append(result)
    for (name, results), marker in zip(curves.items(), cycle(_MARKERS), strict=False):
        _draw_accuracies(axes, counts, results, name, colours[results[0].variant.method], marker)
    caption = f"Accuracy against photos per {label}, with 95% intervals."
    yield Plot("photos", as_rates(axes), caption)


def _draw_accuracies(
    axes: Axes, at: Sequence[float], results: Sequence[Result], name: str, colour: str, marker: str
) -> None:
    order = np.argsort(at)
    places, rates = (
        np.take(at, order),
        np.array([[r.accuracy, *r.interval] for r in results])[order].T,
    )
    axes.plot(places, rates[0], marker=marker, c=colour, label=name)
    axes.fill_between(places, *rates[1:], color=colour, alpha=0.12, lw=0)


def _sweep_plot(evaluation: Evaluation, colours: Mapping[str, str]) -> Iterator[Plot]:
    if not (sweep := evaluation.request.sweep):
        return
    axes = new_plot(sweep.key, "Accuracy")
    places = _sweep_axis(axes, sweep.values)
    for method, marker in zip(evaluation.request.methods, cycle(_MARKERS), strict=False):
        own = [result for result in evaluation.compared if result.variant.method == method]
        if not own[0].variant.swept:
            axes.axhline(own[0].accuracy, c=colours[method], linestyle="--", label=own[0].name)
        else:
            _draw_accuracies(axes, places, own, method, colours[method], marker)
    yield Plot("sweep", as_rates(axes), "Accuracy over the sweep, with 95% intervals.")


def _sweep_axis(axes: Axes, values: Sequence[object]) -> Sequence[float]:
    """Numbers lie at their values, on a logarithmic axis if they span much; words lie in a row."""
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    if len(numbers) < len(values):
        axes.set_xticks(range(len(values)), list(map(written, values)))
        return range(len(values))
    if min(numbers) > 0 and max(numbers) >= 50 * min(numbers):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    return numbers


def _face_plots(results: Sequence[Result]) -> Iterator[Plot]:
    """Each kind of picture once, from the best method that has it."""
    for kind, caption in _FACE_CAPTIONS.items():
        if (result := next((r for r in results if kind in r.learnt.faces), None)) is None:
            continue
        faces = result.learnt.faces[kind]
        columns = min(len(faces), 4)
        rows = -(-len(faces) // columns)
        figure = Figure((4.4, 3.1 if len(faces) == 1 else 1.45 * rows), layout="constrained")
        for number, face in enumerate(faces, 1):
            axes = figure.add_subplot(rows, columns, number)
            # An axis has no brightness of its own, so zero is mid-grey.
            low, high = (0, 255) if kind == "mean-face" else np.abs(face).max() * np.array([-1, 1])
            axes.imshow(face, "gray", vmin=low, vmax=high, interpolation="none")
            axes.set_axis_off()
            if kind != "mean-face":
                axes.set_title(str(number), size=9, pad=2)
        yield Plot(kind, axes, f"{caption} of {result.name}, in the first split.")


def _search_plot(results: Sequence[Result]) -> Iterator[Plot]:
    for result in (result for result in results if result.learnt.history):
        axes = new_plot("Generation", "Cross-validated accuracy", counts=True)
        best, mean = np.transpose(result.learnt.history)
        generations = np.arange(len(best)) + 1
        axes.plot(generations, best, "o-", label="best")
        axes.plot(generations, mean, "s--", label="mean")
        axes.set_xlim(0.5, max(len(best), 2) + 0.5)
        caption = (
            f"The genetic search of {result.name}, in the first split. It stops early at its "
            "target, unless that is set to none."
        )
        yield Plot("genetic search", as_rates(axes), caption)

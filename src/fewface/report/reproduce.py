"""The page of `fewface reproduce`."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from fewface.evaluation.reference import Reproduction, genetic, orl
from fewface.evaluation.reference.eigenfaces import EigenfaceResults
from fewface.evaluation.reference.findings import Verdict
from fewface.images.uris import picture_uri
from fewface.learn import Eigenfaces
from fewface.learn.kernels import gaussian_kernel, improved_kernel
from fewface.report.page import render
from fewface.report.plotting import COLOURS, INK, as_rates, new_plot, plot_style, plot_uri

KERNEL_NAMES = {"improved": "improved", "gaussian": "Gaussian"}


@plot_style()
def reproduce_page(results: Reproduction, faces: np.ndarray, command: str) -> str:
    """`command` is the one that gives this page again."""
    pca = Eigenfaces(11).fit(orl.first_photos(faces, 5).train)
    plots = _eigenface_plots(results.eigenfaces) | _genetic_plots(results.genetic)
    shape = faces.shape[2:]
    return render(
        "reproduce.html",
        results=results,
        command=command,
        findings=results.findings(),
        Verdict=Verdict,
        orl=orl,
        reported=genetic.REPORTED,
        kernel_names=KERNEL_NAMES,
        plots={name: plot_uri(axes) for name, axes in plots.items()},
        mean_face=picture_uri(pca.mean_.reshape(shape).round().astype(np.uint8)),
        eigenfaces=[picture_uri(_stretched(axis.reshape(shape))) for axis in pca.components_],
        **_answers(results.genetic.draws[0], faces),
    )


def _stretched(eigenface: np.ndarray) -> np.ndarray:
    return (127.5 + 127.5 * eigenface / np.abs(eigenface).max()).astype(np.uint8)


def _answers(draw: genetic.Draw, faces: np.ndarray) -> dict[str, list[dict[str, object]]]:
    """The draw's test faces, recognised or missed. ORL numbers its people and photos from 1."""
    tested = [(person, photo) for person in draw.people for photo in range(5, orl.PHOTOS)]
    answers: dict[str, list[dict[str, object]]] = {"recognised": [], "missed": []}
    for (person, photo), answer in zip(tested, draw.tuned["improved"].answers, strict=True):
        answers["recognised" if answer == person else "missed"].append(
            {
                "name": f"s{person + 1}/{photo + 1}",
                "picture": picture_uri(faces[person, photo]),
                "answer": f"s{answer + 1}",
                "answer_picture": picture_uri(faces[answer, 0]),
            }
        )
    return answers


def _eigenface_plots(results: EigenfaceResults) -> dict[str, Axes]:
    cells = [cell for row in results.table for cell in row]
    by_energy = {
        f"K = {k}": {c.energy: c.measured for c in cells if c.photos == k} for k in (7, 5, 3, 1)
    }
    by_photos: dict[str, dict[float, float]] = {
        f"energy {e}": {c.photos: c.measured for c in cells if c.energy == e} for e in (0.9, 0.6)
    }
    return {
        "energy": _accuracy_plot("Energy", by_energy),
        "photos": _accuracy_plot("Photos per person", by_photos),
    }


def _genetic_plots(results: genetic.GeneticResults) -> dict[str, Axes]:
    def both(curve: str) -> dict[str, Mapping[float, float]]:
        return {
            "20 people": results.mean_curve(curve),
            "all 40": getattr(results.everybody, curve),
        }

    return {
        "near": _kernel_plot(0.6),
        "far": _kernel_plot(3, start=0.6),
        "components": _accuracy_plot("Components", both("by_components")),
        "sigma": _accuracy_plot("σ", both("by_sigma")),
        "C": _accuracy_plot("C", both("by_C"), logarithmic=True),
        "tuned": _tuned_plot(results),
        "fitness": _fitness_plot(results.everybody),
        "improved": _population_plot(results.everybody.tuned["improved"], "p", COLOURS[0]),
        "gaussian": _population_plot(results.everybody.tuned["gaussian"], "σ", COLOURS[1]),
    }


def _accuracy_plot(
    label: str, curves: Mapping[str, Mapping[float, float]], *, logarithmic: bool = False
) -> Axes:
    axes = new_plot(label, "Test accuracy")
    for (name, curve), marker in zip(curves.items(), "os^D", strict=False):
        axes.plot(list(curve), list(curve.values()), marker=marker, label=name)
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    return as_rates(axes)


def _kernel_plot(end: float, start: float = 0) -> Axes:
    sigma, p = 0.3, 0.2
    distances = np.linspace(start, end, 100)
    axes = new_plot("Distance", "Kernel")
    axes.plot(distances, improved_kernel(distances**2, sigma, p), label="improved")
    axes.plot(distances, gaussian_kernel(distances**2, 0.5 / sigma**2), "--", label="Gaussian")
    axes.legend()
    return axes


def _tuned_plot(results: genetic.GeneticResults) -> Axes:
    axes = new_plot("Draw of 20 people", "Test accuracy")
    draws = np.arange(len(results.draws)) + 1
    improved, gaussian = map(results.accuracies, KERNEL_NAMES)
    axes.vlines(draws, improved, gaussian, color=INK, alpha=0.3)
    axes.plot(draws, improved, "o", markersize=5, label="improved")
    axes.plot(draws, gaussian, "s", markersize=9, fillstyle="none", label="Gaussian")
    axes.set_xticks(draws)
    return as_rates(axes)


def _fitness_plot(draw: genetic.Draw) -> Axes:
    axes = new_plot("Generation", "Cross-validated accuracy", counts=True)
    for (kernel, name), colour in zip(KERNEL_NAMES.items(), COLOURS, strict=False):
        history = draw.tuned[kernel].history
        rounds = np.arange(len(history)) + 1
        axes.plot(rounds, [g.mean_score for g in history], "o-", c=colour, label=f"{name}, mean")
        axes.plot(rounds, [g.best_score for g in history], ":", c=colour, label=f"{name}, best")
    return as_rates(axes)


def _population_plot(tuned: genetic.Tuned, label: str, colour: str) -> Axes:
    axes = new_plot("Generation", label, counts=True)
    rounds = np.arange(len(tuned.widths)) + 1
    axes.plot(rounds, tuned.widths, "o", c=colour, alpha=0.3, markeredgewidth=0)
    return axes

"""What a fitted method has learnt, for people to look at."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fewface.learn import Eigenfaces, Fisherfaces, KernelSVM, SVMAxes, SVMFusion

SYMBOLS = {"gamma": "γ", "sigma": "σ"}
MAX_AXES = 12


def chosen(fitted: Any) -> dict[str, float]:
    """The values that fitting and tuning settled on. A fusion gives each branch's share."""
    if isinstance(fitted, SVMFusion):
        shares = (fitted.weights_ / fitted.weights_.sum()).tolist()
        return {f"{name} weight": s for name, s in zip(fitted.branches_, shares, strict=True)}
    values: dict[str, Any] = {}
    for step in _steps(fitted):
        if isinstance(step, Eigenfaces | Fisherfaces):
            values["components"] = len(step.components_)
        elif isinstance(step, KernelSVM | SVMAxes):
            values["C"], kernel = step.C, getattr(step, "kernel", "gaussian")
            if kernel == "improved":
                values |= {"sigma": step.sigma or 1.0, "p": step.p}
            elif kernel != "linear":
                values["gamma"] = step.gamma_
            if kernel == "gaussian":
                values["sigma"] = (2 * step.gamma_) ** -0.5
    # Galleries of fewface 0.2 hold no C.
    return {name: value for name, value in values.items() if value is not None}


def in_words(choices: Sequence[Mapping[str, float]]) -> str:
    """Such as “components 38–41, C 10”, for the choices of one fit or of several."""
    words = []
    for name in dict.fromkeys(name for each in choices for name in each):
        values = [each[name] for each in choices if name in each]
        ends = dict.fromkeys(f"{end(values):.4g}" for end in (min, max))
        words.append(f"{SYMBOLS.get(name, name)} {'–'.join(ends)}")
    return ", ".join(words)


def search_history(fitted: Any) -> list[tuple[float, float]]:
    """The best and the mean fitness in each generation of a genetic search, if there was one."""
    return [(each.best_score, each.mean_score) for each in getattr(fitted, "history_", ())]


def face_axes(fitted: Any) -> dict[str, np.ndarray]:
    """The mean face, and the first eigenfaces or Fisherfaces, as rows like the model's input."""
    shared, models = None, [fitted]
    if isinstance(fitted, SVMFusion):
        shared, models = fitted.shared_, [fitted.shared_, *fitted.branches_.values()]
    axes: dict[str, np.ndarray] = {}
    for first in (_steps(model)[0] for model in models):
        if isinstance(first, Eigenfaces | Fisherfaces):
            rows = first.components_[:MAX_AXES].copy()
            if shared is not None and first is not shared:
                rows = rows @ shared.components_
            axes.setdefault("mean-face", first.mean_[None])
            axes.setdefault(type(first).__name__.lower(), rows)
    return axes


def _steps(fitted: Any) -> list[Any]:
    return [step for _, step in fitted.steps] if isinstance(fitted, Pipeline) else [fitted]

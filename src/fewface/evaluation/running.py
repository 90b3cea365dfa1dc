"""`evaluate`: from a data set and some methods to their figures."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from fewface.core.parallel import count_jobs
from fewface.evaluation.encoding import Encoding, encode_all
from fewface.evaluation.experiment import Experiment
from fewface.evaluation.pairs import run_pairs
from fewface.evaluation.protocols import Protocol
from fewface.evaluation.request import Request, Sweep, name_methods, settings_of
from fewface.evaluation.results import Result
from fewface.evaluation.setup import Setup, keep_copies_together, set_up
from fewface.evaluation.summary import Evaluation
from fewface.evaluation.trials import Outcome
from fewface.evaluation.variants import Variant, plan_variants
from fewface.matching.judge import DEFAULT_RATE, Judge
from fewface.methods.limits import check_size

log = logging.getLogger("fewface")

Steps: TypeAlias = Callable[[str, int, int], None]

ENCODERS_AT_ONCE = 3
"""This many share one pass over the pictures, and have their vectors in memory together."""


def evaluate(
    data: str | os.PathLike[str],
    methods: str | BaseEstimator | Iterable[str | BaseEstimator] = "auto",
    *,
    protocol: str | None = None,
    features: str | os.PathLike[str] | None = None,
    task: str | None = None,
    detector: str = "auto",
    settings: Mapping[str, Any] | None = None,
    sweep: tuple[str, Iterable[Any]] | None = None,
    group_by: str | None = None,
    false_match_rate: float = DEFAULT_RATE,
    seed: int = 0,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Steps | None = None,
) -> Evaluation:
    """Train and test `methods` on the same splits of a folder, zip, CSV list or gallery.

    Parameters
    ----------
    methods : names of methods, or scikit-learn classifiers, which are given each face's features.
    sweep : a setting's key and its values.
    progress : is called with the name of a step, how much of it is done, and how much there is.

    The others are the options of `fewface evaluate`.

    Examples
    --------
    >>> found = evaluate("photos", ["eigenfaces", SVC(C=10)], protocol="leave-one-out")
    >>> print(found.best.name, found.best.accuracy)
    """
    request = Request(
        data=os.fspath(data),
        methods=name_methods(methods),
        protocol=None if protocol is None else Protocol.parse(str(protocol)),
        features=os.fspath(features) if isinstance(features, os.PathLike) else features,
        task=task,
        detector=detector,
        settings=settings_of({} if settings is None else settings),
        sweep=None if sweep is None else Sweep.of(sweep),
        group_by=group_by,
        false_match_rate=false_match_rate,
        seed=seed,
        encoding=encoding,
    )
    jobs, progress = count_jobs(jobs), progress or (lambda *_: None)
    setup = set_up(request)
    variants = plan_variants(setup.data, setup.request)
    if not setup.pairs:
        _check_sizes(variants, setup)
        setup = keep_copies_together(setup, jobs, partial(progress, "Looking for duplicates"))
        _check_sizes(variants, setup)
    chosen = "" if protocol else ", chosen for this data"
    log.info("Protocol %s%s: %s.", setup.protocol, chosen, setup.protocol.describe())

    results = [
        result
        for sharing, encoding in _encodings(setup, variants, jobs, progress)
        for result in _results(setup, sharing, encoding, jobs, progress)
    ]
    order = [variant.name for variant in variants]
    return Evaluation(setup, sorted(results, key=lambda result: order.index(result.variant.name)))


def _check_sizes(variants: Sequence[Variant], setup: Setup) -> None:
    faces = max(len(split.train) for split in setup.splits)
    labels = max(len(np.unique(setup.pictures.classes[split.train])) for split in setup.splits)
    for variant in variants:
        check_size(variant.recipe, faces, labels)


def _encodings(
    setup: Setup, variants: Sequence[Variant], jobs: int, progress: Steps
) -> Iterator[tuple[list[Variant], Encoding]]:
    """Each encoder's vectors, computed once, with the variants that use them."""
    sharing: defaultdict[str, dict[str, list[Variant]]] = defaultdict(dict)
    for variant in variants:
        by_encoder = sharing[variant.recipe.detector]
        by_encoder.setdefault(variant.recipe.encoder.fingerprint, []).append(variant)
    for groups in (list(by_encoder.values()) for by_encoder in sharing.values()):
        for first in range(0, len(groups), ENCODERS_AT_ONCE):
            some = groups[first : first + ENCODERS_AT_ONCE]
            recipes = [group[0].recipe for group in some]
            encodings = encode_all(setup, recipes, jobs, partial(progress, "Encoding"))
            yield from zip(some, encodings, strict=True)


def _results(
    setup: Setup, variants: Sequence[Variant], encoding: Encoding, jobs: int, progress: Steps
) -> Iterator[Result]:
    """The variants share `encoding`, whose vectors are let go."""
    recipe, encoded = variants[0].recipe, encoding.pictures
    crops = [[face.crop for face in picture.faces] for picture in encoded]
    problems = {row: each.problem for row, each in enumerate(encoded) if each.problem}
    compared = run_pairs(Judge.of(recipe), encoded, setup.pairs) if setup.pairs else []
    experiment = None if setup.pairs else Experiment(recipe, setup, encoded)
    problems |= experiment.skipped if experiment else {}
    # The experiment has its own copy of the vectors.
    encoded.clear()

    # `auto` may be one of the others, and is then run once.
    by_recipe: dict[tuple[str, str], list[Outcome]] = {}
    for variant in variants:
        key = variant.learner, repr(variant.recipe)
        if key not in by_recipe:
            report = partial(progress, f"Training and testing {variant.method}")
            by_recipe[key] = experiment.run(variant, jobs, report) if experiment else compared
        each = len(by_recipe[key]) // len(setup.steps)
        for number, step in enumerate(setup.steps):
            outcomes = by_recipe[key][number * each :][:each]
            trials = [trial for outcome in outcomes for trial in outcome.trials]
            yield Result(trials, step.units, step, variant, outcomes, encoding, crops, problems)

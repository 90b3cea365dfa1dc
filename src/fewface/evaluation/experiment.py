"""Fit a method on one side of each split and try it on the other, as `train` and `identify` do."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from fewface.core.cluster import on_cluster
from fewface.core.faces import Decision
from fewface.core.parallel import Progress
from fewface.core.vectors import codes_of
from fewface.datasets import Problem
from fewface.encoders import Encoder
from fewface.encoders.pixels import Pixels
from fewface.evaluation.own_estimator import FittedEstimator
from fewface.evaluation.setup import Setup
from fewface.evaluation.trials import Learnt, Outcome, Trial
from fewface.evaluation.variants import Variant
from fewface.gallery.choosing import choose_faces
from fewface.learn.jobs import run_all
from fewface.matching import LabelledFaces, Matcher, Scores
from fewface.methods.classical import branch_scores
from fewface.methods.inspection import chosen, face_axes, search_history
from fewface.methods.recipe import Recipe
from fewface.pipeline.bulk import Encoded

PROBES_PER_BATCH = 500
FOLDS_PER_BATCH = 50
"""Progress is reported between batches."""
MAX_IMPOSTOR_SCORES = 2_000_000
# A fit takes about six times the room of its vectors, so fewer large ones run side by side.
MAX_VECTOR_BYTES_AT_ONCE = 2**30


class Faces(NamedTuple):
    """Every face of every picture, picture after picture, the most prominent first."""

    views: np.ndarray
    qualities: np.ndarray
    pictures: np.ndarray
    """Each face's picture."""
    starts: np.ndarray
    """Picture p has the faces from starts[p] up to starts[p + 1]."""

    def of(self, picture: int) -> np.ndarray:
        return np.arange(self.starts[picture], self.starts[picture + 1])


class EncodedSplit(NamedTuple):
    """Plain data, so that it can be sent to another machine."""

    number: int
    train: np.ndarray
    """Rows of `Faces`."""
    labels: list[str]
    subjects: list[str | None]
    trials: list[Trial]
    """One for each test picture, not yet answered."""


class Experiment:
    """The splits, over one encoder's vectors."""

    def __init__(self, recipe: Recipe, setup: Setup, encoded: Sequence[Encoded]) -> None:
        items, found = setup.items, [face for picture in encoded for face in picture.faces]
        counts = [len(picture.faces) for picture in encoded]
        self.rate = setup.request.false_match_rate
        self.faces = Faces(
            np.array([face.views for face in found]),
            np.array([face.quality for face in found], np.float32),
            np.repeat(np.arange(len(counts)), counts),
            np.cumsum([0, *counts]),
        )
        self.splits: list[EncodedSplit] = []
        self.skipped: dict[int, Problem] = {}
        """The pictures that could not be learnt from."""
        row_of = {id(face): row for row, face in enumerate(found)}
        for number, split in (each for step in setup.steps for each in enumerate(step.splits)):
            rows = split.train.tolist()
            picked = choose_faces(recipe, [items[i] for i in rows], [encoded[i] for i in rows])
            # A gallery keeps one of a label's identical crops.
            kept: dict[tuple[str, bytes], int] = {}
            for row, face in zip(rows, picked, strict=True):
                if isinstance(face, Problem):
                    self.skipped[row] = face
                else:
                    kept.setdefault((items[row].label, face.crop), row_of[id(face)])
            train = np.array(list(kept.values()), int)
            shown = self.faces.pictures[train] if recipe.task == "expression" else []
            subjects = [items[i].subject for i in shown]
            trials = [Trial(number, i, items[i].label) for i in split.test.tolist()]
            trials += [Trial(number, i, None) for i in split.strangers.tolist()]
            labels = [label for label, _ in kept]
            self.splits.append(EncodedSplit(number, train, labels, subjects, trials))

    def run(self, variant: Variant, jobs: int, progress: Progress) -> list[Outcome]:
        """The jobs are shared out: first among the splits, and what is left within each."""
        room = max(MAX_VECTOR_BYTES_AT_ONCE // max(self.faces.views.nbytes, 1), 1)
        at_once = min(jobs, len(self.splits), room)
        quota = MAX_IMPOSTOR_SCORES // max(sum(len(each.trials) for each in self.splits), 1) + 1
        how = (variant, self.faces, self.rate, quota, jobs // at_once)
        outcomes: list[Outcome] = []
        progress(0, len(self.splits))
        for batch in gen_batches(len(self.splits), FOLDS_PER_BATCH):
            tasks = [(split, *how) for split in self.splits[batch]]
            outcomes += run_all(_run, tasks, -1 if on_cluster() else at_once)
            progress(len(outcomes), len(self.splits))
        return outcomes


def _run(
    split: EncodedSplit, variant: Variant, faces: Faces, rate: float, quota: int, jobs: int
) -> Outcome:
    """`quota` is how many of each face's scores for other people to keep."""
    recipe, trials = variant.recipe, list(split.trials)
    # Scores are kept in two rows: those that the method ranks by, and those that it reports.
    genuine = np.full((2, len(trials)), -np.inf, np.float32)
    enrolled = np.array([trial.truth is not None for trial in trials], bool)
    column_of = {label: i for i, label in enumerate(dict.fromkeys(split.labels))}
    if len(column_of) < (2 if recipe.task == "expression" else 1):
        return Outcome(trials, genuine=genuine[1, enrolled], own_genuine=genuine[0, enrolled])

    views, qualities = faces.views[split.train], faces.qualities[split.train]
    known = LabelledFaces(list(column_of), codes_of(split.labels), views, qualities, split.subjects)
    start = time.perf_counter()
    matcher = variant.fit(known, jobs)
    threshold = found.value if (found := matcher.threshold(rate)) else None
    training_seconds, prediction_seconds = time.perf_counter() - start, 0.0

    def ranked(trial: Trial, ranking: np.ndarray) -> Trial:
        rank = _rank(ranking, column_of.get(trial.truth or ""))
        return trial._replace(answer=known.labels[int(ranking.argmax())], rank=rank)

    branches: defaultdict[str, list[Trial]] = defaultdict(lambda: list(split.trials))
    impostor, rival = [np.zeros((2, 0), np.float32)], []
    random = np.random.default_rng([recipe.seed, split.number])
    with_faces = [row for row, trial in enumerate(trials) if len(faces.of(trial.picture))]
    for first in range(0, len(with_faces), PROBES_PER_BATCH):
        rows = with_faces[first : first + PROBES_PER_BATCH]
        pictures = [trials[row].picture for row in rows]
        start = time.perf_counter()
        answers = list(_decide(matcher, faces, pictures, rate))
        prediction_seconds += time.perf_counter() - start

        vectors = faces.views[faces.starts[pictures], 0].astype(np.float32)
        for name, rankings in branch_scores(matcher.classifier, vectors).items():
            for row, ranking in zip(rows, rankings, strict=True):
                branches[name][row] = ranked(trials[row], ranking)
        for row, (decision, scores) in zip(rows, answers, strict=True):
            trials[row] = ranked(trials[row], scores[0])._replace(
                score=decision.score,
                accepted=decision.label is not None,
                threshold=decision.threshold,
            )
            if (own := column_of.get(trials[row].truth or "")) is not None:
                genuine[:, row], scores = scores[:, own], np.delete(scores, own, axis=1)
            if others := scores.shape[1]:
                rival.append(scores[1].max())
                impostor.append(scores[:, random.choice(others, min(quota, others), replace=False)])

    _add_lookalikes(trials, split, faces, recipe.encoder)
    impostors = np.hstack(impostor)
    outcome = Outcome(
        trials,
        threshold,
        training_seconds,
        prediction_seconds,
        dict(branches),
        own_genuine=genuine[0, enrolled],
        own_impostor=impostors[0],
        learnt=_learnt(matcher, with_faces=split.number == 0),
    )
    if threshold is None:
        # An expression is never refused, so it has no similarity that accepts it.
        return outcome
    rivals = np.array(rival, np.float32)
    return outcome._replace(genuine=genuine[1, enrolled], impostor=impostors[1], rival=rivals)


def _learnt(matcher: Matcher, *, with_faces: bool) -> Learnt:
    model, encoder = matcher.classifier, matcher.recipe.encoder
    if isinstance(model, FittedEstimator):
        model = model.estimator
    faces = {}
    if with_faces and isinstance(encoder, Pixels):
        faces = {k: rows.reshape(-1, *encoder.size[::-1]) for k, rows in face_axes(model).items()}
    return Learnt(chosen(model), search_history(model), faces)


def _decide(
    matcher: Matcher, faces: Faces, pictures: Sequence[int], rate: float
) -> Iterator[tuple[Decision, np.ndarray]]:
    """Each picture's decision, with its ranking and its reported scores.

    A picture's faces are decided together. Its label must not help to choose among them, so the
    most prominent one answers.
    """
    shown = [faces.of(picture) for picture in pictures]
    scores, at = matcher.score(faces.views[np.concatenate(shown), 0]), 0
    for rows in shown:
        own = Scores(*(each[at : at + len(rows)] for each in scores))
        decisions = matcher.decide_together(own, faces.qualities[rows].tolist(), rate)
        yield decisions[0], np.stack([own.ranking[0], own.reported[0]])
        at += len(rows)


def _rank(ranking: np.ndarray, own: int | None) -> int | None:
    """Ties go to the earlier label, as they do in the matcher."""
    if own is None:
        return None
    return int((ranking[:own] >= ranking[own]).sum() + (ranking[own:] > ranking[own]).sum()) + 1


def _add_lookalikes(
    trials: list[Trial], split: EncodedSplit, faces: Faces, encoder: Encoder
) -> None:
    """Give each mistake the most alike training picture of the label that it got."""
    taken_for: defaultdict[str | None, list[int]] = defaultdict(list)
    for row, trial in enumerate(trials):
        if trial.mistaken:
            taken_for[trial.answer].append(row)
    labels = np.array(split.labels, object)
    for label, rows in taken_for.items():
        members = split.train[labels == label]
        probes = faces.starts[[trials[row].picture for row in rows]]
        known, tested = (encoder.normalised(faces.views[each, 0]) for each in (members, probes))
        for row, member in zip(rows, members[(tested @ known.T).argmax(axis=1)], strict=True):
            picture = int(faces.pictures[member])
            place = int(member - faces.starts[picture])
            trials[row] = trials[row]._replace(other=picture, other_face=place)

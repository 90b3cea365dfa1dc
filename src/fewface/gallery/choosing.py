"""Which face a label means, where a picture shows several, and whether it can be learnt from."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fewface.core.vectors import unit
from fewface.datasets import Item, Problem
from fewface.gallery.flaws import flaw_of
from fewface.matching.judge import Judge
from fewface.methods.recipe import Recipe
from fewface.pipeline.bulk import Encoded, EncodedFace

# Two faces tie unless one is this many times as prominent. A couple's differ by up to a fifth.
STANDS_OUT = 1.3
# A picture's faces are compared with up to this many of the person's other photos. A picture of
# strangers finds one that agrees at this rate, however many faces the two sides have.
MAX_WITNESSES, AGREEING_RATE = 50, 0.002
# A relative may agree too. A face is dropped if it trails the best by this share of (1 - best).
CLEAR_LEAD = 1 / 3
# So many of a vector's numbers show whether it is a copy, and so many are compared at a time.
TELLING_NUMBERS, BLOCK = 512, 256


class Known(NamedTuple):
    """What a gallery holds already."""

    vectors: Mapping[str, np.ndarray]
    """By label."""
    is_taken: Callable[[EncodedFace], bool]
    """Whether this very face is enrolled as someone else."""


def choose_faces(
    recipe: Recipe,
    items: Sequence[Item],
    encoded: Sequence[Encoded],
    known: Known | None = None,
    pointed: bool = False,
) -> list[EncodedFace | Problem]:
    """For each picture, the face that its label means, or why none can be used.

    This reads labels, so give it training pictures only. Faces that the user has `pointed` at
    need not be human.
    """
    known = known or Known({}, lambda face: False)
    is_judged = recipe.task == "identity" and recipe.encoder.aligned

    def human(item: Item, picture: Encoded) -> list[EncodedFace]:
        if pointed or item.cut_by or not (is_judged and picture.faces):
            return picture.faces
        kept = recipe.encoder.is_human(_vectors(picture.faces))
        return [face for face, is_human in zip(picture.faces, kept, strict=True) if is_human]

    def usable(item: Item, faces: list[EncodedFace], picture: Encoded) -> EncodedFace | Problem:
        if picture.problem:
            return picture.problem
        face = (faces or picture.faces)[0]
        # What a gallery holds was accepted once, perhaps on the user's word.
        flaw = is_judged and not item.cut_by and flaw_of(face, recipe.prior.poor_quality)
        if faces and not stands_out(faces):
            reason = (
                f"{item.name} shows {len(picture.faces)} faces and none stands out; "
                "crop it, or add a photo of that person alone."
            )
        elif flaw and (faces or flaw.is_visible) and (flaw.is_visible or not pointed):
            reason = (
                f"The face in {item.name} is too {flaw.adjective} to learn from; use {flaw.remedy}."
            )
        elif not faces:
            box = ",".join(map(str, face.box))
            reason = (
                f"The face in {item.name} does not look like a person's; use a clearer photo, "
                f"or insist with `enroll --box {box}`."
            )
        else:
            return face
        return Problem(item.name, reason)

    shown = list(map(human, items, encoded))
    alone: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    in_company: defaultdict[str, list[int]] = defaultdict(list)
    for row, (item, faces) in enumerate(zip(items, shown, strict=True)):
        if len(faces) > 1:
            in_company[item.label].append(row)
        elif isinstance(usable(item, faces, encoded[row]), EncodedFace):
            alone[item.label].append(_vectors(faces))
    chosen = []
    for row, (item, faces) in enumerate(zip(items, shown, strict=True)):
        if len(faces) > 1 and recipe.task == "identity":
            sure = [*known.vectors.get(item.label, np.empty((0, 0)))[:, None], *alone[item.label]]
            others = [each for each in in_company[item.label][: MAX_WITNESSES + 1] if each != row]
            witnesses = sure[:MAX_WITNESSES] or [_vectors(shown[each]) for each in others]
            faces = _untied(_agreeing(Judge.of(recipe), faces, witnesses, bool(sure)), known)
        chosen.append(usable(item, faces, encoded[row]))
    return chosen


def with_one_name_each(
    recipe: Recipe, items: Sequence[Item], chosen: list[EncodedFace | Problem]
) -> list[EncodedFace | Problem]:
    """A face that has several labels keeps the one that other photos speak for, or else none."""
    faces = {row: face for row, face in enumerate(chosen) if isinstance(face, EncodedFace)}
    if recipe.task != "identity" or len({items[row].label for row in faces}) < 2:
        return chosen
    judge, rows, result = Judge.of(recipe), np.array(list(faces)), chosen.copy()
    labels = np.array([items[row].label for row in faces], object)
    step = -(-judge.encoder.length // TELLING_NUMBERS)
    short = unit(np.stack([judge.encoder.normalised(f.views[0])[::step] for f in faces.values()]))

    def support(at: int, copies: np.ndarray) -> int:
        """1 if the label's other photos agree with the face, −1 if not, and 0 if it has none."""
        others = rows[(labels == labels[at]) & ~copies][:MAX_WITNESSES].tolist()
        if not others:
            return 0
        own, rest = (
            judge.sets(_vectors([faces[r] for r in each])) for each in ([rows[at]], others)
        )
        return 1 if judge.scores(own, rest).max() >= judge.level(AGREEING_RATE, len(rest)) else -1

    for start in range(0, len(rows), BLOCK):
        are_copies = short[start : start + BLOCK] @ short.T >= judge.encoder.same_photo
        for at in (start + np.flatnonzero(are_copies.sum(axis=1) > 1)).tolist():
            copies, item = are_copies[at - start], items[rows[at]]
            rivals = np.flatnonzero(copies & (labels != item.label)).tolist()
            rival = next((r for r in rivals if support(r, copies) >= support(at, copies)), None)
            if rival is not None and not item.cut_by:
                other = items[rows[rival]]
                result[rows[at]] = Problem(
                    item.name,
                    f"{item.name} shows the very face that {other.name} gives to {other.label}, "
                    "and a face has one name; delete or crop one of the two.",
                )
    return result


def stands_out(faces: Sequence[EncodedFace]) -> bool:
    """Whether the first of a picture's faces is plainly its subject."""
    return len(faces) == 1 or faces[0].prominence >= STANDS_OUT * faces[1].prominence


def _agreeing(
    judge: Judge, faces: list[EncodedFace], witnesses: list[np.ndarray], are_alone: bool
) -> list[EncodedFace]:
    """Those of `faces` that the person's other photos bear out, or all if they bear out none."""
    if not witnesses:
        return faces
    probes, others = judge.sets(_vectors(faces)), judge.sets(np.concatenate(witnesses))
    starts = np.cumsum([0, *map(len, witnesses[:-1])])
    scores = np.maximum.reduceat(judge.scores(probes, others), starts, axis=1)
    # Counting photos, a companion who is in some of them loses to the person who is in all.
    votes = (scores >= judge.level(AGREEING_RATE, len(probes) * len(others))).sum(axis=1)
    agreeing = np.flatnonzero(votes == votes.max())
    if votes.max() and are_alone:
        likeness = scores.max(axis=1)[agreeing]
        agreeing = agreeing[likeness >= likeness.max() - CLEAR_LEAD * max(1 - likeness.max(), 0)]
    return [faces[index] for index in agreeing]


def _untied(faces: list[EncodedFace], known: Known) -> list[EncodedFace]:
    """Among faces that tie, one that is someone else's is not meant. A bystander never gains."""
    tied = [face for face in faces if not stands_out([faces[0], face])]
    free = [face for face in tied if not known.is_taken(face)] if len(tied) > 1 else tied
    return free if len(free) == 1 else faces


def _vectors(faces: Sequence[EncodedFace]) -> np.ndarray:
    return np.stack([face.views[0] for face in faces])

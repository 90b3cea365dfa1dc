"""Whether two pictures, or two faces, show one person."""

from itertools import permutations, product

import numpy as np

from fewface.core.errors import PictureError
from fewface.core.faces import Verification
from fewface.datasets import Dataset, Item
from fewface.encoders import FEATURES
from fewface.encoders.model import model_with_hash
from fewface.gallery.choosing import stands_out
from fewface.images.reading import PictureSource, describe
from fewface.matching.judge import DEFAULT_RATE, LEAST_RATE, Judge, Pairing, check_rate
from fewface.matching.threshold import derive_rule
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import EncodedFace, encode_items
from fewface.pipeline.kept_faces import KeptFace, as_face, check_made_by
from fewface.pipeline.planning import Data, Features, opened, plan


def verify(
    first: PictureSource,
    second: PictureSource,
    *,
    false_match_rate: float = DEFAULT_RATE,
    features: Features | None = None,
) -> Verification:
    """Whether two pictures show one person, by the best method at hand. It needs no gallery."""
    check_rate(false_match_rate)
    items = [
        Item(describe(first, "the first picture"), "", first),
        Item(describe(second, "the second picture"), "", second),
    ]
    recipe = plan(Data(Dataset(items), "identity"), features=features)
    pictures = encode_items(items, FacePipeline(recipe))
    for picture in pictures:
        if picture.problem:
            raise PictureError(picture.problem.reason)
    pairs = _pairs(*(picture.faces for picture in pictures))
    # Every pair is one more chance for a stranger.
    judge, rate = Judge.of(recipe), max(false_match_rate / len(pairs), LEAST_RATE)
    results = []
    for one, other in pairs:
        vectors = np.stack([one.views[0], other.views[0]])
        result = _decide(judge, vectors, (one.quality, other.quality), rate)
        result.faces = tuple(len(picture.faces) for picture in pictures)
        result.boxes = one.box, other.box
        results.append(result)
    return max(results, key=lambda result: (result.same, result.score))


def compare(
    first: KeptFace,
    second: KeptFace,
    *,
    false_match_rate: float = DEFAULT_RATE,
    features: Features | None = None,
) -> Verification:
    """What `verify` says of two faces that were found before. It runs no network.

    Each is a `Face`, or a mapping with the `vector` and `quality` that `detect --vectors` prints.
    `features` are those that gave the vectors. They are needed only if no face has its `model`.

    >>> ann, bob = fewface.detect("couple.jpg")
    >>> fewface.compare(ann, bob).same
    False
    """
    check_rate(false_match_rate)
    one, other = as_face(first), as_face(second)
    judge = Judge.of(_recipe_of(features, one.model or other.model, len(one.vector)))
    check_made_by(judge.encoder, [one, other])
    vectors = np.stack([one.vector, other.vector])
    result = _decide(judge, vectors, (one.quality, other.quality), false_match_rate)
    result.faces, result.boxes = (1, 1), (one.box, other.box)
    return result


def pair_score(judge: Judge, vectors: np.ndarray) -> float:
    """The score of two faces. It is the same either way round."""
    first, second = judge.encoder.references(vectors[:, None])
    tries = (
        judge.scores(*map(judge.of_rows, (a[:1], b))) for a, b in permutations([first, second])
    )
    return max(float(scores.max()) for scores in tries)


def _decide(
    judge: Judge, vectors: np.ndarray, qualities: tuple[float, float], rate: float
) -> Verification:
    # The better face stands as the template.
    faces = judge.sets(vectors, np.array(qualities))[np.argsort(qualities)]
    pairing = Pairing(*np.hstack(Pairing.of(faces[:1], judge.mean(faces[1:]))))
    rule, score = derive_rule(judge, None, 0, rate)[0], pair_score(judge, vectors)
    needed = float(rule.needed(min(qualities), pairing))
    result = Verification(score >= needed, score, needed)
    result.qualities = qualities
    if not result.same:
        result.reason = rule.reason(score, min(qualities), float(pairing.shared))
    return result


def _recipe_of(features: Features | None, source: str | None, length: int) -> Recipe:
    name, model = opened(features)
    if name is None and source and source not in FEATURES:
        model = model_with_hash(source)
        name = model.name
    # `detect` gives gradient maps where there are no weights.
    without_weights = Recipe("gradient", "gradient", detector="cascade")
    if name is None and length == without_weights.encoder.length:
        return without_weights
    return Recipe("sface", name or "sface", model=model)


def _pairs(
    first: list[EncodedFace], second: list[EncodedFace]
) -> list[tuple[EncodedFace, EncodedFace]]:
    """A bystander in one picture is not compared with the bystanders in the other."""
    subjects = [faces[0] for faces in (first, second) if stands_out(faces)]
    return [
        pair
        for pair in product(first, second)
        if not subjects or any(face is subject for face, subject in product(pair, subjects))
    ]

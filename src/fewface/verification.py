"""Whether two pictures show one person."""

from itertools import product

from fewface.core.errors import PictureError
from fewface.core.faces import Verification
from fewface.datasets import Dataset, Item
from fewface.gallery.choosing import stands_out
from fewface.images.reading import PictureSource, describe
from fewface.matching.templates import ONE_PHOTO_DOUBT, compare
from fewface.matching.threshold import DEFAULT_RATE, LEAST_RATE, check_rate, derive_rule
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import EncodedFace, encode_items
from fewface.pipeline.planning import Data, plan


def verify(
    first: PictureSource, second: PictureSource, *, false_match_rate: float = DEFAULT_RATE
) -> Verification:
    """Whether two pictures show one person, by the best method at hand. It needs no gallery."""
    check_rate(false_match_rate)
    items = [
        Item(describe(first, "the first picture"), "", first),
        Item(describe(second, "the second picture"), "", second),
    ]
    recipe = plan(Data(Dataset(items), "identity"))
    pictures = encode_items(items, FacePipeline(recipe))
    for picture in pictures:
        if picture.problem:
            raise PictureError(picture.problem.reason)
    pairs = _pairs(*(picture.faces for picture in pictures))
    # Every pair is one more chance for a stranger.
    rule = derive_rule(recipe, None, 0, max(false_match_rate / len(pairs), LEAST_RATE))
    results = []
    for one, other in pairs:
        score = compare(recipe.encoder, one.views, other.views)
        # The better face stands as the template.
        worse, better = sorted([one.quality, other.quality])
        template = (1 - ONE_PHOTO_DOUBT) * better, recipe.prior.poorness(better)
        needed = float(rule.needed(worse, *template))
        result = Verification(score >= needed, score, needed)
        result.faces = tuple(len(picture.faces) for picture in pictures)
        result.boxes, result.qualities = (one.box, other.box), (one.quality, other.quality)
        if not result.same:
            result.reason = rule.reason(score, worse)
        results.append(result)
    return max(results, key=lambda result: (result.same, result.score))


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

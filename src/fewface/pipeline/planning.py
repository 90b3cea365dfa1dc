"""From the data and what the user asked for to a complete recipe."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral

from fewface.core.errors import DataError, PictureError, UsageError, check_choice
from fewface.datasets import Dataset, Item
from fewface.detection import choice
from fewface.encoders import Encoder
from fewface.encoders.pixels import Pixels
from fewface.methods.catalogue import DETECTORS, METHODS
from fewface.methods.recipe import Recipe, Setting, encoder_for
from fewface.runtime import weights

log = logging.getLogger("fewface")

# Pictures that all have one size are ready-made crops up to these sides.
EXPRESSION_CROPS, IDENTITY_CROPS = 64, 200


@dataclass(frozen=True)
class Data:
    dataset: Dataset
    task: str
    detector: str | None = None
    """The detector that has already cut the pictures, if they come from a gallery."""


def default_recipe() -> Recipe:
    """The best way at hand to name people in ordinary photos."""
    return plan(Data(Dataset([]), "identity"))


def plan(
    data: Data,
    method: str = "auto",
    features: str | None = None,
    detector: str = "auto",
    settings: Mapping[str, Setting] | None = None,
    seed: int = 0,
) -> Recipe:
    """Settle every `auto`, fetch the weights that are needed, and check the settings."""
    check_choice("method", method, ["auto", *METHODS])
    check_choice("detector", detector, ["auto", *DETECTORS])
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise UsageError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    if features is None and data.task == "expression":
        features = _best_expression_features(method, settings or {})
    if method == "auto":
        method = _best_method(features, data.task)
    features = features or METHODS[method].features
    items, encoder = data.dataset.items, encoder_for(features, data.task)
    if data.detector and detector == "none":
        raise UsageError(
            f"The gallery's faces were cut by {data.detector}; "
            "to do without a detector, train from the photos."
        )
    if detector == "auto":
        detector = _best_detector(data, encoder)
    crop_size = _usual_size(items) if detector == "none" else None
    recipe = Recipe(method, features, data.task, detector, dict(settings or {}), crop_size, seed)
    if recipe.settings:
        from fewface.methods.classifiers import check_settings

        check_settings(recipe)
    kind = None if detector == data.detector else choice.DETECTORS.get(detector)
    for network in (*encoder.networks, *(kind.networks if kind else ())):
        network.weights.fetch()
    return recipe


def _best_method(features: str | None, task: str) -> str:
    if features is not None:
        return "sface" if encoder_for(features, task).is_learned else "gradient"
    if weights.available(weights.SFACE, weights.YUNET):
        return "sface"
    log.warning(
        "No weights, so using gradient, which knows few faces once pose or light changes; "
        f"for the far more accurate sface, {weights.REMEDY}."
    )
    return "gradient"


def _best_expression_features(method: str, settings: Mapping[str, Setting]) -> str | None:
    """None keeps the method's own: `sface` and `gradient` name theirs, and so do pixel settings."""
    names_its_own = method != "auto" and METHODS[method].features != Pixels.name
    if names_its_own or any(key in Pixels.settings for key in settings):
        return None
    return "builtin+sface" if weights.available(weights.SFACE) else "builtin+gradient"


def _best_detector(data: Data, encoder: type[Encoder]) -> str:
    items, task = data.dataset.items, data.task
    if data.detector:
        # A gallery's crops are cut again only by a better detector.
        return min(data.detector, choice.best_detector(), key=DETECTORS.index)
    # To a network that knows people, all faces that are not aligned look alike.
    if task != "identity" or not encoder.is_learned:
        largest = IDENTITY_CROPS if task == "identity" else EXPRESSION_CROPS
        sizes = _sizes(items)
        first = next(sizes, None)
        if first and max(first) <= largest and all(size == first for size in sizes):
            return "none"
    return choice.best_detector()


def _usual_size(items: Sequence[Item]) -> tuple[int, int]:
    sizes = Counter(_sizes(items[:: len(items) // 200 + 1]))
    if not sizes:
        raise DataError("None of the pictures can be read; check the files.")
    return sizes.most_common(1)[0][0]


def _sizes(items: Sequence[Item]) -> Iterator[tuple[int, int]]:
    for item in items:
        # An unreadable picture is reported when it is encoded.
        with suppress(PictureError):
            yield item.read().size

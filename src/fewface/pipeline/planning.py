"""From the data and what the user asked for to a complete recipe."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

from fewface.core.errors import DataError, PictureError, UsageError, check_choice
from fewface.datasets import Dataset, Item
from fewface.detection import choice
from fewface.encoders import FEATURES, Encoder
from fewface.encoders.model import Model, open_model
from fewface.encoders.pixels import Pixels
from fewface.methods.catalogue import DETECTORS, METHODS
from fewface.methods.recipe import Recipe, Setting
from fewface.runtime import weights

log = logging.getLogger("fewface")

Features: TypeAlias = str | os.PathLike[str] | Model
"""A name, or the file of a calibrated network."""

# Pictures that all have one size are ready-made crops up to these sides.
EXPRESSION_CROPS, IDENTITY_CROPS = 64, 200


@dataclass(frozen=True)
class Data:
    dataset: Dataset
    task: str
    detector: str | None = None
    """The detector that has already cut the pictures, if they come from a gallery."""


def default_recipe(features: Features | None = None) -> Recipe:
    """The best way at hand to name people in ordinary photos, on these features if any."""
    return plan(Data(Dataset([]), "identity"), features=features)


def plan(
    data: Data,
    method: str = "auto",
    features: Features | None = None,
    detector: str = "auto",
    settings: Mapping[str, Setting] | None = None,
    seed: int = 0,
) -> Recipe:
    """Settle every `auto`, fetch the weights that are needed, and check the settings."""
    check_choice("method", method, ["auto", *METHODS])
    check_choice("detector", detector, ["auto", *DETECTORS])
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise UsageError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    features, model = opened(features, data.task)
    if features is None and data.task == "expression":
        features = _best_expression_features(method, settings or {})
    if method == "auto":
        method = _best_method(features, data.task, model)
    features = features or METHODS[method].features
    encoder = Recipe(method, features, data.task, model=model).encoder
    if data.detector and detector == "none":
        raise UsageError(
            f"The gallery's faces were cut by {data.detector}; "
            "to do without a detector, train from the photos."
        )
    if detector == "auto":
        detector = _best_detector(data, encoder)
    crop_size = _usual_size(data.dataset.items) if detector == "none" else None
    settings = dict(settings or {})
    recipe = Recipe(method, features, data.task, detector, settings, crop_size, int(seed), model)
    if recipe.settings:
        from fewface.methods.classifiers import check_settings

        check_settings(recipe)
    kind = None if detector == data.detector else choice.DETECTORS.get(detector)
    for network in (*encoder.networks, *(kind.networks if kind else ())):
        network.weights.fetch()
    return recipe


def opened(features: Features | None, task: str = "identity") -> tuple[str | None, Model | None]:
    """A path, or a text that names an ONNX file, is the user's own network."""
    if isinstance(features, Model):
        return features.name, features
    if isinstance(features, str) and "," in features and not Path(features).is_file():
        names, found = zip(
            *(opened(each.strip(), task) for each in features.split(",")), strict=True
        )
        if len(models := [each for each in found if each]) > 1:
            raise UsageError("Only one network of your own can be fused; leave the others out.")
        return ",".join(names), next(iter(models), None)
    if features is None or (isinstance(features, str) and not _names_a_file(features)):
        return features, None
    if task != "identity":
        raise UsageError(f"{features} tells people apart; for expressions, use builtin or sface.")
    model = open_model(Path(features).expanduser())
    return model.name, model


def _names_a_file(features: str) -> bool:
    is_like_one = features.lower().endswith(".onnx") or Path(features).is_file()
    return is_like_one and features not in FEATURES


def _best_method(features: str | None, task: str, model: Model | None) -> str:
    if features is not None:
        encoder = Recipe("sface", features, task, model=model).encoder
        return "sface" if encoder.is_learned else "gradient"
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
    general = "sface" if weights.available(weights.SFACE) else "gradient"
    # The classical methods are defined on one vector, so only `auto` gets a branch for each.
    return f"builtin,{general}" if method == "auto" else f"builtin+{general}"


def _best_detector(data: Data, encoder: Encoder) -> str:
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

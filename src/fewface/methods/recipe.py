"""Everything that decides how pictures become labels, as plain data."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from fewface.core.errors import UsageError, check_choice
from fewface.detection import choice
from fewface.encoders import FEATURES, SIDE_BY_SIDE, Encoder
from fewface.encoders.base import HEAD
from fewface.encoders.embedder import Embedder
from fewface.encoders.joined import Joined
from fewface.encoders.model import Model
from fewface.encoders.priors import Prior
from fewface.methods.catalogue import DETECTORS, METHODS, TASKS

Setting: TypeAlias = int | float | bool | str | None

MAX_CROP_SIDE = 256
_WORDS: dict[str, Setting] = {"none": None, "true": True, "false": False}


@dataclass(frozen=True)
class Recipe:
    method: str
    features: str
    task: str = "identity"
    detector: str = "yunet"
    settings: Mapping[str, Setting] = field(default_factory=dict)
    crop_size: tuple[int, int] | None = None
    """The usual size of the ready-made crops, when there is no detector."""
    seed: int = 0
    model: Model | None = None
    """The user's own network, if `features` is its name."""

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("detector", self.detector, DETECTORS)
        _ = self.encoder

    @property
    def branches(self) -> list[str]:
        """The kinds of features that are fused, if there are several, as in "sface,gradient"."""
        is_one = "," not in self.features or (self.model and self.features == self.model.name)
        return [] if is_one else self.features.split(",")

    @property
    def has_classifier(self) -> bool:
        by_similarity = self.task == "identity" and METHODS[self.method].ranks_by_similarity
        return bool(self.branches) or not by_similarity

    @property
    def stored_size(self) -> tuple[int, int]:
        """The size at which a face is kept: the crops' own, unless that is very large."""
        left, top, right, bottom = HEAD
        width, height = self.crop_size or (right - left, bottom - top)
        scale = min(MAX_CROP_SIDE / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    @cached_property
    def encoder(self) -> Encoder:
        names, shares = self.branches, None
        if self.task == "expression" and self.features in SIDE_BY_SIDE:
            names, shares = self.features.split("+"), SIDE_BY_SIDE[self.features]
        if not names:
            return self.encoder_named(self.features)
        if len(set(names)) < len(names):
            raise UsageError(f"“{self.features}” names one kind of features twice.")
        parts = tuple(map(self.encoder_named, names))
        return Joined(parts[0].aligned, parts, shares or (1 / len(parts),) * len(parts))

    def encoder_named(self, name: str) -> Encoder:
        check_choice("task", self.task, TASKS)
        aligned = self.detector != "none"
        if self.model and name == self.model.name:
            return Embedder(aligned, self.model)
        check_choice("features", name, [each for each in FEATURES if self.task in FEATURES[each]])
        return FEATURES[name][self.task].configured(aligned, self.settings, self.stored_size)

    @property
    def prior(self) -> Prior:
        kind = choice.DETECTORS.get(self.detector)
        return self.encoder.prior(landmarked=bool(kind and kind.has_exact_landmarks))

    def describe(self) -> str:
        detector = self.detector
        if self.crop_size:
            detector += " (ready-made crops of {}×{})".format(*self.crop_size)
        return f"Method {self.method}, features {self.features}, detector {detector}."

    def to_dict(self) -> dict[str, Any]:
        """The form that JSON output takes."""
        fields: dict[str, Any] = {name: getattr(self, name) for name in self.__match_args__[:-1]}
        if self.model:
            fields["model"] = {"file": self.model.name, "sha256": self.model.sha256}
        return fields

    def to_json(self) -> str:
        return json.dumps(self.to_dict() | ({"model": self.model.to_dict()} if self.model else {}))


@lru_cache(maxsize=8)
def read_recipe(text: str, folder: Path) -> Recipe:
    """The recipe of a gallery in `folder`. ValueError if `to_json` could not have written it."""
    try:
        fields = json.loads(text)
        if fields["detector"] == "none":
            width, height = fields["crop_size"]
            fields["crop_size"] = max(int(width), 1), max(int(height), 1)
        if "model" in fields:
            fields["model"] = Model.from_dict(fields["model"], folder)
        return Recipe(**fields | {"seed": int(fields["seed"])})
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise ValueError("its recipe is malformed") from error


def parse_settings(assignments: Iterable[str]) -> dict[str, Setting]:
    """Read `KEY=VALUE` texts."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"“{assignment}” is not a setting; write KEY=VALUE.")
        settings[key.strip()] = parse_value(value)
    return settings


def parse_value(text: str) -> Setting:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.strip().lower(), text.strip())

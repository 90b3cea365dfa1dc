"""Everything that decides how pictures become labels, as plain data."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TypeAlias

from fewface.core.errors import UsageError, check_choice
from fewface.detection import choice
from fewface.encoders import FEATURES, Encoder
from fewface.encoders.base import HEAD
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

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("detector", self.detector, DETECTORS)
        _ = self.encoder

    @property
    def has_classifier(self) -> bool:
        return self.task != "identity" or not METHODS[self.method].ranks_by_similarity

    @property
    def stored_size(self) -> tuple[int, int]:
        """The size at which a face is kept: the crops' own, unless that is very large."""
        left, top, right, bottom = HEAD
        width, height = self.crop_size or (right - left, bottom - top)
        scale = min(MAX_CROP_SIDE / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    @cached_property
    def encoder(self) -> Encoder:
        kind = encoder_for(self.features, self.task)
        return kind.configured(self.detector != "none", self.settings, self.stored_size)

    @property
    def prior(self) -> Prior:
        kind = choice.DETECTORS.get(self.detector)
        return self.encoder.prior(landmarked=bool(kind and kind.has_exact_landmarks))

    def describe(self) -> str:
        detector = self.detector
        if self.crop_size:
            detector += " (ready-made crops of {}×{})".format(*self.crop_size)
        return f"Method {self.method}, features {self.features}, detector {detector}."

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Recipe":
        """Raise ValueError for anything that `to_json` could not have written."""
        try:
            fields = json.loads(text)
            if fields["detector"] == "none":
                width, height = fields["crop_size"]
                fields["crop_size"] = max(int(width), 1), max(int(height), 1)
            return cls(**fields | {"seed": int(fields["seed"])})
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
            raise ValueError("its recipe is malformed") from error


def encoder_for(features: str, task: str) -> type[Encoder]:
    check_choice("task", task, TASKS)
    check_choice("features", features, [name for name in FEATURES if task in FEATURES[name]])
    return FEATURES[features][task]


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

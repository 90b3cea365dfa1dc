"""What an evaluation was asked for, and how to ask for it again."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fewface.core.errors import UsageError, check_choice
from fewface.evaluation.own_estimator import name_of
from fewface.evaluation.protocols import Protocol
from fewface.matching.judge import DEFAULT_RATE, check_rate
from fewface.methods.catalogue import METHODS

MAX_SWEEP = 50


class Sweep(NamedTuple):
    """A setting, or `features`, and the values to try."""

    key: str
    values: Sequence[Any]

    @classmethod
    def of(cls, sweep: Any) -> "Sweep":
        """From a key and its values, as a pair or as a mapping with one entry."""
        match (
            next(iter(sweep.items())) if isinstance(sweep, Mapping) and len(sweep) == 1 else sweep
        ):
            case str(key), Iterable() as given if not isinstance(given, str | bytes | Mapping):
                values = list(map(_plain, islice(given, MAX_SWEEP + 1)))
            case _:
                raise UsageError(
                    f"A sweep is one key and a list of values, such as ('energy', [0.8, 0.9]), "
                    f"not {sweep!r}."
                )
        # Results are told apart by name, so the values must differ as they are written.
        if not 1 <= len(set(map(written, values))) == len(values) <= MAX_SWEEP:
            raise UsageError(f"A sweep takes 1 to {MAX_SWEEP} different values; write KEY=V1,V2.")
        return cls(key, values)


def settings_of(settings: Any) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise UsageError(f"settings is a dict, such as {{'energy': 0.9}}, not {settings!r}.")
    return {key: _plain(value) for key, value in settings.items()}


def _plain(value: Any) -> Any:
    """NumPy's numbers become Python's, which JSON takes."""
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True)
class Request:
    data: str
    methods: Mapping[str, Any]
    """By name: the user's estimator, or None for a method of ours."""
    protocol: Protocol | None
    features: str | None
    task: str | None
    detector: str
    settings: Mapping[str, Any]
    sweep: Sweep | None
    group_by: str | None
    false_match_rate: float
    seed: int
    encoding: str | None

    def __post_init__(self) -> None:
        for name in ("features", "task", "group_by", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                raise UsageError(f"{name} must be a text, not {value!r}.")
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise UsageError(f"The seed must be a whole number from 0 to {2**32 - 1}.")
        fixed = [*self.settings, *["features"] * (self.features is not None)]
        if self.sweep and self.sweep.key in fixed:
            raise UsageError(f"{self.sweep.key} is both set and swept; leave one out.")
        check_rate(self.false_match_rate)

    def command(self, protocol: str, task: str) -> str:
        """A command line or, where that cannot say it, a call in Python.

        `protocol` and `task` are those that were used, whether or not they were asked for.
        """
        rate = self.false_match_rate
        keywords: dict[str, Any] = {
            "protocol": protocol,
            "task": None if task == "identity" else task,
            "features": self.features,
            "detector": None if self.detector == "auto" else self.detector,
            "settings": dict(self.settings) or None,
            "sweep": self.sweep and tuple(self.sweep),
            "group_by": self.group_by,
            "false_match_rate": None if rate == DEFAULT_RATE else rate,
            "encoding": self.encoding,
            "seed": self.seed,
        }
        keywords = {key: value for key, value in keywords.items() if value is not None}
        has_commas = self.sweep and any("," in written(value) for value in self.sweep.values)
        if has_commas or any(estimator is not None for estimator in self.methods.values()):
            methods = [name if own is None else own for name, own in self.methods.items()]
            rest = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
            return f"evaluate({self.data!r}, {methods!r}, {rest})"

        data = f"./{self.data}" if self.data.startswith("-") else self.data
        words = ["fewface", "evaluate", data, "--method", ",".join(self.methods)]
        for key, value in keywords.items():
            if key == "settings":
                words += [word for each in value.items() for word in ("--set", assignment(each))]
            elif key == "sweep":
                words += ["--sweep", f"{value[0]}={','.join(map(written, value[1]))}"]
            else:
                words += [f"--{key.replace('_', '-')}", str(value)]
        return shlex.join(words)


def assignment(setting: tuple[str, Any]) -> str:
    return f"{setting[0]}={written(setting[1])}"


def written(value: Any) -> str:
    """A setting as the command line takes it."""
    text = " ".join(str(value).split())
    return text.lower() if value is None or isinstance(value, bool) else text


def name_methods(methods: Any) -> dict[str, Any]:
    """Each method's name, with its estimator if it is the user's own, and else None."""
    if isinstance(methods, str):
        methods = methods.split(",")
    elif isinstance(methods, Mapping):
        raise UsageError("methods is a list of names or classifiers, not a dict.")
    elif not isinstance(methods, Iterable) or hasattr(methods, "fit"):
        methods = [methods]
    named: dict[str, Any] = {}
    for method in list(methods) or [""]:
        if isinstance(method, str):
            check_choice("method", method.strip(), ["auto", *METHODS])
            if method.strip() in named:
                raise UsageError("A method is named twice; name each once.")
            named[method.strip()] = None
        else:
            name = name_of(method)
            named[f"{name} #{len(named) + 1}" if name in named else name] = method
    return named

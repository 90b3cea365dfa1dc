"""Checks on parameters. Each raises ValueError with a sentence that names the parameter."""

import math
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str, value: Any, *, above: float = 0, at_most: float = math.inf, optional: bool = False
) -> None:
    if optional and value is None:
        return
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and above < value <= at_most and abs(value) < 1e300):
        limits = [f" above {above:g}"] if above > -math.inf else []
        limits += [f" at most {at_most:g}"] if at_most < math.inf else []
        raise ValueError(f"{name} must be a number{' and'.join(limits)}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Any text would be true, "no" too."""
    if value not in (False, True):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_count(
    name: str, value: Any, *, at_least: int = 1, at_most: int = 1_000_000, optional: bool = False
) -> None:
    if optional and value is None:
        return
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and at_least <= value <= at_most):
        raise ValueError(
            f"{name} must be a whole number from {at_least} to {at_most:,}, not {value!r}."
        )

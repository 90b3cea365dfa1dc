"""Recognise people and facial expressions from a few photos each, on a CPU, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewface.core.errors import FewfaceError
    from fewface.core.faces import Face, Match
    from fewface.detecting import detect
    from fewface.recognizer import Recognizer
    from fewface.runtime.network import use_device
    from fewface.verification import compare

__all__ = ["Face", "FewfaceError", "Match", "Recognizer", "compare", "detect", "use_device"]

# Each name is imported when it is first used, so that importing the package costs nothing.
_HOMES = {
    "Face": "core.faces",
    "FewfaceError": "core.errors",
    "Match": "core.faces",
    "Recognizer": "recognizer",
    "compare": "verification",
    "detect": "detecting",
    "use_device": "runtime.network",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewface' has no attribute {name!r}")
    return getattr(import_module(f"fewface.{_HOMES[name]}"), name)

"""The detectors by name."""

from fewface.detection.cascade import Cascade
from fewface.detection.detections import Detector
from fewface.detection.yunet import YuNet
from fewface.runtime.network import is_available

DETECTORS: dict[str, type[Detector]] = {"yunet": YuNet, "cascade": Cascade}
"""The best comes first."""


def best_detector() -> str:
    """The name of the best one whose weights can be had."""
    return next(name for name, kind in DETECTORS.items() if is_available(kind.networks))


def detector_named(name: str) -> Detector:
    """Ready-made crops have none of their own, so photos are searched with the best at hand."""
    return DETECTORS[name if name in DETECTORS else best_detector()]()

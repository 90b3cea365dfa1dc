"""A face network as data: its file, the file's hash, its input and its calibration.

SFace and a user's network are two values of `Model`. The file that `fewface calibrate` writes is
the user's network, taking RGB bytes as SFace's graph does, with the rest in its metadata.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewface.core.errors import UsageError
from fewface.encoders.crowding import Crowding, Humanity
from fewface.encoders.nuisance import Nuisance
from fewface.encoders.priors import Prior
from fewface.runtime.network import AS_GIVEN, Network
from fewface.runtime.own_weights import OwnWeights
from fewface.runtime.weights import SFACE

SFACE_CALIBRATION = Path(__file__).with_name("sface.json")
SFACE_NETWORK = Network("sface", SFACE, device_graph="sface_float")
METADATA_KEY = "fewface.model"
MAX_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Calibration:
    """What turns a network's outputs into decisions: statistics, and nobody's vector."""

    nuisance: Nuisance
    crowding: Crowding
    humanity: Humanity
    prior: Prior
    rough_prior: Prior
    """For faces that were placed only by a box."""

    def to_dict(self) -> dict[str, Any]:
        """Four significant digits lose nothing that a decision could show."""
        shortened = np.vectorize(lambda number: float(f"{number:.4g}"), otypes=[float])
        parts: dict[str, dict[str, Any]] = {
            "nuisance": {name: getattr(self.nuisance, name) for name in Nuisance.__match_args__},
            "crowding": self.crowding._asdict(),
            "humanity": self.humanity._asdict(),
            "prior": self.prior._asdict(),
            "rough_prior": self.rough_prior._asdict(),
        }
        return {
            part: {name: shortened(value).tolist() for name, value in numbers.items()}
            for part, numbers in parts.items()
        }

    @classmethod
    def from_dict(cls, parts: dict[str, Any]) -> "Calibration":
        def arrays(part: str) -> dict[str, Any]:
            return {name: np.array(value, np.float32) for name, value in parts[part].items()}

        priors = Prior(**parts["prior"]), Prior(**parts["rough_prior"])
        kinds = Crowding(**arrays("crowding")), Humanity(**arrays("humanity"))
        return cls(Nuisance(**arrays("nuisance")), *kinds, *priors)

    def check(self) -> None:
        """Try every part, so that a malformed one is refused before any face depends on it."""
        raw = np.ones((1, self.nuisance.length), np.float32)
        row = self.nuisance.whiten(raw)
        results = [self.nuisance.quality(raw), self.crowding.of(row), self.humanity.of(row)]
        for prior in (self.prior, self.rough_prior):
            results += [prior.poorness(prior.level(0.01, 1, 2)), np.array(prior[1:], float)]
        if not all(np.isfinite(each).all() for each in results):
            raise ValueError("its calibration is not finite")


@dataclass(frozen=True)
class Model:
    """Two models are equal if their files are."""

    name: str = field(compare=False)
    network: Network
    size: tuple[int, int] = field(compare=False)
    """The width and height of its input."""
    calibration: Calibration = field(compare=False, repr=False)

    @property
    def sha256(self) -> str:
        return self.network.weights.sha256

    def to_dict(self) -> dict[str, Any]:
        """All but the weights, so that a gallery opens and can be changed without them."""
        return {"file": self.name, "sha256": self.sha256} | described(self.size, self.calibration)

    @classmethod
    def from_dict(cls, fields: dict[str, Any], beside: Path | None = None) -> "Model":
        weights = OwnWeights(fields["file"], fields["sha256"], beside)
        width, height = map(int, fields["size"])
        if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE:
            raise ValueError("its network's input has no usable size")
        (calibration := Calibration.from_dict(fields["calibration"])).check()
        return cls(weights.file, Network(AS_GIVEN, weights, AS_GIVEN), (width, height), calibration)


def described(size: tuple[int, int], calibration: Calibration) -> dict[str, Any]:
    return {"size": size, "calibration": calibration.to_dict()}


@cache
def sface() -> Model:
    calibration = Calibration.from_dict(json.loads(SFACE_CALIBRATION.read_bytes()))
    return Model("sface", SFACE_NETWORK, (112, 112), calibration)


def open_model(path: Path) -> Model:
    """Read a file that `fewface calibrate` wrote."""
    if not path.is_file():
        raise UsageError(f"There is no file {path}; give one that `fewface calibrate` wrote.")
    return replace(_opened(weights := OwnWeights.at(path)), name=weights.file)


def model_with_hash(sha256: str) -> Model:
    """SFace, or a model that the user has opened before."""
    if sha256 == SFACE.sha256:
        return sface()
    with suppress(ValueError):
        if path := OwnWeights("MODEL.onnx", sha256).find():
            return open_model(path)
    raise UsageError(f"These vectors come from the network {sha256}; give its file as `features`.")


@cache
def _opened(weights: OwnWeights) -> Model:
    import onnx
    from google.protobuf.message import DecodeError

    path = weights.fetch()
    try:
        metadata = onnx.load_from_string(path.read_bytes()).metadata_props
        fields = json.loads({each.key: each.value for each in metadata}[METADATA_KEY])
        return Model.from_dict(fields | {"file": weights.file, "sha256": weights.sha256})
    except (DecodeError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UsageError(
            f"{path} is no calibrated face network; make one with "
            f"`fewface calibrate {path} DATA -o MODEL.onnx`."
        ) from error

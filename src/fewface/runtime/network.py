"""onnxruntime sessions for the networks, with any rewriting cached on disk."""

import hashlib
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewface.core.errors import UsageError, WeightsError
from fewface.core.files import cache_folder, replacing
from fewface.runtime.own_weights import OwnWeights
from fewface.runtime.weights import Weights, available

CPU = "CPUExecutionProvider"
AS_GIVEN = "as_given"
_DIGEST_BYTES = 32
_loading = threading.Lock()
_provider = CPU
_received: dict[tuple[str, str], bytes] = {}
_sessions: dict[tuple[str, str, str], Any] = {}


@dataclass(frozen=True)
class Network:
    """A graph from `graphs.py`, loaded at first use. One call runs on one thread."""

    graph: str
    weights: Weights | OwnWeights
    device_graph: str | None = None
    """The graph for another provider than the CPU. Without one, it stays on the CPU."""

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """Run the graph on one image."""
        return self.run(image[None])

    def run(self, images: np.ndarray) -> list[np.ndarray]:
        """Run the graph on a stack of images."""
        if (key := (*self._key, _provider)) not in _sessions:
            with _loading:
                if key not in _sessions:
                    _sessions[key] = self._open()
        return _sessions[key].run(None, {"image": images})

    @property
    def suits_workers(self) -> bool:
        """Whether each core may have a copy. A user's network may be huge, and a device shared."""
        return _provider == CPU and isinstance(self.weights, Weights)

    @property
    def _key(self) -> tuple[str, str]:
        return (_provider != CPU and self.device_graph) or self.graph, self.weights.sha256

    def _open(self) -> Any:
        graph = self._rewritten()
        try:
            return open_session(graph, _provider if self.device_graph else CPU)
        # onnxruntime's errors have no narrower base.
        except Exception as error:
            raise WeightsError(f"onnxruntime cannot run {self.weights.file}: {error}") from error

    def _rewritten(self) -> bytes:
        if self._key in _received:
            return _received[self._key]
        name, source = self._key[0], self.weights.fetch()
        if name == AS_GIVEN:
            return source.read_bytes()
        rewriter = Path(__file__).with_name("graphs.py").read_bytes()
        version = hashlib.sha256(rewriter + self.weights.sha256.encode()).hexdigest()[:16]
        path = cache_folder() / f"{name}-{version}.graph"
        with suppress(OSError):
            cached = path.read_bytes()
            if hashlib.sha256(graph := cached[_DIGEST_BYTES:]).digest() == cached[:_DIGEST_BYTES]:
                return graph
        from fewface.runtime import graphs

        graph = graphs.REWRITES[name](source).SerializeToString()
        # A cache that cannot be written only costs time.
        with suppress(OSError), replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(graph).digest() + graph)
        return graph


def is_available(networks: Iterable[Network]) -> bool:
    """Whether their weights are present or can be downloaded."""
    files = {network.weights for network in networks}
    return all(available(f) if isinstance(f, Weights) else f.find() for f in files)


def use_device(device: str) -> None:
    """From now on, run the face network on this onnxruntime provider, such as "cuda" or "cpu"."""
    global _provider
    if device == "cpu":
        _provider = CPU
        return
    import onnxruntime

    def short(name: str) -> str:
        return name.lower().removesuffix("executionprovider")

    providers = {short(name): name for name in onnxruntime.get_available_providers()}
    if short(device) not in providers:
        raise UsageError(
            f"This onnxruntime has no device “{device}”; choose from {', '.join(providers)}, "
            "or install a build that has it, such as onnxruntime-gpu."
        )
    _provider = providers[short(device)]


def provider() -> str:
    return _provider


class Package(NamedTuple):
    """What another process needs to `receive`, to run networks without their weights."""

    graphs: dict[tuple[str, str], bytes]
    device: str


def pack(networks: Iterable[Network]) -> Package:
    return Package({network._key: network._rewritten() for network in networks}, _provider)


def receive(package: Package) -> None:
    _received.update(package.graphs)
    use_device(package.device)


def open_session(graph: bytes, provider: str = CPU) -> Any:
    import onnxruntime

    # Intel Macs have no later release.
    if onnxruntime.__version__.startswith("1.23."):
        from fewface.runtime import graphs

        graph = graphs.with_float_maximum(graph)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Threads scale when each takes a picture, and not when they share one face.
    options.intra_op_num_threads = 1
    # A plan would be kept for every new picture size.
    options.enable_mem_pattern = False
    if b"QuantizeLinear" not in graph:
        # Weights that are only stored in 8 bits would otherwise be unpacked for every face.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=[provider], enable_fallback=0)
    if provider not in session.get_providers():
        raise RuntimeError(f"{provider} did not start; check its drivers, or use --device cpu.")
    return session

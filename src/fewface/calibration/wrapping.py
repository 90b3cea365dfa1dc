"""A user's ONNX file, wrapped to take RGB bytes and give one embedding, as SFace's graph does."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper
from PIL import Image

from fewface.core.errors import UsageError
from fewface.encoders.base import network_input
from fewface.encoders.model import MAX_SIDE
from fewface.images.alignment import FACE_SIDE
from fewface.runtime import network
from fewface.runtime.graphs import Graph

Embed: TypeAlias = Callable[[Image.Image], np.ndarray]
"""From an aligned square to the network's raw output."""

EMBEDDING_LENGTHS = range(32, 4097)
# The mean and the deviation by which networks usually scale red, green and blue.
SCALINGS: dict[str, tuple[float | tuple[float, ...], ...]] = {
    "0 to 255": (0, 1),
    "-1 to 1": (127.5, 127.5),
    "0 to 1": (0, 255),
    "ImageNet's means and deviations": ((123.7, 116.3, 103.5), (58.4, 57.1, 57.4)),
    "0 to 255 less VGGFace's means": ((131.1, 103.9, 91.5), 1),
}
_CHANNELS = {"RGB": np.eye(3), "BGR": np.eye(3)[::-1], "grey": np.array([[0.3], [0.59], [0.11]])}


class Preprocessing(NamedTuple):
    channels: str
    scaling: str


class Wrapper:
    """Reads the input's size, layout and type from the file. The rest can only be tried."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._model = onnx.compose.add_prefix(onnx.load(path, "protobuf"), "network/")
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}; check the path.") from error
        except Exception as error:
            raise self._refusal("it is no valid ONNX file") from error
        graph = self._model.graph
        # Older files list their weights among the inputs, and some list names that nothing needs.
        needed = {name for node in graph.node for name in node.input}
        needed -= {name for node in graph.node for name in node.output}
        needed -= {each.name for each in graph.initializer}
        inputs = [each for each in graph.input if each.name in needed]
        shape = [d.dim_value for each in inputs for d in each.type.tensor_type.shape.dim]
        if len(inputs) != 1 or len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
            raise self._refusal("it does not take one picture of one or three channels")
        self._input, self.channels_last = inputs[0], shape[1] not in {1, 3}
        channels, height, width = np.roll(shape[1:], self.channels_last).tolist()
        self.size = width or FACE_SIDE, height or FACE_SIDE
        if max(self.size) > MAX_SIDE:
            raise self._refusal(f"its input is over {MAX_SIDE} px")
        takes_bytes = self._input.type.tensor_type.elem_type == TensorProto.UINT8
        self.choices = [
            Preprocessing(order, scaling)
            for scaling in list(SCALINGS)[: 1 if takes_bytes else None]
            for order in (("RGB", "BGR") if channels == 3 else ("grey",))
        ]
        self._outputs = [each.name for each in graph.output]
        self._outputs = [self._embedding_output()]

    def wrapped(self, preprocessing: Preprocessing) -> onnx.ModelProto:
        mean, deviation = (np.broadcast_to(each, 3) for each in SCALINGS[preprocessing.scaling])
        mixing, added = _CHANNELS[preprocessing.channels], Graph()
        levels = added.add("Cast", "image", to=TensorProto.FLOAT)
        levels = added.add("MatMul", levels, (mixing / deviation[:, None]).astype(np.float32))
        levels = added.add("Sub", levels, (mean / deviation @ mixing).astype(np.float32))
        if not self.channels_last:
            levels = added.add("Transpose", levels, perm=[0, 3, 1, 2])
        kind, own = self._input.type.tensor_type.elem_type, self._model.graph
        added.nodes += [helper.make_node("Cast", [levels], [self._input.name], to=kind), *own.node]
        added.constants += own.initializer
        outputs = [added.add("Cast", name, to=TensorProto.FLOAT) for name in self._outputs]
        return helper.make_model(
            added.model(outputs, (1, *self.size[::-1])).graph,
            opset_imports=self._model.opset_import,
            functions=self._model.functions,
            # Earlier versions list the weights as inputs, which keeps them from being optimised.
            ir_version=max(self._model.ir_version, 4),
        )

    def embedder(self, preprocessing: Preprocessing) -> Embed:
        run = self._runner(preprocessing)
        return lambda square: run(square)[0].ravel()

    def _runner(self, preprocessing: Preprocessing) -> Callable[[Image.Image], list[np.ndarray]]:
        graph = self.wrapped(preprocessing).SerializeToString()
        session = network.open_session(graph, network.provider())
        return lambda square: session.run(None, {"image": network_input(square, self.size)[None]})

    def _embedding_output(self) -> str:
        try:
            outputs = self._runner(self.choices[0])(Image.new("RGB", self.size, "grey"))
        # onnxruntime's errors have no narrower base.
        except Exception as error:
            raise self._refusal(f"onnxruntime cannot run it ({error})") from error
        for name, output in zip(self._outputs, outputs, strict=True):
            if output.size == max(output.shape, default=0) and output.size in EMBEDDING_LENGTHS:
                return name
        least, most = EMBEDDING_LENGTHS[0], EMBEDDING_LENGTHS[-1]
        raise self._refusal(f"none of its outputs is one row of {least} to {most:,} numbers")

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(
            f"Cannot calibrate {self.path}: {cause}; give a network that embeds one aligned face."
        )

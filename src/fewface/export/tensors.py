"""Building an ONNX graph of standard operators by ordinary arithmetic."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fewface.runtime.graphs import ONE, ZERO, Graph

# Old enough for the runtimes of most boards.
OPSET, IR_VERSION = 17, 8
# Storing a smaller matrix as bytes would cost accuracy and save next to nothing.
LARGE_MATRIX = 50_000

Operand: TypeAlias = "Tensor | np.ndarray | float"


class PortableGraph(Graph):
    """A graph that onnxruntime and OpenCV both run. `int8` trades some reach for speed and size."""

    def __init__(self, int8: bool) -> None:
        super().__init__()
        self.int8 = int8
        self._known: dict[tuple[object, ...], str] = {}

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        if operator == "QLinearConv":
            # The standard operator, in place of onnxruntime's channels-last one.
            del attributes["domain"], attributes["channels_last"]
            attributes["kernel_shape"] = inputs[3].shape[2:]
        return super().add(operator, *inputs, **attributes)

    def constant(self, value: np.ndarray | np.generic) -> str:
        """A network that runs on a face and on its mirror image is stored once."""
        key = value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        if key not in self._known:
            self._known[key] = super().constant(value)
        return self._known[key]

    def prelu(self, maps: str, slope: np.ndarray) -> str:
        if self.int8:
            return super().prelu(maps, slope)
        # The same numbers, for OpenCV 4, which has no maximum of bytes.
        real = self.add("DequantizeLinear", maps, ONE, ZERO)
        sloped = self.add("PRelu", real, slope.astype(np.float32).reshape(-1, 1, 1))
        return self.add("QuantizeLinear", sloped, ONE, ZERO)

    def finish(
        self, face: tuple[int, ...], outputs: Mapping[str, "Tensor"], labels: int
    ) -> onnx.ModelProto:
        """`scores` has a number for each label, and any other output is one number."""
        results = []
        for name, tensor in outputs.items():
            shape = [1, labels if name == "scores" else 1]
            inputs = [tensor.name, self.constant(np.array(shape))]
            self.nodes.append(helper.make_node("Reshape", inputs, [name]))
            results.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        given = helper.make_tensor_value_info("face", TensorProto.FLOAT, face)
        graph = helper.make_graph(self.nodes, "fewface", [given], results, self.constants)
        versions = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=versions, ir_version=IR_VERSION)


@dataclass(frozen=True)
class Tensor:
    """A float32 value in a graph. Arithmetic on it adds operators to the graph."""

    graph: PortableGraph
    name: str

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> "Tensor":
        inputs = (
            each.name if isinstance(each, Tensor) else np.atleast_1d(np.asarray(each, np.float32))
            for each in operands
        )
        return Tensor(self.graph, self.graph.add(operator, self.name, *inputs, **attributes))

    def __add__(self, other: Operand) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> "Tensor":
        return self.apply("Div", other)

    def __neg__(self) -> "Tensor":
        return self * -1

    def __matmul__(self, other: Operand) -> "Tensor":
        return self.apply("MatMul", other)

    def project(self, rows: np.ndarray) -> "Tensor":
        """The inner product of this row with each of `rows`."""
        if not self.graph.int8 or rows.size < LARGE_MATRIX:
            return self @ rows.T
        steps = np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127
        stored = np.rint(rows.T / steps).astype(np.int8)
        real = self.graph.add("DequantizeLinear", stored, ONE, np.int8(0))
        return self @ Tensor(self.graph, real) * steps[None]

    def sandwich(self, down: np.ndarray, across: np.ndarray) -> "Tensor":
        """down · self · acrossᵀ on the last two of three axes: any separable filter."""
        return ((self @ across.T).transpose(0, 2, 1) @ down.T).transpose(0, 2, 1)

    def through(self, network: onnx.GraphProto, output: str) -> "Tensor":
        """Copy in as much of another graph as gives `output`, with this as its one input."""
        constants = {each.name: numpy_helper.to_array(each) for each in network.initializer}
        makers = {node.output[0]: node for node in network.node}

        @cache
        def copied(name: str) -> str | np.ndarray:
            if name not in makers:
                return constants.get(name, self.name)
            node = makers[name]
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            return self.graph.add(node.op_type, *map(copied, node.input), **attributes)

        return Tensor(self.graph, str(copied(output)))

    def reshape(self, *shape: int) -> "Tensor":
        return self._indexed("Reshape", np.array(shape))

    def transpose(self, *axes: int) -> "Tensor":
        return self.apply("Transpose", perm=axes)

    def crop(self, axis: int, start: int, stop: int) -> "Tensor":
        return self._indexed("Slice", *np.array([[start], [stop], [axis]]))

    def by_class(self, sizes: np.ndarray, padding: float) -> "Tensor":
        """From one row that is sorted by class, a padded row for each class.

        Gather would do this at once, but OpenCV 4.10's gives wrong numbers in silence.
        """
        start, width, parts = 0, max(sizes.max(), 1), []
        for size, run in groupby(sizes.tolist()):
            count = len(list(run))
            own = self.crop(1, start, start + count * size).reshape(count, size) if size else None
            rows = (
                own @ np.eye(size, width) if own else self.crop(1, 0, 1) * np.zeros((count, width))
            )
            parts.append(rows + padding * (np.arange(width)[None] >= size))
            start += count * size
        return concatenate(parts, axis=0)

    def sum(self, axis: int = 1) -> "Tensor":
        return self._indexed("ReduceSum", np.array([axis]))

    def mean(self, *axes: int) -> "Tensor":
        return self.apply("ReduceMean", axes=axes or [1])

    def min(self) -> "Tensor":
        return self.apply("ReduceMin", axes=[1])

    def max(self) -> "Tensor":
        return self.apply("ReduceMax", axes=[1])

    def at_least(self, floor: float) -> "Tensor":
        return self.apply("Max", floor)

    def above(self, other: Operand) -> "Tensor":
        """1 where this is greater, and 0 elsewhere."""
        return self.apply("Greater", other).apply("Cast", to=TensorProto.FLOAT)

    def length(self) -> "Tensor":
        return (self * self).sum().apply("Sqrt")

    def unit(self) -> "Tensor":
        return self / self.length().at_least(1e-12)

    def _indexed(self, operator: str, *integers: np.ndarray, **attributes: Any) -> "Tensor":
        inputs = (each.astype(np.int64) for each in integers)
        return Tensor(self.graph, self.graph.add(operator, self.name, *inputs, **attributes))


def concatenate(tensors: list[Tensor], axis: int = 1) -> Tensor:
    return tensors[0].apply("Concat", *tensors[1:], axis=axis)

"""Rewrites of the published ONNX files into the graphs that fewface runs.

Each takes `image`, RGB bytes of shape (count, height, width, 3).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Bytes span this many standard deviations either side of a channel's mean, both of which the
# batch normalisations record. Fewer clip too often and more round too coarsely.
RANGE = 8
ZERO = np.uint8(128)
ONE = np.float32(1)
INNER_LAYERS = (11, 15, 19, 23)


def yunet(path: Path, traces: bool = False) -> onnx.ModelProto:
    """YuNet for any number of pictures, whose height and width are multiples of 32.

    It gives each cell's score, and its 14 numbers for the box and the landmarks. With `traces`
    it also gives those of the finest cells as they are without the coarser layers' view of their
    surroundings, which drowns the trace of a tiny face that stands alone.
    """
    model = onnx.load(path).graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.initializer}
    makers = {node.output[0]: node for node in model.node}
    graph = Graph()
    # The first convolution takes each row's R, G, B, R, G, B… as one wide channel, which saves
    # sorting them into planes. Its kernel was made for BGR.
    first = makers.pop(model.node[0].output[0])
    kernel = values[first.input[1]][:, ::-1].transpose(0, 2, 3, 1).reshape(-1, 1, 3, 9)
    rows = graph.add(
        "Unsqueeze", graph.add("Reshape", "image", np.array([0, 0, -1])), np.array([1])
    )
    given = graph.add("Cast", rows, to=TensorProto.FLOAT), kernel, values[first.input[2]]
    start = graph.add("Conv", *given, strides=[2, 6], pads=[1, 3, 1, 3])

    # The last sum adds the coarser layers' maps to the finest.
    *_, last_sum = (node for node in model.node if node.op_type == "Add")

    @cache
    def copied(name: str, in_context: bool) -> str | np.ndarray:
        if name not in makers:
            return values.get(name, start)
        node = makers[name]
        if node == last_sum and not in_context:
            return copied(node.input[0], True)
        inputs = (copied(each, in_context) for each in node.input)
        return graph.add(node.op_type, *inputs, **_attributes(node))

    def convolution_before(name: str) -> onnx.NodeProto:
        node = makers[name]
        return node if node.op_type == "Conv" else convolution_before(node.input[0])

    def joined(nodes: list[onnx.NodeProto]) -> list[np.ndarray]:
        return [np.concatenate([values[node.input[at]] for node in nodes]) for at in (1, 2)]

    def grid(stride: int, in_context: bool = True) -> str:
        # Each stride has four narrow heads of two convolutions. Joined, they cost what one does.
        seconds = [convolution_before(f"{head}_{stride}") for head in ("cls", "obj", "bbox", "kps")]
        firsts = [makers[node.input[0]] for node in seconds]
        maps = graph.add("Conv", copied(firsts[0].input[0], in_context), *joined(firsts))
        maps = graph.add("Conv", maps, *joined(seconds), group=16, pads=[1] * 4)
        maps = graph.add("Transpose", maps, perm=[0, 2, 3, 1])
        return graph.add("Reshape", maps, np.array([0, -1, 16]))

    def scores_and_geometry(cells: str) -> list[str]:
        chances = [
            graph.add("Sigmoid", graph.add("Gather", cells, np.int64(at), axis=2)) for at in (0, 1)
        ]
        scores = graph.add("Sqrt", graph.add("Mul", *chances))
        return [scores, graph.add("Slice", cells, *np.array([[2], [16], [2]]))]

    outputs = scores_and_geometry(graph.add("Concat", *map(grid, (8, 16, 32)), axis=1))
    if traces:
        outputs += scores_and_geometry(grid(8, in_context=False))
    return graph.model(outputs, ("count", "height", "width"))


def sface(path: Path) -> onnx.ModelProto:
    """SFace in 8-bit arithmetic, up to its embedding."""
    layers, weights, bias = read_sface(path)
    graph = Graph()
    *_, (maps, scales) = quantised_layers(graph, layers)
    weights = (weights * scales[:, None]).transpose(2, 1, 0).reshape(-1, len(bias))
    steps = _weight_steps(weights.T, paired=True)
    rounded = np.rint(weights / steps).astype(np.int8)
    sums = graph.add("MatMulInteger", graph.add("Flatten", maps), rounded, ZERO, np.int8(0))
    scaled = graph.add("Mul", graph.add("Cast", sums, to=1), steps.astype(np.float32))
    return graph.model([graph.add("Add", scaled, bias.astype(np.float32))])


def sface_maps(path: Path) -> onnx.ModelProto:
    """SFace in 8-bit arithmetic, giving the feature maps after its INNER_LAYERS."""
    graph = Graph()
    layers = quantised_layers(graph, read_sface(path)[0][: max(INNER_LAYERS)])
    outputs = [
        graph.add("Mul", graph.add("DequantizeLinear", maps, ONE, ZERO), scales.astype(np.float32))
        for number, (maps, scales) in enumerate(layers, 1)
        if number in INNER_LAYERS
    ]
    return graph.model(outputs)


def sface_float(path: Path) -> onnx.ModelProto:
    """SFace in floats and standard operators, which any provider runs."""
    layers, weights, bias = read_sface(path)
    graph = Graph()
    maps = graph.add("Transpose", graph.add("Cast", "image", to=1), perm=[0, 3, 1, 2])
    maps = graph.add("Div", graph.add("Sub", maps, np.float32(127.5)), np.float32(128))
    for layer in layers:
        given = (each.astype(np.float32) for each in (layer.kernel, layer.bias))
        maps = graph.add("Conv", maps, *given, **layer.attributes)
        maps = graph.add("PRelu", maps, layer.slope.astype(np.float32).reshape(-1, 1, 1))
    given = (each.astype(np.float32) for each in (weights.reshape(len(bias), -1), bias))
    return graph.model([graph.add("Gemm", graph.add("Flatten", maps), *given, transB=1)])


REWRITES: dict[str, Callable[[Path], onnx.ModelProto]] = {
    "yunet": yunet,
    "yunet_traces": partial(yunet, traces=True),
    "sface": sface,
    "sface_float": sface_float,
    "sface_maps": sface_maps,
}


def with_float_maximum(graph: bytes) -> bytes:
    """The same results, more slowly, for a runtime that has no Max for bytes."""
    model = onnx.load_from_string(graph)
    types = {output: node.op_type for node in model.graph.node for output in node.output}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Max" and types.get(node.input[0]) == "QLinearConv":
            first, second, result = (f"{name}_float" for name in (*node.input, *node.output))
            nodes += [
                helper.make_node("Cast", node.input[:1], [first], to=TensorProto.FLOAT),
                helper.make_node("Cast", node.input[1:], [second], to=TensorProto.FLOAT),
                helper.make_node("Max", [first, second], [result]),
                helper.make_node("Cast", [result], node.output, to=TensorProto.UINT8),
            ]
        else:
            nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model.SerializeToString()


@dataclass
class Layer:
    """A convolution with its batch normalisation folded in, and the PRelu after it."""

    attributes: dict[str, Any]
    kernel: np.ndarray
    bias: np.ndarray
    reach: np.ndarray
    """How far from zero each channel goes before the PRelu."""
    slope: np.ndarray


def read_sface(path: Path) -> tuple[list[Layer], np.ndarray, np.ndarray]:
    """The layers, then the weights (output, channel, position) and bias of the final product."""
    graph = onnx.load(path).graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    steps: dict[str, list[Any]] = {"Conv": [], "BatchNormalization": [], "PRelu": [], "Gemm": []}
    for node in graph.node:
        given = [values[name] for name in node.input if name in values]
        attributes = _attributes(node)
        if node.op_type == "DequantizeLinear":
            block = np.arange(given[0].shape[-1]) // attributes["block_size"]
            scale, zero = given[1][..., block], given[2][..., block]
            values[node.output[0]] = (given[0].astype(np.float32) - zero) * scale
        elif node.op_type == "Reshape":
            values[node.output[0]] = given[0].reshape(given[1])
        elif node.op_type == "BatchNormalization":
            gamma, beta, mean, variance = (value.astype(np.float64) for value in given)
            gain = gamma / np.sqrt(variance + attributes["epsilon"])
            reach = np.abs(beta) + RANGE * np.abs(gain) * np.sqrt(variance)
            steps[node.op_type].append((gain, beta - mean * gain, reach))
        elif node.op_type in steps:
            steps[node.op_type].append((attributes, *given))

    *inner, (gain_in, shift_in, _), (gain_out, shift_out, _) = steps["BatchNormalization"]
    layers = [
        Layer(attributes, kernel * gain[:, None, None, None], shift, reach, slope.ravel())
        for (attributes, kernel), (gain, shift, reach), (_, slope) in zip(
            steps["Conv"], inner, steps["PRelu"], strict=True
        )
    ]
    [(_, weights, bias)] = steps["Gemm"]
    weights = weights.reshape(len(bias), len(gain_in), -1)
    bias = (weights.sum(axis=2) @ shift_in + bias) * gain_out + shift_out
    return layers, weights * gain_in[:, None] * gain_out[:, None, None], bias


def quantised_layers(
    graph: "Graph", layers: list[Layer], image: str = "image"
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each layer's bytes, and the value of one step of them in each channel.

    A channel with a slope a > 1 is negated first: prelu(x, a) = −a · prelu(−x, 1/a).
    """
    maps, scales = image, np.full(3, 1 / 128)
    for layer in layers:
        steep = layer.slope > 1
        steps = np.where(steep, -1, 1) * layer.reach / 127
        depthwise = layer.attributes["group"] > 1
        kernel = layer.kernel * (
            scales[:, None, None, None] if depthwise else scales[:, None, None]
        )
        # The network centres pixels on 127.5, half a step below ZERO.
        bias = layer.bias + (kernel.sum(axis=(1, 2, 3)) / 2 if maps == image else 0)
        maps = graph.convolve(
            maps, kernel / steps[:, None, None, None], bias / steps, **layer.attributes
        )
        maps = graph.prelu(maps, np.where(steep, 1 / layer.slope, layer.slope))
        scales = steps * np.where(steep, layer.slope, 1)
        yield maps, scales


def _weight_steps(rows: np.ndarray, *, paired: bool) -> np.ndarray:
    """For each row of weights, the finest step at which they fit a byte.

    In a matrix product, x86 processors without VNNI add each two neighbouring terms in 16 bits,
    and saturate. No pixel can make that happen if the sum of their weights fits a byte too.
    """
    if paired:
        rows = np.hstack([rows, rows[:, :-1:2] + rows[:, 1::2]])
    return np.maximum(np.abs(rows).max(axis=1) / 127, 1e-6)


class Graph:
    """An ONNX graph that is built node by node. Values are known by their names."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, maps: str, kernel: np.ndarray, bias: np.ndarray, **attributes: Any) -> str:
        """A channels-last convolution from bytes to bytes, with one weight step per channel."""
        rows = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
        steps = _weight_steps(rows, paired=attributes["group"] == 1)
        return self.add(
            "QLinearConv",
            *(maps, ONE, ZERO),
            np.rint(kernel / steps[:, None, None, None]).astype(np.int8),
            *(steps.astype(np.float32), np.zeros(len(steps), np.int8)),
            *(ONE, ZERO),
            np.rint(bias / steps).astype(np.int32),
            domain="com.microsoft",
            channels_last=1,
            **attributes,
        )

    def prelu(self, maps: str, slope: np.ndarray) -> str:
        """onnxruntime has no 8-bit PRelu, so this is max(x, a·x), which holds for a ≤ 1."""
        sloped = self.convolve(maps, slope.reshape(-1, 1, 1, 1), 0 * slope, group=len(slope))
        return self.add("Max", maps, sloped)

    def model(
        self, outputs: list[str], shape: tuple[int | str, ...] = (1, 112, 112)
    ) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, [*shape, 3])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "fewface", [image], results, self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}

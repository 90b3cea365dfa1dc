"""The encoders as graphs, each from a face to a row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from PIL import Image

from fewface.core.errors import UsageError
from fewface.encoders import Encoder
from fewface.encoders.base import HEAD
from fewface.encoders.embedder import Embedder
from fewface.encoders.expression import (
    BROW_TO_CHIN,
    ExpressionBuiltin,
    ExpressionGradient,
    ExpressionSFace,
    signs,
)
from fewface.encoders.expression_network import MODEL_FILE
from fewface.encoders.gradient import Gradient
from fewface.encoders.gradient_maps import DIRECTIONS, IDENTITY_BLOCKS, Block
from fewface.encoders.joined import Joined
from fewface.encoders.model import sface
from fewface.encoders.pixels import Pixels
from fewface.export.tensors import Tensor, concatenate
from fewface.images.alignment import MARGIN
from fewface.images.filters import blur_matrix
from fewface.runtime import graphs
from fewface.runtime.weights import SFACE

# The shares of red, green and blue in Pillow's grey.
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Plane:
    """Images of one size, as a tensor of three axes."""

    levels: Tensor
    width: int
    height: int
    channels: int = 1

    def grey(self, box: tuple[int, int, int, int], aligned: bool) -> "Plane":
        """`box` is in an aligned crop, of which an export is given all but the margin."""
        levels = self.levels if self.channels == 1 else (self.levels * LUMA[:, None, None]).sum(0)
        if not aligned:
            return Plane(levels, self.width, self.height)
        left, top, right, bottom = (edge - MARGIN for edge in box)
        return Plane(levels.crop(1, top, bottom).crop(2, left, right), right - left, bottom - top)

    def resized(self, size: tuple[int, int], how: Image.Resampling) -> "Plane":
        def matrix(old: int, new: int) -> np.ndarray:
            return np.asarray(Image.fromarray(np.eye(old, dtype="f4")).resize((old, new), how))

        if size == (self.width, self.height):
            return self
        down, across = matrix(self.height, size[1]), matrix(self.width, size[0])
        return Plane(self.levels.sandwich(down, across), *size)

    def mirrored(self) -> "Plane":
        return replace(self, levels=self.levels @ np.eye(self.width)[::-1])

    def blur(self, levels: Tensor, sigma: float, step: int = 1) -> Tensor:
        """Blur other images of this size."""
        return levels.sandwich(
            *(blur_matrix(side, sigma, step) for side in (self.height, self.width))
        )


def encode(encoder: Encoder, face: Plane) -> Tensor:
    if type(encoder) not in _ENCODINGS:
        raise UsageError(f"The features {encoder.name} cannot be exported; use sface or pixels.")
    return _ENCODINGS[type(encoder)](encoder, face)


def _pixels(encoder: Pixels, face: Plane) -> Tensor:
    if encoder.lighting == "equalise":
        raise UsageError(
            "lighting=equalise cannot be exported, since ONNX has no histogram; "
            "train with lighting=normalise or none."
        )
    head = face.grey(HEAD, encoder.aligned).resized(encoder.size, Image.Resampling.BILINEAR)
    levels = head.levels
    if encoder.lighting == "normalise":
        logs, scale = (levels + 2).apply("Log"), head.height / 112
        detail = head.blur(logs, max(scale, 0.5)) - head.blur(logs, max(4 * scale, 1))
        contrast = detail.apply("Abs").mean(1, 2) * 3 + 1e-3
        levels = (detail / contrast).apply("Tanh") * 127.5 + 127.5
    return levels.reshape(1, -1)


def _gradient(encoder: Gradient, face: Plane) -> Tensor:
    return _gradient_maps(face.grey(HEAD, encoder.aligned), IDENTITY_BLOCKS)


def _expression_gradient(encoder: ExpressionGradient, face: Plane) -> Tensor:
    part = face.grey(BROW_TO_CHIN, encoder.aligned)
    plain, mirrored = (_gradient_maps(view, encoder.blocks) for view in (part, part.mirrored()))
    return (plain + mirrored).unit()


def _gradient_maps(face: Plane, blocks: tuple[Block, ...]) -> Tensor:
    return concatenate([_block(face, block) * block.weight for block in blocks]).unit()


def _block(face: Plane, block: Block) -> Tensor:
    plane = face.resized(block.size, Image.Resampling.BOX)
    image, evened = plane.levels, block.lighting in {"columns", "local"}
    if block.lighting == "levelled":
        image = image / (image.mean(1) + 4)
    elif evened:
        image = (image + 2).apply("Log")
        image = image - (image.mean(1) if block.lighting == "columns" else plane.blur(image, 3))
    smooth, rows, columns = plane.blur(image, 0.7), np.eye(plane.height), np.eye(plane.width)
    down = smooth.sandwich(np.asarray(np.gradient(rows, axis=0)), columns)
    across = smooth @ np.asarray(np.gradient(columns, axis=1))
    magnitude = (across * across + down * down).apply("Sqrt")
    cosine, sine = DIRECTIONS.T[:, :, None, None]
    agreement = ((across * cosine + down * sine) / magnitude.at_least(1e-12)).apply("Relu")
    if evened:
        magnitude = magnitude / (plane.blur(magnitude, 4) + 1e-3)
    maps = plane.blur(agreement * agreement * agreement * magnitude, block.blur, block.step)
    return maps.apply("Sqrt").reshape(1, -1).unit()


def embedding(encoder: Embedder, face: Plane) -> Tensor:
    """Before it is scaled to unit length."""
    if encoder.model != sface():
        raise UsageError(
            f"{encoder.name} cannot be exported, since not every runtime may run your own network; "
            "export a copy that is trained with `--features sface`."
        )
    layers, weights, bias = graphs.read_sface(SFACE.fetch())
    *_, (maps, scales) = _sface_layers(face, layers)
    rows = (weights * scales[:, None]).reshape(len(bias), -1)
    return _real(face, maps).reshape(1, -1).project(rows) + bias[None]


def _sface_layers(face: Plane, layers: list[graphs.Layer]) -> Iterator[tuple[str, np.ndarray]]:
    """The 8-bit arithmetic that gave the gallery its vectors, so that the answers agree."""
    graph = face.levels.graph
    centred = face.levels.reshape(1, 3, face.height, face.width) - float(graphs.ZERO)
    image = graph.add("QuantizeLinear", centred.name, graphs.ONE, graphs.ZERO)
    return graphs.quantised_layers(graph, layers, image)


def _real(face: Plane, maps: str) -> Tensor:
    graph = face.levels.graph
    return Tensor(graph, graph.add("DequantizeLinear", maps, graphs.ONE, graphs.ZERO))


def _expression_sface(encoder: ExpressionSFace, face: Plane) -> Tensor:
    layers = graphs.read_sface(SFACE.fetch())[0][: max(graphs.INNER_LAYERS)]
    both = (list(_sface_layers(view, layers)) for view in (face, face.mirrored()))
    pooled, side, length = [], face.width, 0
    for number, (layer, (plain, scales), (mirrored, _)) in enumerate(
        zip(layers, *both, strict=True), 1
    ):
        side //= layer.attributes["strides"][0]
        if number in graphs.INNER_LAYERS:
            seventh, maps = (
                side // 7,
                (_real(face, plain) + _real(face, mirrored)) * scales[None, :, None, None],
            )
            part = maps.crop(2, 2 * seventh, side).crop(3, seventh, side - seventh)
            cells = part.apply("AveragePool", kernel_shape=[2, 2], strides=[2, 2])
            pooled.append(cells.transpose(0, 2, 3, 1).reshape(1, -1).unit())
            length += (5 * seventh // 2) ** 2 * len(scales)
    folded = (concatenate(pooled) * signs(length)[None]).reshape(-1, encoder.length).sum(0)
    return folded.unit()


def _expression_builtin(_: ExpressionBuiltin, face: Plane) -> Tensor:
    network = onnx.load(MODEL_FILE).graph
    return face.levels.reshape(1, 3, face.height, face.width).through(network, "features").unit()


def _joined(encoder: Joined, face: Plane) -> Tensor:
    parts = zip(encoder.parts, encoder.shares, strict=True)
    return concatenate([encode(part, face) * share**0.5 for part, share in parts])


_ENCODINGS: dict[type[Encoder], Callable[[Any, Plane], Tensor]] = {
    Pixels: _pixels,
    Gradient: _gradient,
    Embedder: lambda encoder, face: embedding(encoder, face).unit(),
    ExpressionGradient: _expression_gradient,
    ExpressionSFace: _expression_sface,
    ExpressionBuiltin: _expression_builtin,
    Joined: _joined,
}

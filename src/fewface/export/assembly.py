"""Putting an export together: its input, its outputs, its metadata and its file."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from fewface.core.errors import GalleryError, UsageError
from fewface.core.files import write_file
from fewface.encoders import expression_network
from fewface.encoders.embedder import Embedder
from fewface.export import decision, features
from fewface.export.tensors import PortableGraph, Tensor
from fewface.expressions import BUILTIN
from fewface.gallery import Gallery
from fewface.images.alignment import FACE_SIDE, TEMPLATE
from fewface.matching import ExpressionMatcher, IdentityMatcher, Matcher
from fewface.matching.judge import DEFAULT_RATE, check_rate

PRODUCER = "fewface"
# One ONNX file holds at most 2 GiB.
MAX_BYTES = 2**31 - 2**20


def export(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    int8: bool = False,
    false_match_rate: float | None = None,
    force: bool = False,
) -> None:
    """Write a gallery, or "builtin", as an ONNX file. `force` replaces an earlier export.

    Only an export of the method sface has a `false_match_rate`, which is 0.01 by default.

    >>> export("people.fewface", "people.onnx")
    """
    if false_match_rate is not None:
        check_rate(false_match_rate)
    _check_can_write(path := Path(output), force)
    if source == BUILTIN:
        model, facts = _builtin()
    else:
        model, facts = _gallery(Gallery(source).snapshot().matcher, int8, false_match_rate)
    if false_match_rate is not None and "false_match_rate" not in facts:
        raise UsageError(
            f"An export of {facts['method']} has no threshold and never says unknown, so it takes "
            "no false-match rate; leave that out, or use the method sface."
        )
    model.producer_name = PRODUCER
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in facts.items()}
    onnx.helper.set_model_props(model, texts)
    write_file(path, model.SerializeToString(), private=source != BUILTIN)


def _builtin() -> tuple[onnx.ModelProto, dict[str, Any]]:
    # Only what leads to the scores, since OpenCV 4.10 fails on the rest.
    whole = onnx.shape_inference.infer_shapes(onnx.load(expression_network.MODEL_FILE))
    model = onnx.utils.Extractor(whole).extract_model(["face"], ["scores"])
    facts = {"labels": expression_network.LABELS, "task": "expression", "method": BUILTIN}
    return model, facts | _input_facts(3, (FACE_SIDE, FACE_SIDE), aligned=True)


def _gallery(
    matcher: Matcher, int8: bool, rate: float | None
) -> tuple[onnx.ModelProto, dict[str, Any]]:
    recipe, labels, encoder = matcher.recipe, matcher.faces.labels, matcher.recipe.encoder
    channels = 3 if encoder.is_learned else 1
    size = (FACE_SIDE, FACE_SIDE) if encoder.aligned or encoder.is_learned else recipe.stored_size
    graph = PortableGraph(int8)
    face = features.Plane(
        Tensor(graph, "face").reshape(channels, size[1], size[0]), *size, channels
    )
    facts: dict[str, Any] = {"labels": labels, "task": recipe.task, "method": recipe.method}
    facts |= {"features": recipe.features} | _input_facts(channels, size, encoder.aligned)

    if matcher.classifier is not None:
        from fewface.export import estimators  # scikit-learn takes seconds to import

        scores = estimators.predict(matcher.classifier, features.encode(encoder, face))
        if isinstance(matcher, ExpressionMatcher):
            scores = (scores * (2 / max(matcher.spread, 1e-9))).apply("Softmax", axis=1)
        outputs = {"scores": scores}
    elif (
        isinstance(encoder, Embedder) and isinstance(matcher, IdentityMatcher) and matcher.templates
    ):
        embedding, calibration = features.embedding(encoder, face), encoder.model.calibration
        rate = rate or DEFAULT_RATE
        outputs = decision.decide(embedding, calibration, matcher.templates, matcher.rule(rate))
        facts["false_match_rate"] = rate
    else:
        raise GalleryError(
            "The gallery has no classifier to export; enrol two or more people or labels."
        )
    if sum(len(constant.raw_data) for constant in graph.constants) > MAX_BYTES:
        raise GalleryError("The model is over ONNX's limit of 2 GiB; use the method sface.")
    return graph.finish((1, channels, size[1], size[0]), outputs, len(labels)), facts


def _input_facts(channels: int, size: tuple[int, int], aligned: bool) -> dict[str, Any]:
    return {
        "colour": "RGB" if channels == 3 else "grey",
        "size": size,
        "range": (0, 255),
        "crop": "aligned" if aligned else "ready-made",
        "landmarks": np.round(TEMPLATE, 4).tolist() if aligned else None,
    }


def _check_can_write(path: Path, force: bool) -> None:
    if not path.exists():
        return
    with suppress(OSError, DecodeError):
        if path.is_file() and onnx.load_from_string(path.read_bytes()).producer_name == PRODUCER:
            if force:
                return
            raise UsageError(f"{path} already exists; replace it with --force.")
    raise UsageError(f"{path} exists and is not an export, so it is never replaced; rename it.")

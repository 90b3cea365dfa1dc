"""Our rewritten graphs against OpenCV's classes, on the same weights."""

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image
from skimage import data

from benchmarks.peers import opencv_pair
from fewface.detection.detections import CENTRE, LANDMARKS, SCORE, SIZE, merged
from fewface.detection.yunet.network import look
from fewface.encoders.base import SQUARE
from fewface.encoders.embedder import Embedder
from fewface.images.alignment import align
from fewface.runtime import graphs, network
from fewface.runtime.weights import SFACE, YUNET

pytestmark = pytest.mark.usefixtures("weights")


@pytest.fixture(scope="module")
def photos(orl):
    faces = [np.asarray(Image.open(orl / f"s{n}/1.pgm").convert("RGB")) for n in range(1, 13)]
    return [data.astronaut(), *faces]


def opencv_face(detector, rgb):
    detector.setInputSize(rgb.shape[1::-1])
    return detector.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1][0]


def test_a_pass_of_the_detector_equals_opencvs(photos):
    detector, _ = opencv_pair(0.7)
    for photo in photos:
        theirs, [ours] = opencv_face(detector, photo), merged(look(photo, 0.7))
        row = [*ours[CENTRE] - ours[SIZE] / 2, *ours[SIZE], *ours[LANDMARKS], ours[SCORE]]
        np.testing.assert_allclose(row, theirs, atol=0.01)


def test_alignment_and_embedding_agree_with_opencvs(photos):
    detector, recognizer = opencv_pair(0.7)
    cosines = []
    for photo in photos:
        face = opencv_face(detector, photo)
        their_crop = recognizer.alignCrop(cv2.cvtColor(photo, cv2.COLOR_RGB2BGR), face)
        crop = align(Image.fromarray(photo), face[4:14].reshape(5, 2))
        assert np.median(np.abs(np.asarray(crop.crop(SQUARE), int) - their_crop[..., ::-1])) <= 1
        theirs = recognizer.feature(their_crop)[0]
        cosines.append(Embedder(aligned=True).encode(crop).vector @ theirs / np.linalg.norm(theirs))
    assert min(cosines) > 0.98 and np.mean(cosines) > 0.99


def test_no_pixels_can_saturate_a_16_bit_sum_of_two_products():
    graph = graphs.sface(SFACE.fetch()).graph
    kernels = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer]
    products = [k for k in kernels if k.ndim == 4 and k.shape[1] > 1]
    assert len(products) == 14
    for kernel in products:
        rows = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1).astype(int)
        assert 255 * np.abs(rows[:, :-1:2] + rows[:, 1::2]).max() < 2**15


def test_a_graph_is_rewritten_once_and_again_if_its_cache_is_damaged(monkeypatch, tmp_path):
    rewrites, rewrite = [], graphs.yunet
    monkeypatch.setattr(network, "cache_folder", lambda: tmp_path)
    monkeypatch.setitem(graphs.REWRITES, "yunet", lambda at: rewrites.append(at) or rewrite(at))

    def run():
        monkeypatch.setattr(network, "_sessions", {})
        return network.Network("yunet", YUNET)(data.astronaut())[0]

    first = run()
    assert np.array_equal(run(), first) and len(rewrites) == 1
    [cached] = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:-9])
    assert np.array_equal(run(), first) and len(rewrites) == 2

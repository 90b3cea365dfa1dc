"""An export answers as fewface does, under onnxruntime and under OpenCV."""

import json
import stat

import cv2
import numpy as np
import onnx
import onnxruntime
import opencv_video
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.encoders import FEATURES
from fewface.encoders.base import SQUARE
from fewface.encoders.joined import Joined
from fewface.export import export, features
from fewface.images.reading import read_picture
from fewface.runtime.weights import YUNET
from tests.video.clips import scene, write

CLASSICAL = ["eigenfaces", "pca-svm", "fisherfaces", "svm-axes", "fusion", "ga-svm"]
QUICK = {"ga-svm": {"population": 4, "generations": 2}}


def runners(path):
    session = onnxruntime.InferenceSession(path)
    net = cv2.dnn.readNetFromONNX(str(path))

    def opencv(face, name="scores"):
        net.setInput(face)
        return net.forward(name)

    return lambda face, name="scores": session.run([name], {"face": face})[0], opencv


def metadata(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


def as_input(crop, facts):
    """Uses only what the export says about itself."""
    if facts["crop"] == "aligned":
        crop = crop.crop(SQUARE)
    assert list(crop.size) == json.loads(facts["size"])
    pixels = np.atleast_3d(crop.convert("RGB" if facts["colour"] == "RGB" else "L"))
    return pixels.transpose(2, 0, 1)[None].astype(np.float32)


def centred(scores):
    return scores - scores.mean()


def compare(people, probes, path, tolerance, **how):
    """`tolerance` is a share of the spread of a face's scores."""
    export(people.path, path, force=True, **how)
    model, facts, snapshot = onnx.load(path), metadata(path), people.gallery.snapshot()
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    assert json.loads(facts["labels"]) == list(snapshot.matcher.faces.labels)
    faces = [snapshot.pipeline.faces(read_picture(probe))[0] for probe in probes]
    scores = snapshot.matcher.score(np.stack([face.vector for face in faces]))
    expected = scores.reported if facts["task"] == "expression" else scores.ranking
    for run in runners(path):
        for face, ours in zip(faces, expected, strict=True):
            [theirs] = run(as_input(face.crop, facts))
            assert theirs.argmax() == ours.argmax()
            assert np.abs(centred(theirs) - centred(ours)).max() <= tolerance * np.ptp(ours)


@pytest.fixture(scope="module")
def probes(orl):
    return [orl / f"s{person}/{photo}.pgm" for person in (1, 2, 3) for photo in (5, 7)]


@pytest.fixture(scope="module")
def exported(weights, some_of_orl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    people = Recognizer.train(some_of_orl(3, 2), folder / "g")
    people.rename("s3", "Zoë")
    export(people.path, folder / "people.onnx")
    return people, folder / "people.onnx"


@pytest.mark.parametrize(
    ("method", "settings", "people"),
    [
        *((method, QUICK.get(method, {}), people) for method in CLASSICAL for people in (2, 6)),
        *(("pca-svm", {"kernel": k}, 4) for k in ("linear", "polynomial", "sigmoid", "improved")),
        ("fusion", {"fuse": "labels"}, 4),
        ("fisherfaces", {"size": "23x28", "lighting": "normalise"}, 4),
        ("gradient", {}, 4),
    ],
    ids=str,
)
def test_methods_on_ready_made_crops(method, settings, people, some_of_orl, probes, tmp_path):
    photos = some_of_orl(people, 4)
    (photos / "s1/4.pgm").unlink()
    trained = Recognizer.train(photos, tmp_path / "g", method=method, settings=settings, jobs=1)
    compare(trained, probes[: 2 * people], tmp_path / "m.onnx", 0.02)


@pytest.mark.parametrize(
    ("how", "int8"),
    [
        ({"method": "fusion", "features": "sface"}, False),
        ({"method": "sface"}, True),
        ({"method": "fisherfaces", "detector": "yunet"}, True),
        ({"features": "builtin+gradient", "task": "expression"}, False),
        ({"features": "builtin,sface", "task": "expression"}, True),
        ({"features": "gradient,pixels", "method": "pca-svm"}, False),
        ({"features": "gradient,sface"}, True),
    ],
    ids=str,
)
def test_methods_on_aligned_faces(how, int8, weights, some_of_orl, probes, tmp_path):
    trained = Recognizer.train(some_of_orl(4, 4), tmp_path / "g", jobs=1, **how)
    compare(trained, probes[::2], tmp_path / "m.onnx", 0.1, int8=int8)


def test_every_encoder_has_a_graph():
    assert set(features._ENCODINGS) - {Joined} == {
        kind for each in FEATURES.values() for kind in each.values()
    }


def test_int8_is_smaller(some_of_orl, tmp_path):
    Recognizer.train(some_of_orl(6, 4), tmp_path / "g", method="eigenfaces")
    for name in ("plain", "int8"):
        export(tmp_path / "g", tmp_path / name, int8=name == "int8")
    assert (tmp_path / "int8").stat().st_size < 0.4 * (tmp_path / "plain").stat().st_size


def test_an_sface_export_decides_as_identify_does(exported, orl):
    people, path = exported
    facts, pipeline = metadata(path), people.gallery.snapshot().pipeline
    labels = [*json.loads(facts["labels"]), None]
    for run in runners(path):
        for person, name in ((2, "s2"), (3, "Zoë"), (20, None)):
            [match] = people.identify(photo := orl / f"s{person}/9.pgm")
            face = as_input(pipeline.faces(read_picture(photo))[0].crop, facts)
            assert labels[int(run(face, "label").item())] == match.label == name
            for output in ("threshold", "quality"):
                assert run(face, output).item() == pytest.approx(getattr(match, output), abs=0.03)


def test_the_example_names_a_video_with_opencv_alone(exported, orl, tmp_path, capsys):
    export("builtin", tmp_path / "builtin.onnx")
    frames = [scene((Image.open(orl / f"s{n}/9.pgm"), 30), size=(160, 128)) for n in (3, 20)]
    files = YUNET.fetch(), exported[1], tmp_path / "builtin.onnx", write(tmp_path / "a.mp4", frames)
    opencv_video.main(*map(str, files), str(tmp_path / "out.mp4"))
    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [name for _, name, _ in rows] == ["Zoë", "unknown"]
    assert cv2.VideoCapture(str(tmp_path / "out.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 2


def test_builtin_needs_no_weights_and_gives_seven_probabilities(no_weights, cli, orl, tmp_path):
    path = tmp_path / "m.onnx"
    assert cli("export", "builtin", "-o", path).status == 0
    face = np.asarray(Image.open(orl / "s1/1.pgm").resize((112, 112)), np.float32)
    ours, theirs = (run(np.tile(face, (1, 3, 1, 1))) for run in runners(path))
    assert ours.shape == (1, len(json.loads(metadata(path)["labels"]))) == (1, 7)
    assert ours.sum() == pytest.approx(1) and theirs == pytest.approx(ours, abs=1e-3)


def test_the_file_is_private_and_replaces_only_an_export(cli, some_of_orl, tmp_path):
    gallery, path = tmp_path / "g", tmp_path / "m.onnx"
    Recognizer.train(some_of_orl(2, 2), gallery, method="eigenfaces")
    assert "biometric" in cli("export", gallery, "-o", path).err
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert [cli("export", gallery, "-o", path, *more).status for more in ([], ["--force"])] == [
        2,
        0,
    ]
    before = gallery.read_bytes()
    assert cli("export", gallery, "-o", gallery, "--force").status == 2
    assert gallery.read_bytes() == before


@pytest.mark.parametrize(
    ("people", "settings", "reason"),
    [(2, {"lighting": "equalise"}, "no histogram"), (1, {}, "two or more")],
)
def test_what_cannot_be_exported_is_refused(people, settings, reason, cli, some_of_orl, tmp_path):
    Recognizer.train(some_of_orl(people, 2), tmp_path / "g", method="eigenfaces", settings=settings)
    status, _, err = cli("export", tmp_path / "g", "-o", tmp_path / "m.onnx")
    assert status and reason in err and not (tmp_path / "m.onnx").exists()

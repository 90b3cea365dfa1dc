"""A calibrated network of the user's, wherever SFace serves."""

import json
import shutil
import sqlite3
from contextlib import closing

import onnxruntime
import pytest

import fewface
from fewface import Recognizer
from fewface.core.errors import GalleryError, UsageError, WeightsError
from fewface.runtime import network, own_weights
from fewface.runtime.download import sha256_of
from fewface.runtime.weights import SFACE


@pytest.fixture
def model(own_model, tmp_path, monkeypatch):
    """A copy that no earlier test has opened, in a folder of its own."""
    monkeypatch.setattr(own_weights, "cache_folder", lambda: tmp_path / "cache")
    (tmp_path / "networks").mkdir()
    start_afresh(monkeypatch)
    return shutil.copy(own_model, tmp_path / "networks/mine.onnx")


def start_afresh(monkeypatch):
    monkeypatch.setattr(own_weights, "_places", {})
    monkeypatch.setattr(network, "_sessions", {})


def labels(gallery, orl):
    return [Recognizer(gallery).identify(orl / f"s{n}/7.pgm")[0].label for n in (1, 2, 9)]


def test_a_gallery_changes_network_from_its_crops(model, some_of_orl, orl, cli, tmp_path):
    Recognizer.train(some_of_orl(3, 3), gallery := tmp_path / "g")
    for features, file in ((model, model), ("sface", SFACE.fetch())):
        assert cli("train", gallery, "-o", gallery, "--force", "--features", features).status == 0
        assert labels(gallery, orl) == ["s1", "s2", None]
        assert sha256_of(file).encode() in gallery.read_bytes()
        assert b"networks" not in gallery.read_bytes()


def test_a_missing_network_is_named_and_stops_only_what_needs_it(
    model, some_of_orl, orl, cli, tmp_path, monkeypatch
):
    Recognizer.train(some_of_orl(3, 3), gallery := tmp_path / "g", features=model)
    face, content = fewface.detect(orl / "s1/7.pgm", features=model), model.read_bytes()
    start_afresh(monkeypatch)
    assert labels(gallery, orl) == ["s1", "s2", None]

    start_afresh(monkeypatch)
    model.write_bytes(content + b"\x32\x00")
    ran = cli("identify", gallery, orl / "s1/7.pgm")
    assert ran.status == 1 and "mine.onnx" in ran.err and "is another file" in ran.err
    model.unlink()
    with pytest.raises(WeightsError, match=r"mine\.onnx .* is missing"):
        labels(gallery, orl)
    assert json.loads(cli("info", gallery, "--format", "json").out)["model"]["file"] == "mine.onnx"
    assert cli("forget", gallery, "s3").status == 0
    assert Recognizer(gallery).identify_faces(face)[0].label == "s1"

    (tmp_path / "mine.onnx").write_bytes(content)
    assert labels(gallery, orl) == ["s1", "s2", None]


@pytest.mark.parametrize(
    "change",
    [
        {"file": "../networks/mine.onnx"},
        {"file": "https://localhost/mine.onnx"},
        {"sha256": "../mine"},
        {"size": [10**6, 10**6]},
        {"calibration": {}},
    ],
)
def test_a_gallery_cannot_point_at_a_path_or_an_address(model, tmp_path, change):
    Recognizer.create(gallery := tmp_path / "g", features=model)
    with closing(sqlite3.connect(gallery)) as connection, connection:
        [[text]] = connection.execute("SELECT value FROM meta WHERE key = 'recipe'")
        (recipe := json.loads(text))["model"].update(change)
        connection.execute("UPDATE meta SET value = ? WHERE key = 'recipe'", [json.dumps(recipe)])
    with pytest.raises(GalleryError, match=r"its (network|recipe)"):
        Recognizer(gallery)


def test_two_models_vectors_never_mix(model, some_of_orl, orl, cli, tmp_path):
    photos = [orl / f"s1/{n}.pgm" for n in (1, 7)]
    own = [fewface.detect(photo, features=model)[0] for photo in photos]
    assert fewface.compare(*own) and Recognizer.verify(*photos, features=model)
    assert "Same person" in cli("verify", *photos, "--features", model).out
    printed = json.loads(
        cli("detect", photos[0], "--features", model, "--vectors", "--format", "jsonl").out
    )
    assert fewface.compare(printed, own[1])
    with pytest.raises(UsageError, match="same `features`"):
        fewface.compare(own[0], fewface.detect(photos[1])[0])
    with pytest.raises(UsageError, match="same `features`"):
        Recognizer.train(some_of_orl(1, 1), tmp_path / "g").identify_faces([printed])


def test_a_network_without_a_calibration_is_refused_with_the_remedy(weights, orl, cli):
    ran = cli("detect", orl / "s1/1.pgm", "--features", SFACE.fetch())
    assert ran.status == 2 and "fewface calibrate" in ran.err


def test_another_device_runs_the_float_network_and_an_absent_one_is_an_error(weights, orl, cli):
    def vector(*more):
        ran = cli("detect", orl / "s1/1.pgm", "--vectors", "--format", "jsonl", *more)
        return json.loads(ran.out)

    ran = cli("detect", orl / "s1/1.pgm", "--device", "abacus")
    assert ran.status == 2 and "no device “abacus”" in ran.err and "cpu" in ran.err
    if len(providers := onnxruntime.get_available_providers()) < 2:
        pytest.skip("this onnxruntime has only the CPU")
    other, usual = vector("--device", providers[0]), vector()
    assert other["vector"] != usual["vector"] and fewface.compare(other, usual).score > 0.97

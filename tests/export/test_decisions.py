"""An export names whom `identify` would, or says that it cannot."""

import errno
from pathlib import Path

import numpy as np
import onnxruntime
import opencv_video
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.vectors import unit
from fewface.export import decision, export
from fewface.export.tensors import PortableGraph, Tensor
from fewface.runtime.weights import YUNET
from tests.matching.made_up import CALIBRATION, enrolled, strangers
from tests.video.clips import scene, write


@pytest.mark.parametrize("detector", ["none", "yunet"])
def test_the_example_names_by_another_method_only_in_a_closed_set(
    weights, detector, some_of_orl, orl, tmp_path, capsys
):
    Recognizer.train(some_of_orl(4, 5), tmp_path / "g", method="gradient", detector=detector)
    export(tmp_path / "g", tmp_path / "people.onnx")
    export("builtin", tmp_path / "builtin.onnx")
    frames = [scene((Image.open(orl / f"s{n}/9.pgm"), 30), size=(160, 128)) for n in (2, 3)]
    files = YUNET.fetch(), tmp_path / "people.onnx", tmp_path / "builtin.onnx"
    arguments = list(map(str, [*files, write(tmp_path / "a.mp4", frames)]))
    with pytest.raises(SystemExit, match="knows no strangers"):
        opencv_video.main(*arguments)
    opencv_video.main(*arguments, "--closed-set")
    assert [line.split("\t")[1] for line in capsys.readouterr().out.splitlines()] == ["s2", "s3"]


def test_a_rate_is_refused_where_it_would_do_nothing(cli, some_of_orl, tmp_path):
    Recognizer.train(some_of_orl(2, 2), tmp_path / "g", method="eigenfaces")
    for source in (tmp_path / "g", "builtin"):
        ran = cli("export", source, "-o", tmp_path / "m.onnx", "--false-match-rate", "0.01")
        assert ran.status == 2 and "no threshold" in ran.err and not (tmp_path / "m.onnx").exists()


def test_a_full_disk_is_named(cli, monkeypatch, tmp_path):
    def write_bytes(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    ran = cli("export", "builtin", "-o", tmp_path / "m.onnx")
    assert ran.status == 1 and "m.onnx (No space left" in ran.err and not any(tmp_path.iterdir())


def test_the_decision_is_the_judges_for_crowded_poor_and_split_people():
    faces = [*strangers(30, crowded=True), *strangers(30, seed=1)]
    faces = unit(faces + 0.4 * strangers(1, seed=9))
    matcher = enrolled(faces, np.arange(60) // 2, np.linspace(0.4, 0.8, 60))
    assert matcher.rule().excess > 0 and len(matcher.templates.sets) > 30
    graph = PortableGraph(int8=False)
    outputs = decision.decide(Tensor(graph, "face"), CALIBRATION, matcher.templates, matcher.rule())
    session = onnxruntime.InferenceSession(graph.finish((1, 128), outputs, 30).SerializeToString())
    noise = np.vstack([strangers(30, crowded=True, seed=2), strangers(30, seed=3)])
    probes = (
        unit(faces + noise * np.tile([0.2, 1, 3], 20)[:, None]) * np.linspace(4, 16, 60)[:, None]
    )
    qualities = CALIBRATION.nuisance.quality(probes)
    scores = matcher.score(probes)
    ours = [matcher.decide(scores.at(row), quality, 0.01) for row, quality in enumerate(qualities)]
    assert 10 < sum(each.label is None for each in ours) < 50
    for row, each in enumerate(ours):
        theirs, label, threshold, _ = session.run(None, {"face": probes[row, None].astype("f4")})
        assert label.item() == int(each.label or -1)
        assert threshold.item() == pytest.approx(each.threshold, abs=2e-3)
        assert theirs[0] == pytest.approx(scores.reported[row], abs=2e-3)

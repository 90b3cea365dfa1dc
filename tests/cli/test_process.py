"""What only a real process shows: imports, signals, pipes and memory."""

import os
import signal
import subprocess
import sys
import zipfile
from subprocess import PIPE

import pytest
from PIL import Image

from fewface import Recognizer

resource = pytest.importorskip("resource", reason="signals and limits need a POSIX system")


def command(*arguments):
    return [sys.executable, "-m", "fewface", *map(str, arguments)]


def imports_of(*arguments):
    python = [sys.executable, "-X", "importtime", *map(str, arguments)]
    lines = subprocess.run(python, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.fixture(scope="module")
def gallery(some_of_orl, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "people.fewface"
    Recognizer.train(some_of_orl(10, 1), path, method="gradient")
    return path


def test_importing_and_help_load_nothing_heavy():
    assert {name for name in imports_of("-c", "import fewface") if "fewface" in name} == {"fewface"}
    loaded = imports_of("-m", "fewface", "--help")
    assert "typer" in loaded and not loaded & {"numpy", "sklearn", "onnxruntime", "fastapi", "av"}


def test_sface_identifies_without_scikit_learn_or_onnx(weights, some_of_orl, orl, tmp_path):
    Recognizer.train(some_of_orl(2, 1), tmp_path / "g")
    loaded = imports_of("-m", "fewface", "identify", tmp_path / "g", orl / "s1/2.pgm")
    assert "onnxruntime" in loaded and not loaded & {"sklearn", "scipy", "onnx", "matplotlib"}


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_identify_stops_early_and_quietly(gallery, orl, ending):
    arguments = command("identify", gallery, *[orl] * 10, "--format", "jsonl")
    with subprocess.Popen(arguments, stdout=PIPE, stderr=PIPE) as process:
        assert b'"match"' in process.stdout.readline()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
            assert len(process.stdout.readlines()) < 2000
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (130 if ending == "interrupt" else 1)


def test_an_interrupted_train_leaves_the_old_gallery(gallery, orl):
    before = gallery.read_bytes()
    arguments = command("train", orl, "-o", gallery, "--force", "--method", "gradient")
    with subprocess.Popen(arguments, stderr=PIPE) as process:
        assert b"Method gradient" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130 and gallery.read_bytes() == before


def run_in_little_memory(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)

    settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, preexec_fn=cap, env=settings
    )


def test_input_past_the_limits_is_refused_before_it_takes_memory(gallery, tmp_path):
    Image.new("1", (16_000, 16_000)).save(tmp_path / "huge.png", compress_level=1)
    refused = run_in_little_memory("identify", gallery, tmp_path / "huge.png")
    assert refused.returncode == 1 and "limit of 250 megapixels" in refused.stderr

    with zipfile.ZipFile(tmp_path / "huge.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ann/1.bmp", bytes(2**20))
        # Only the listing is read, so it alone need say so.
        archive.getinfo("ann/1.bmp").file_size = 1025 * 2**20
    refused = run_in_little_memory("train", tmp_path / "huge.zip", "-o", tmp_path / "g")
    assert refused.returncode == 1 and "over the limit for a zip" in refused.stderr

    (tmp_path / "many.csv").write_text("path,label\n" + "absent.png,ann\n" * 15_001)
    options = ["--method", "fusion", "--detector", "cascade"]
    refused = run_in_little_memory("train", tmp_path / "many.csv", "-o", tmp_path / "g", *options)
    assert refused.returncode == 1 and "limit of 15,000" in refused.stderr

"""Expression galleries of 0.2.0 hold the features of a network that no longer ships."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from fewface import Recognizer

RECIPES = [
    {"features": "builtin+sface"},
    {"features": "builtin+gradient", "method": "fusion"},
    {"features": "builtin", "method": "pca-svm"},
]
WRITE = f"""
import sys
from fewface import Recognizer
for number, recipe in enumerate({RECIPES}):
    Recognizer.train(sys.argv[1], f"{{number}}.fewface", task="expression", jobs=1, **recipe)
"""


def test_each_opens_whole_and_untouched_as_if_trained_today(weights, some_of_orl, orl, tmp_path):
    command, photos = ["git", "archive", "0213ef1", "src"], some_of_orl(3, 3)
    archive = subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[2])
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(tmp_path, filter="data")
    released = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    subprocess.run([sys.executable, "-c", WRITE, photos], cwd=tmp_path, env=released, check=True)

    for number, recipe in enumerate(RECIPES):
        path = tmp_path / f"{number}.fewface"
        path.chmod(0o400)
        content, old = path.read_bytes(), Recognizer(path)
        new = Recognizer.train(photos, tmp_path / f"new{number}", task="expression", **recipe)
        assert (old.recipe, old.photos()) == (new.recipe, new.photos())
        for probe in ("s1/5.pgm", "s2/5.pgm"):
            [ours], [fresh] = old.identify(orl / probe), new.identify(orl / probe)
            assert (ours.label, ours.score) == (fresh.label, pytest.approx(fresh.score, abs=0.03))
        assert path.read_bytes() == content

        path.chmod(0o600)
        old.enroll("s1", orl / "s1/9.pgm")
        assert len(Recognizer(path).photos()) == 10

"""Galleries of every method, written now by the code of each release, open whole."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from fewface import Recognizer

FORMATS = {"06587e8": 1, "0213ef1": 2}
PROBES = ["s1/5.pgm", "s2/5.pgm", "s3/5.pgm"]
CLASSICAL = ["eigenfaces", "pca-svm", "fisherfaces", "svm-axes", "fusion", "ga-svm"]
RECIPES = [
    *({"method": method} for method in ["sface", "gradient", *CLASSICAL]),
    {"method": "fusion", "features": "sface"},
    *({"method": method, "task": "expression"} for method in ["sface", "gradient", "fusion"]),
]
WRITE = """
import json, sys
from fewface import Recognizer
photos, recipes, probes = json.loads(sys.argv[1])
answers = []
for number, recipe in enumerate(recipes):
    settings = {"population": 4, "generations": 2} if recipe["method"] == "ga-svm" else {}
    Recognizer.train(photos, f"{number}.fewface", settings=settings, jobs=1, **recipe)
    people = Recognizer(f"{number}.fewface", closed_set=True)
    answers.append([people.photos(), [people.identify(probe)[0].label for probe in probes]])
print(json.dumps(answers))
"""


@pytest.fixture(scope="module", params=FORMATS)
def written(request, weights, some_of_orl, orl, tmp_path_factory):
    folder, command = tmp_path_factory.mktemp("released"), ["git", "archive", request.param, "src"]
    archive = subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[2])
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder, filter="data")
    job = [str(some_of_orl(4, 3)), RECIPES, [str(orl / probe) for probe in PROBES]]
    answers = subprocess.check_output(
        [sys.executable, "-c", WRITE, json.dumps(job)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder / "src")},
    )
    galleries = [(folder / f"{n}.fewface", *each) for n, each in enumerate(json.loads(answers))]
    return FORMATS[request.param], galleries


def test_each_is_read_untouched_and_upgraded_by_its_first_change(written, orl):
    def answers(gallery):
        people = Recognizer(gallery, closed_set=True)
        return [people.identify(orl / probe)[0] for probe in PROBES]

    version, galleries = written
    for gallery, photos, labels in galleries:
        content, people, before = gallery.read_bytes(), Recognizer(gallery), answers(gallery)
        assert [list(photo) for photo in people.photos()] == photos
        assert [match.label for match in before] == labels
        assert people.gallery.check() == version and gallery.read_bytes() == content

        people.rename("s4", "other")
        people.rename("other", "s4")
        assert people.gallery.check() == 2 and answers(gallery) == before
        people.enroll("s9", orl / "s9/1.pgm")
        assert people.forget("s4") == 3
        assert Recognizer(gallery).labels == ["s1", "s2", "s3", "s9"]

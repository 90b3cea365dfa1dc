"""Fixtures that the tests of the package and of the command share."""

import csv

import pytest
from PIL import Image

from fewface import Recognizer


@pytest.fixture(scope="session")
def face(orl):
    """A photo of an ORL person. The galleries hold photos 1 to 3 of s1 to s10."""
    return lambda person, photo=5: Image.open(orl / f"s{person}/{photo}.pgm").convert("RGB")


@pytest.fixture(scope="session")
def gallery(weights, some_of_orl, tmp_path_factory):
    path = tmp_path_factory.mktemp("sface") / "people.fewface"
    Recognizer.train(some_of_orl(10, 3), path, method="sface")
    return path


@pytest.fixture(scope="session")
def people(gallery):
    return Recognizer(gallery)


@pytest.fixture(scope="session")
def plain_gallery(some_of_orl, tmp_path_factory):
    """Of ready-made crops, so that it needs no weights, and a clip of crops no detector."""
    path = tmp_path_factory.mktemp("gradient") / "people.fewface"
    Recognizer.train(some_of_orl(10, 3), path, method="gradient")
    return path


@pytest.fixture(scope="session")
def expressions(weights, shared_data, tmp_path_factory):
    """Of London's first 10 people."""
    folder, london = tmp_path_factory.mktemp("expressions"), shared_data / "london"
    with (folder / "list.csv").open("w", newline="") as file:
        rows = [
            (path, label, subject)
            for label in ("neutral", "smiling")
            for subject, path in enumerate(sorted((london / label).iterdir())[:10])
        ]
        csv.writer(file).writerows([("path", "label", "subject"), *rows])
    Recognizer.train(folder / "list.csv", folder / "moods.fewface", task="expression")
    return folder / "moods.fewface"


@pytest.fixture(scope="session")
def moods(weights, shared_data):
    """One person, neutral and smiling."""
    folders = (shared_data / "london" / label for label in ("neutral", "smiling"))
    return [Image.open(min(folder.iterdir())).reduce(3) for folder in folders]

"""The ORL faces as one array, and the split that the experiments use."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewface import datasets
from fewface.core.errors import DataError
from fewface.runtime.download import download

PEOPLE, PHOTOS, HEIGHT, WIDTH = 40, 10, 112, 92
ARCHIVE_URL = "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip"
ARCHIVE_SHA256 = "509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec"
PIXELS_SHA256 = "2e4844a9f4fa4397058f69d6208047170f2e9d399cda18b55c1e8d28f0a83431"
CREDIT = "The ORL faces are by AT&T Laboratories Cambridge."
ALTERED = "These pictures differ from the original ORL set, so exact figures may not reproduce."


def read_orl(path: Path | None = None) -> np.ndarray:
    """A (people, photos, height, width) array from a folder or zip, or the official archive."""
    path = path or download([ARCHIVE_URL], ARCHIVE_SHA256)
    people: dict[str, list[datasets.Item]] = {}
    for item in datasets.load(path).items:
        people.setdefault(item.label, []).append(item)
    remedy = "give the ORL folder or zip, or no path to download it"
    if [len(items) for items in people.values()] != [PHOTOS] * PEOPLE:
        raise DataError(
            f"{path} does not hold {PEOPLE} people with {PHOTOS} photos each; {remedy}."
        )

    faces = np.empty((PEOPLE, PHOTOS, HEIGHT, WIDTH), np.uint8)
    for person, items in enumerate(people.values()):
        for photo, item in enumerate(items):
            picture = item.read()
            if picture.size != (WIDTH, HEIGHT):
                raise DataError(f"{item.name} is not {WIDTH}×{HEIGHT} pixels; {remedy}.")
            faces[person, photo] = np.asarray(picture.image.convert("L"))
    return faces


def is_original(faces: np.ndarray) -> bool:
    """Copies whose line ends were converted are in circulation."""
    return hashlib.sha256(faces.tobytes()).hexdigest() == PIXELS_SHA256


@dataclass(frozen=True)
class TrainTest:
    """Rows of grey values from 0 to 255, person after person."""

    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def first_photos(faces: np.ndarray, count: int) -> TrainTest:
    """Train on each person's first `count` photos, and test on the rest."""
    people, photos = faces.shape[:2]
    return TrainTest(
        faces[:, :count].reshape(people * count, -1).astype(np.float64),
        np.repeat(np.arange(people), count),
        faces[:, count:].reshape(people * (photos - count), -1).astype(np.float64),
        np.repeat(np.arange(people), photos - count),
    )

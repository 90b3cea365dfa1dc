import numpy as np
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.errors import DataError
from fewface.datasets import Item
from fewface.encoders import Encoder
from fewface.encoders.embedder import Embedder
from fewface.encoders.priors import Prior
from fewface.evaluation import evaluate
from fewface.evaluation.pairs import Pair, read_pairs, run_pairs
from fewface.matching.judge import Judge
from fewface.pipeline.bulk import Encoded, EncodedFace
from fewface.report.overview import accuracy_table

ITEMS = [
    Item(f"lfw/{name}/{name}_{number:04}.jpg", name, b"")
    for name in ("Ann_Lee", "Bo Ek", "R2")
    for number in (1, 2, 10)
]
FOUR = "Ann_Lee 1 2\nAnn_Lee 1 R2 1\nR2 1 10\nR2 2 Ann_Lee 1\n"


def read(tmp_path, text):
    (tmp_path / "pairs.txt").write_bytes(text.encode("utf-8", "surrogateescape"))
    return read_pairs(tmp_path / "pairs.txt", ITEMS)


def test_only_the_pictures_that_are_named_are_kept(tmp_path):
    lines = ["2\t1", "Ann_Lee\t10\t2", "Ann_Lee\t2\tBo Ek\t1", "", "r2 1 2", "R2 1 Ann_Lee 10"]
    items, pairs = read(tmp_path, "\ufeff" + "\r\n".join(lines))
    assert [ITEMS.index(item) for item in items] == [2, 1, 3, 6, 7]
    assert pairs == [(0, 0, 1, True), (0, 1, 2, False), (1, 3, 4, True), (1, 3, 0, False)]


@pytest.mark.parametrize("header", ["", "2\n", "1 2\n"])
def test_a_file_without_folds_is_dealt_into_some(tmp_path, header):
    assert [pair.fold for pair in read(tmp_path, header + FOUR)[1]] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs two pairs"),
        ("Ann_Lee 1 2\n" * 9, "needs two pairs"),
        ("10 300\n" + FOUR, "promises 6,000"),
        ("0 0\n" + FOUR, "promises 0"),
        (FOUR + "Ann_Lee 1 3", "line 5 names picture 3 of Ann_Lee"),
        (FOUR + "Cy 1 2", "line 5 names picture 1 of Cy"),
        (FOUR + "Ann_Lee one two", "line 5 is not a pair"),
        (FOUR + "Ann_Lee", "line 5 is not a pair"),
        ("\udcff\udcfe", "not UTF-8"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_told_why(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)


class Plain(Embedder):
    comparable, crowding = Encoder.normalised, Encoder.crowding


def at(cosine):
    return Encoded([EncodedFace(None, 1, b"", np.array([[cosine, np.sqrt(1 - cosine**2)]]))])


def test_each_folds_threshold_comes_from_the_others_and_a_missed_face_is_an_error():
    encoded = [at(1), at(0.9), at(0.7), at(0.4), at(0.2), Encoded([])]
    # By itself, each fold could be decided without an error.
    pairs = [Pair((row - 1) // 2 % 2, 0, row, row in (1, 3)) for row in range(1, 6)]
    first, second = run_pairs(Judge(Plain(True), Prior([], 0)), encoded, pairs)
    assert (first.threshold, second.threshold) == pytest.approx((0.3, 0.8))
    assert [trial.right for trial in first.trials] == [True, False, False]
    assert [trial.right for trial in second.trials] == [False, True]


@pytest.fixture
def pairs_file(tmp_path):
    lines = [f"s{p} 1 2\ns{p} 1 s{p % 4 + 1} 2\n" for p in range(1, 5)]
    (tmp_path / "pairs.txt").write_text("4 1\n" + "".join(lines))
    return tmp_path / "pairs.txt"


def test_pairs_score_as_verify_does_and_read_no_other_picture(some_of_orl, pairs_file):
    photos = some_of_orl(5, 2)
    (photos / "s5/1.pgm").write_text("not a picture")
    found = evaluate(photos, protocol=f"pairs:{pairs_file}")
    assert not found.problems
    assert (found.best.tested, found.best.accuracy > 0.6) == (8, True)
    verified = Recognizer.verify(photos / "s1/1.pgm", photos / "s1/2.pgm")
    assert found.best.trials[0].score == pytest.approx(verified.score)


def test_the_face_at_the_centre_is_the_one_compared(weights, some_of_orl, pairs_file):
    photos = some_of_orl(5, 2)
    with Image.open(photos / "s1/1.pgm") as own, Image.open(photos / "s5/1.pgm") as other:
        scene = Image.new("L", (340, 200), 60)
        scene.paste(own, (124, 44))
        scene.paste(other.resize((115, 140)), (0, 0))
    scene.save(photos / "s1/1.pgm")
    assert evaluate(photos, protocol=f"pairs:{pairs_file}").best.trials[0].score > 0.5


def test_a_method_that_finds_no_face_keeps_its_row(weights, some_of_orl, pairs_file):
    photos = some_of_orl(4, 2)
    for level, path in enumerate(photos.glob("*/2.pgm")):
        Image.new("L", (92, 112), 90 + level).save(path)
    found = evaluate(photos, "eigenfaces,sface", protocol=f"pairs:{pairs_file}")
    assert found.results[1].no_face == 8
    assert [row[0] for row in accuracy_table(found).rows] == ["eigenfaces", "sface"]


def test_a_method_that_would_learn_is_said_not_to(orl, pairs_file):
    [note] = evaluate(orl, "fusion", protocol=f"pairs:{pairs_file}").notes
    assert "figures for fusion are those of the features" in note

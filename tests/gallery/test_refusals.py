"""A gallery from someone else is only data."""

import pickle
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewface import Recognizer
from fewface.core.errors import GalleryError

CHANGES = {
    "newer fewface": "PRAGMA user_version = 3",
    "not a fewface gallery": "PRAGMA application_id = 7",
    "tables are not": "CREATE TRIGGER t AFTER DELETE ON crops BEGIN DELETE FROM labels; END",
    "more than numbers": f"UPDATE model SET type = '|O', data = x'{pickle.dumps(print).hex()}'",
    "checksum": "UPDATE samples SET label = 2 WHERE id = 1",
    "do not match": "DELETE FROM labels WHERE id = 1",
    "checksum is": "UPDATE qualities SET quality = 0.123 WHERE sample = 2",
    "no method": """UPDATE meta SET value = replace(value, '"gradient"', '"os.system"')""",
    "recipe is malformed": "UPDATE meta SET value = '[]' WHERE key = 'recipe'",
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_changed_gallery_is_refused_and_left_untouched(cause, gallery, cli, orl):
    with closing(sqlite3.connect(gallery)) as connection:
        connection.executescript(CHANGES[cause])
    before, photo = gallery.read_bytes(), orl / "s9/1.pgm"
    for command, *rest in [("identify", photo), ("enroll", "x", photo), ("forget", "s1")]:
        status, out, err = cli(command, gallery, *rest)
        assert (status, out) == (1, "")
        assert cause in err and gallery.name in err and len(err.splitlines()) == 1
    assert [file.read_bytes() for file in gallery.parent.iterdir()] == [before]


@pytest.mark.parametrize("length", [0, 100, 5000, 200_000])
def test_a_gallery_cut_short_is_refused_and_can_be_replaced(gallery, some_of_orl, length):
    gallery.write_bytes(short := gallery.read_bytes()[:length])
    with pytest.raises(GalleryError, match=r"damaged|not a fewface gallery"):
        Recognizer(gallery)
    assert gallery.read_bytes() == short
    people = Recognizer.train(some_of_orl(1, 1), gallery, method="gradient", force=True)
    assert people.labels == ["s1"]


@settings(max_examples=60)
@given(st.data())
def test_a_flipped_byte_is_refused_or_changes_no_answer(trained, orl, tmp_path_factory, chosen):
    content = bytearray(trained.read_bytes())
    page = chosen.draw(st.integers(0, 12) | st.integers(0, len(content) // 4096 - 1))
    offset = chosen.draw(st.integers(0, 120) | st.integers(3000, 4095))
    content[4096 * page + offset] ^= chosen.draw(st.integers(1, 255))
    (path := tmp_path_factory.getbasetemp() / "flipped.fewface").write_bytes(content)
    try:
        answer = Recognizer(path).identify(orl / "s2/5.pgm")
    except GalleryError:
        assert path.read_bytes() == content
    else:
        assert answer == Recognizer(trained).identify(orl / "s2/5.pgm")


def test_a_forced_train_that_fails_keeps_even_a_newer_gallery(gallery, some_of_orl, cli):
    with closing(sqlite3.connect(gallery)) as connection:
        connection.execute(CHANGES["newer fewface"])
    before, wrong = gallery.read_bytes(), ["--method", "eigenfaces", "--set", "energy=7"]
    assert cli("train", some_of_orl(2, 1), "-o", gallery, "--force", *wrong).status == 2
    assert [file.read_bytes() for file in gallery.parent.iterdir()] == [before]


def test_a_missing_gallery_is_not_created(tmp_path):
    with pytest.raises(GalleryError, match=r"no gallery .*typo\.fewface; make one"):
        Recognizer(tmp_path / "typo.fewface")
    assert not list(tmp_path.iterdir())

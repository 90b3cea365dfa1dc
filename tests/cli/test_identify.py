import csv
import io
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from fewface import Recognizer

NAMES = ["=1+1", "\x1b[31m<b>", "../x", "李小龙"]


@pytest.fixture(scope="module")
def gallery(some_of_orl, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "people.fewface"
    people = Recognizer.train(some_of_orl(12, 2), path, method="gradient")
    for person, name in enumerate(NAMES, 1):
        people.rename(f"s{person}", name)
    return path


@pytest.fixture
def new(orl, tmp_path):
    """Four enrolled people, one a folder deeper, and a stranger."""
    (tmp_path / "new/deep").mkdir(parents=True)
    for name in ("1", "2", "3", "deep/4", "30"):
        Image.open(orl / f"s{name.split('/')[-1]}/1.pgm").save(tmp_path / f"new/{name}.png")
    return tmp_path / "new"


def records(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_json_lines_follow_the_contract(cli, gallery, new):
    (new / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    Image.new("L", (400, 300)).save(new / "black.png")
    outcome = cli("identify", gallery, new, new / "absent.png", "--format", "jsonl")
    found = {record["file"].removeprefix(f"{new}/"): record for record in records(outcome)}
    assert outcome.status == 1 and "broken.jpg" in outcome.err
    assert [(name, r["status"], r["label"]) for name, r in found.items()] == [
        ("1.png", "match", "=1+1"),
        ("2.png", "match", r"\x1b[31m<b>"),
        ("3.png", "match", "../x"),
        ("30.png", "unknown", None),
        ("black.png", "no_face", None),
        ("broken.jpg", "error", None),
        ("deep/4.png", "match", "李小龙"),
        ("absent.png", "error", None),
    ]
    keys = {"file", "status", "label", "score", "threshold", "box", "candidates"}
    keys |= {"reason", "landmarks", "quality"}
    assert all(set(r) - {"error"} == keys for r in found.values())
    stranger = found["30.png"]
    assert stranger["candidates"][0]["score"] == stranger["score"] < stranger["threshold"]
    assert stranger["box"] == [0, 0, 92, 112] and "damaged" in found["broken.jpg"]["error"]


def test_results_are_the_same_at_any_number_of_jobs(cli, gallery, new):
    one, three = (cli("identify", gallery, new, "--format", "csv", "--jobs", n) for n in (1, 3))
    assert one == three and one.status == 0


def test_names_stay_text_in_csv_and_on_the_terminal(cli, gallery, new):
    rows = list(csv.DictReader(io.StringIO(cli("identify", gallery, new, "--format", "csv").out)))
    assert [row["label"] for row in rows] == ["'=1+1", r"\x1b[31m<b>", "../x", "", "李小龙"]
    for table in (cli("identify", gallery, new).out, cli("info", gallery).out):
        assert "\x1b" not in table and "[31m<b>" in table


def test_a_file_name_that_is_not_utf8_is_read_and_printed(cli, gallery, new):
    path = (new / "3.png").rename(new / os.fsdecode(b"caf\xe9.png"))
    [record] = records(cli("identify", gallery, path, "--format", "jsonl", "--draw", new / "out"))
    assert (record["file"], record["label"]) == (str(path), "../x")
    assert cli("enroll", gallery, "../x", path).status == 0


def test_the_rate_moves_the_threshold_and_closed_set_lifts_it(cli, gallery, new):
    def stranger(*options):
        return records(cli("identify", gallery, new / "30.png", "--format", "jsonl", *options))[0]

    assert stranger("--false-match-rate", 0.0001)["threshold"] > stranger()["threshold"]
    assert stranger("--closed-set")["status"] == "match"


def test_drawing_numbers_the_names_that_the_font_lacks(cli, gallery, new, tmp_path):
    outcome = cli("identify", gallery, new, "--draw", tmp_path / "out")
    written = {str(file.relative_to(tmp_path / "out")) for file in tmp_path.glob("out/**/*.*")}
    assert written == {"1.png", "2.png", "3.png", "30.png", "deep/4.png", "key.txt"}
    assert "key.txt" in outcome.err
    assert "#1  李小龙" in (tmp_path / "out/key.txt").read_text(encoding="utf-8")
    named, unknown = (
        np.asarray(Image.open(tmp_path / "out" / n))[0, 0] for n in ("1.png", "30.png")
    )
    assert named.argmax() == 1 and unknown.argmax() == 0


def test_drawing_never_writes_over_an_input_or_another_file(cli, gallery, new):
    shutil.copy(new / "3.png", new / "1-2.png")
    before = {file: file.read_bytes() for file in new.rglob("*.png")}
    assert cli("identify", gallery, new / "1.png", new / "2.png", "--draw", new).status == 0
    assert {file: file.read_bytes() for file in before} == before
    assert {file.name for file in set(new.rglob("*.png")) - set(before)} == {"1-3.png", "2-2.png"}


def test_verify_gives_a_verdict_without_weights(no_weights, cli, orl):
    assert cli("verify", orl / "s2/1.pgm", orl / "s2/1.pgm").out.startswith("Same person")
    assert cli("verify", orl / "s2/1.pgm", orl / "s3/1.pgm").out.startswith("Different people")


def test_an_option_that_is_given_twice_is_refused(cli, gallery, new, tmp_path):
    outcome = cli("identify", gallery, new, "--draw", tmp_path / "a", "--draw", tmp_path / "b")
    assert (outcome.status, outcome.out) == (2, "")
    assert "--draw takes one value" in outcome.err

import csv
import json
import os
import signal
import subprocess
import sys

import pytest

from fewface import Recognizer
from tests.video.clips import RATE, broadcast, hold, read, write
from tests.video.galleries import expressions, face, gallery, moods, plain_gallery  # noqa: F401

# ruff: noqa: F811 (fixtures are imported by name)


@pytest.fixture
def clip(face, tmp_path):
    return write(tmp_path / "clip.mkv", [face(1, 1)] * RATE + [face(30)] * (RATE // 2))


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_jsonl(cli, plain_gallery, clip):
    status, out, err = cli("video", plain_gallery, clip, "--format", "jsonl")
    known, stranger = records(out)
    assert (status, err) == (0, "")
    assert known.items() >= {"start": 0, "end": 1, "label": "s1", "status": "match"}.items()
    assert stranger.items() >= {"start": 1, "end": 1.5, "label": None, "status": "unknown"}.items()
    assert known["score"] > known["threshold"] > stranger["score"]


def test_table_and_csv(cli, plain_gallery, clip):
    lines = cli("video", plain_gallery, clip).out.splitlines()
    assert [line.split()[:3] for line in lines] == [
        ["Start", "End", "Label"],
        ["0:00:00.00", "0:00:01.00", "s1"],
        ["0:00:01.00", "0:00:01.50", "(unknown)"],
    ]
    rows = csv.DictReader(cli("video", plain_gallery, clip, "--format", "csv").out.splitlines())
    cells = [(row["label"], row["end"], row["height"]) for row in rows]
    assert cells == [("s1", "1.0", "112"), ("", "1.5", "112")]


def test_events(cli, plain_gallery, clip):
    lines = cli("video", plain_gallery, clip, "--events").out.splitlines()
    assert [line.split()[:4] for line in lines] == [
        ["Time", "Event", "Track", "Label"],
        ["0:00:00.00", "arrival", "1", "s1"],
        ["0:00:01.00", "departure", "1", "s1"],
        ["0:00:01.00", "arrival", "2", "(unknown)"],
        ["0:00:01.50", "departure", "2", "(unknown)"],
    ]
    out = cli("video", plain_gallery, clip, "--events", "--format", "csv").out
    assert [row["event"] for row in csv.DictReader(out.splitlines())] == [
        "arrival",
        "departure",
    ] * 2


def test_summary(cli, plain_gallery, face, tmp_path):
    def prepare(stream):
        stream.container.metadata["creation_time"] = "2024-05-15T10:00:00Z"

    frames = [face(who, 1) for who in (1, 2, 1) for _ in range(RATE // 2)]
    command = ["video", plain_gallery, write(tmp_path / "a.mp4", frames, prepare=prepare)]
    first, second = records(cli(*command, "--summary", "--format", "jsonl").out)
    assert first == {
        "file": str(command[2]),
        "label": "s1",
        "appearances": 2,
        "seconds": 1,
        "first": 0,
        "last": 1.5,
        "first_clock": "2024-05-15T10:00:00.000+00:00",
        "last_clock": "2024-05-15T10:00:01.500+00:00",
    }
    assert second["label"] == "s2"
    cells = cli(*command, "--summary").out.splitlines()[1].split()
    assert cells[:5] == ["s1", "2", "1.0", "0:00:00.00", "0:00:01.50"]
    assert cells[5].startswith("2024-05-1")


def test_the_rate_and_a_closed_set_are_heeded(cli, plain_gallery, clip):
    command = ["video", plain_gallery, clip, "--format", "jsonl"]
    closed = records(cli(*command, "--closed-set").out)
    assert [(bool(row["label"]), row["threshold"]) for row in closed] == [(True, None)] * 2
    strict = records(cli(*command, "--false-match-rate", 1e-9, "--jobs", 1).out)
    threshold = Recognizer(plain_gallery, false_match_rate=1e-9).threshold
    assert strict[0]["threshold"] == round(threshold.value, 4)


def test_expression(cli, gallery, expressions, face, tmp_path):
    command = ["video", gallery, write(tmp_path / "a.mp4", hold(face(1), 0.3))]
    [row] = records(cli(*command, "--expression", expressions, "--format", "jsonl").out)
    assert row["label"] == "s1"
    assert row["expression"]["label"] in {"neutral", "smiling"}
    table = cli(*command, "--expression", expressions).out
    cells = [line.split()[4].rstrip("?") for line in table.splitlines()]
    assert cells == ["Expression", row["expression"]["label"]]


def test_several_files_and_folders(cli, plain_gallery, face, tmp_path):
    for name, who in ("a/deep/1.mp4", 1), ("a/2.webm", 2), ("a/2.mp4", 3), ("b/2.mp4", 4):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, [face(who, 1)] * who)
    (tmp_path / "a/1.mov").write_bytes(b"No video")
    face(1).save(tmp_path / "a/photo.png")
    command = ["video", plain_gallery, tmp_path / "a", tmp_path / "b/2.mp4", "-o", tmp_path / "a/o"]
    for _ in range(2):
        status, out, err = cli(*command, "--format", "jsonl")
        rows = [(os.path.relpath(row["file"], tmp_path), row["label"]) for row in records(out)]
        assert rows == [
            ("a/2.mp4", "s3"),
            ("a/2.webm", "s2"),
            ("a/deep/1.mp4", "s1"),
            ("b/2.mp4", "s4"),
        ]
        assert status == 1 and "1.mov" in err and "1 picture" in err
        copies = {path.name: len(read(path)) for path in (tmp_path / "a/o").rglob("*.mp4")}
        assert copies == {"2.mp4": 3, "2-2.mp4": 2, "1.mp4": 1, "2-3.mp4": 4}


def test_identify_points_to_video(cli, plain_gallery, face, clip):
    face(1).save(clip.with_name("photo.png"))
    for path, status in (clip, 1), (clip.parent, 0):
        outcome = cli("identify", plain_gallery, path)
        assert outcome.status == status and "`fewface video`" in outcome.err


def test_a_timeline_needs_no_gallery(cli, gallery, moods, tmp_path):
    neutral, smiling = moods
    clip = write(tmp_path / "a.mp4", hold(neutral, 1) + hold(smiling, 1) + hold(neutral, 1))
    for people, labels in ("builtin", ["neutral", "happy", "neutral"]), (gallery, [None] * 3):
        rows = records(cli("video", people, clip, "--timeline", "--format", "jsonl").out)
        assert [(row["start"], row["end"], row["track"]) for row in rows] == [
            (n, n + 1, 1) for n in range(3)
        ]
        assert [row["expression"]["label"] for row in rows] == ["neutral", "happy", "neutral"]
        assert [row["label"] for row in rows] == labels
    rows = csv.DictReader(
        cli("video", "builtin", clip, "--timeline", "--format", "csv").out.split()
    )
    assert [(r["expression"], r["expression_unsure"]) for r in rows][1] == ("happy", "False")
    assert cli("video", "builtin", clip, "--closed-set").status == 2


def test_nobody(cli, plain_gallery, face, tmp_path):
    clip = write(tmp_path / "a.mp4", [face(1).point(lambda _: 90).resize((64, 48))])
    assert cli("video", plain_gallery, clip) == (0, "", "No face was found.\n")


def test_a_name_that_cannot_be_drawn_gets_a_key(cli, some_of_orl, clip, tmp_path):
    photos = some_of_orl(10, 2)
    (photos / "s1").rename(photos / "李雷")
    Recognizer.train(photos, tmp_path / "g.fewface", method="gradient")
    outcome = cli("video", tmp_path / "g.fewface", clip, "-o", tmp_path / "copy.mp4")
    assert "#1  李雷" in outcome.err
    assert len(read(tmp_path / "copy.mp4")) == 1.5 * RATE


@pytest.mark.parametrize("view", [[], ["--summary"], ["--events"]])
def test_a_truncated_file_gives_rows_and_status_1(cli, plain_gallery, clip, view):
    os.truncate(clip, clip.stat().st_size * 3 // 4)
    status, out, err = cli("video", plain_gallery, clip, "--format", "jsonl", *view)
    assert (status, records(out)[0]["label"]) == (1, "s1")
    assert "truncated" in err


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["missing.mp4"], 1, "No such file"),
        (["clip.mkv", "--blur"], 2, "needs -o"),
        (["clip.mkv", "--force"], 2, "needs -o"),
        (["clip.mkv", "--only", "s1", "-o", "a.mp4"], 2, "add --blur"),
        (["clip.mkv", "--blur", "--only", "Nobody", "-o", "a.mp4"], 2, "nobody called"),
        (["clip.mkv", "--blur", "--only", "s1", "-o", "a.mp4"], 2, "misses people"),
        (["clip.mkv", "--blur", "--closed-set", "-o", "a.mp4"], 2, "Every face"),
        (["clip.mkv", "--closed-set", "--false-match-rate", "0.1"], 2, "leave out"),
        (["clip.mkv", "--summary", "--expression", "builtin"], 2, "--timeline"),
        (["clip.mkv", "clip.mkv", "-o", "a.mp4"], 2, "a folder"),
        (["clip.mkv", "camera"], 2, "alone"),
        (["clip.mkv", "-o", "clip.mkv", "--force"], 2, "is an input"),
        (["clip.mkv", "--summary", "--events"], 2, "Choose one"),
        (["clip.mkv", "-o", "copy.gif"], 2, ".mp4"),
        (["clip.mkv", "-o", "clip.mkv/copy.mp4"], 1, "clip.mkv"),
    ],
)
def test_refusals(cli, plain_gallery, clip, monkeypatch, arguments, status, words):
    monkeypatch.chdir(clip.parent)
    outcome = cli("video", plain_gallery, *arguments)
    assert (outcome.status, outcome.out) == (status, "")
    assert words in outcome.err


def test_without_pyav_the_extra_is_named(cli, plain_gallery, clip, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "fewface.video", raising=False)
    status, _, err = cli("video", plain_gallery, clip)
    assert status == 2
    assert "fewface[video]" in err


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("SIGINT", 1), ("SIGHUP", 5)],
    ids=["Ctrl-C when silent", "hang-up while running"],
)
def test_a_signal_ends_a_stream_with_its_rows_and_its_recording(
    plain_gallery, face, tmp_path, name, seconds
):
    frames = [face(1, 1)] * 2 * RATE + [face(2, 1)] * seconds * RATE
    with broadcast(frames, then_silent=True) as stream:
        command = ["video", plain_gallery, stream.address, "--format", "jsonl", "-o", "copy.mp4"]
        with subprocess.Popen(
            [sys.executable, "-m", "fewface", *command],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # The tests may be running under `nohup`.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        ) as process:
            first = process.stdout.readline()
            assert seconds > 1 or stream.sent.wait(30)
            process.send_signal(signal.Signals[name])
            rest, err = process.communicate(timeout=8)
    rows = records(first + rest)
    assert (process.returncode, err) == (0, "")
    assert [row["label"] for row in rows] == ["s1", "s2"]
    assert read(tmp_path / "copy.mp4")[-1][0] == pytest.approx(rows[1]["end"], abs=0.1)

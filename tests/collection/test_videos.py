import io
import json
import shutil

import pytest
from PIL import Image

from fewface.collection import survey
from tests.collection.album import every_face, found, group_of, photos_of

clips = pytest.importorskip("tests.video.clips")


@pytest.fixture(scope="module")
def videos(orl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    ann, bob, other = (Image.open(orl / f"s{each}/8.pgm").convert("RGB") for each in (1, 2, 20))
    twice = clips.hold(other, 2.5) + clips.nobody(4) + clips.hold(other, 2.5)
    clips.write(folder / "twice.mp4", twice)
    clips.write(folder / "in turn.mp4", clips.hold(ann, 3) + clips.nobody(2) + clips.hold(bob, 3))
    both = [clips.scene((ann, 30), (bob, 200))] * 3 * clips.RATE
    clips.write(folder / "both.mp4", clips.hold(ann, 2, 30) + both)
    clips.write(folder / "s7-1.MOV", clips.hold(Image.open(orl / "s7/1.pgm").convert("RGB"), 3))
    return folder


@pytest.fixture
def with_videos(named, album, videos):
    shutil.copytree(videos, album, dirs_exist_ok=True)
    report = named.scan(album)
    assert (report.videos, report.passed_over) == (3, {"Live Photo clip": 1})
    return named


def test_search_gives_the_clips_and_the_times(with_videos, album, cli):
    photos = with_videos
    assert found(photos.search("Bob")) == photos_of(2) | {"in turn", "both"}
    assert found(photos.search("Ann", "Bob")) == {"s1+s2-7", "both"}
    assert photos.people() == {"Ann": 9, "Bob": 8}
    lines = cli("search", photos.recognizer.path, "Bob", "--format", "jsonl").out.splitlines()
    [[face]] = [each["faces"] for each in map(json.loads, lines) if "in turn" in each["file"]]
    assert (face["start"], face["end"]) == pytest.approx((5, 8), abs=1)
    assert Image.open(io.BytesIO(photos.photo(face["face"]))).size == clips.SIZE
    assert [len(group.faces) for group in photos.groups()] == [4], "one clip or Live Photo recurs"
    photos.tag()
    assert not list(album.glob("*.mp4.xmp"))
    assert photos.scan(album).read == 0


def test_a_clip_counts_once_in_a_group(photos, album, videos, orl):
    shutil.copy(videos / "twice.mp4", album)
    shutil.copy(orl / "s20/7.pgm", album / "s20-1.pgm")
    photos.scan(album)
    group = group_of(photos, 20)
    assert (len(group.faces), photos.enroll("Di", group.id).faces) == (2, 2)
    [_, clip] = photos.search("Di")
    assert [face.confirmed for face in clip.faces] == [True, True]


def test_statements_and_forgetting_hold_for_clips(with_videos, album, tmp_path):
    photos = with_videos
    [clip] = [face for face in photos.album("Ann") if face.file.stem == "in turn"]
    photos.take_out(clip.id)
    photos.recognizer.forget("Bob")
    faces = photos.summary().faces
    for file in album.glob("*.mp4"):
        file.rename(tmp_path / file.name)
    assert photos.scan(album).dropped == 3
    photos.scan(*tmp_path.glob("*.mp4"))
    assert found(photos.search("Ann")) == photos_of(1) | {"both"}
    assert photos.summary().faces == faces


def test_a_damaged_clip_is_reported_and_without_pyav_clips_are_counted(
    empty, videos, tmp_path, cli, monkeypatch
):
    (folder := tmp_path / "clips").mkdir()
    (folder / "cut.mp4").write_bytes((videos / "both.mp4").read_bytes()[:900])
    assert [problem.name for problem in empty.scan(folder).problems] == [str(folder / "cut.mp4")]
    monkeypatch.setattr(survey, "find_spec", lambda name: None)
    outcome = cli("scan", empty.recognizer.path, videos)
    assert ("4 videos" in outcome.err, "fewface[video]" in outcome.err) == (True, True)


def test_a_scan_that_is_stopped_inside_a_clip_goes_on(empty, videos):
    def stop(done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty.scan(videos, progress=stop)
    assert not empty.summary().finished
    assert (empty.scan(videos).read, empty.summary().finished) == (3, True)


def test_a_cluster_sees_the_same_in_clips(empty, videos, scan_on_cluster):
    remote, tasks = scan_on_cluster(videos)
    assert tasks == 4
    empty.scan(videos)
    assert every_face(remote) == every_face(empty) != []

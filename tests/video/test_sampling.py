import pickle
from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fewface.core.errors import PictureError
from fewface.video import sampling
from fewface.video.decoding import Decoder
from fewface.video.sampling import frame_at, sample_clip
from fewface.video.source import Source
from fewface.video.thinning import Thinning
from tests.video.clips import RATE, hold, nobody, read, restless, scene, write

X264 = {
    "a phone's keyframes": {"g": str(RATE), "sc_threshold": "0"},
    "one keyframe": {"g": "999", "sc_threshold": "0", "bf": "3"},
    "open groups": {"g": "45", "sc_threshold": "0", "x264-params": "open-gop=1"},
}


@pytest.fixture(scope="module")
def sample(people):
    pipeline = people.gallery.snapshot().pipeline
    return lambda clip, **how: sample_clip(clip, pipeline, "the clip", Image.Image.tobytes, **how)


def names(people, clip):
    faces = [{"vector": s.faces[0].vector, "quality": s.faces[0].quality} for s in clip.stays]
    return [people.identify_faces([face])[0].label for face in faces]


@pytest.mark.parametrize("codec", X264.values(), ids=X264)
@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_everyone_who_stays_two_seconds_is_found(
    people, sample, face, tmp_path, monkeypatch, codec, suffix
):
    monkeypatch.setattr(sampling, "SHORT_CLIP", 0)
    frames = nobody(0.35) + [frame for who in (1, 2, 30, 1) for frame in hold(face(who), 2)]
    path = write(tmp_path / f"clip{suffix}", frames, codec=codec)
    clip = sample(path)
    assert (names(people, clip), clip.damage) == (["s1", "s2", None, "s1"], None)
    assert [stay.start for stay in clip.stays] == pytest.approx([0.35, 2.35, 4.35, 6.35], abs=1.1)
    assert [stay.end for stay in clip.stays[:-1]] == [stay.start for stay in clip.stays[1:]]
    assert clip.stays[-1].end == clip.seconds == pytest.approx(8.35, abs=0.11)
    for view in (stay.faces[0] for stay in clip.stays):
        [match] = people.identify(frame_at(path, view.time).image)
        assert match.box.overlap(view.box) > 0.8
        assert match.quality == pytest.approx(view.quality, abs=0.1)


def test_people_together_overlap_and_a_worker_gives_the_same(people, sample, face, tmp_path):
    alone, both = scene((face(1), 10)), scene((face(1), 10), (face(2), 200))
    path = write(tmp_path / "clip.mp4", [alone] * 2 * RATE + [both] * 2 * RATE)
    here, there = sample(path, jobs=2), pickle.loads(pickle.dumps(sample(path.read_bytes())))
    assert names(people, here) == names(people, there) == ["s1", "s2"]
    assert [s[:2] for s in here.stays] == [s[:2] for s in there.stays] == [(0, 4), (1.5, 4)]


def test_one_person_gives_a_bounded_number_of_faces(sample, face, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "STAYS_PER_PERSON", 3)
    frames = [f for photo in range(1, 9) for f in [scene((face(1, photo), 9))] * 2 + [scene()] * 2]
    clip = sample(write(tmp_path / "a.mp4", frames, times=range(len(frames)), codec={"g": "1"}))
    assert (len(clip.stays), clip.stays[0].start, clip.stays[-1].end) == (3, 0, 29)
    assert all(len(stay.faces) <= sampling.FACES_PER_STAY for stay in clip.stays)


def test_tags_and_turns_leave_the_digest_alone(sample, face, tmp_path):
    def turn(stream):
        stream.set_display_rotation(90)
        stream.container.metadata["title"] = "Party"

    plain = sample(write(tmp_path / "a.mp4", hold(face(1), 0.2)))
    turned = sample(write(tmp_path / "b.mp4", hold(face(1), 0.2), prepare=turn))
    other = sample(write(tmp_path / "c.mp4", hold(face(2), 0.2)))
    assert plain.pixels == turned.pixels != other.pixels
    assert (turned.orientation, turned.size) == (8, plain.size[::-1])


def test_damage_keeps_what_came_before(people, sample, face, tmp_path):
    content = write(tmp_path / "clip.mkv", restless(face(1, 1))).read_bytes()
    clip = sample(content[: len(content) // 2])
    assert names(people, clip) == ["s1"]
    assert clip.damage.startswith("the clip is truncated")
    for nothing in (b"", b"No video", tmp_path / "0"):
        with pytest.raises(PictureError, match="the clip"):
            sample(nothing)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.webm"])
def test_the_frame_at_a_time_is_the_one_that_shows_then(face, tmp_path, name):
    path = write(tmp_path / name, [scene((face(1), 5 * i)) for i in range(30)])
    frames = read(path)
    for index in (0, 9, 10, 29):
        found = np.asarray(frame_at(path, frames[index][0] + 0.01).image, int)
        assert np.argmin([np.abs(found - image).mean() for _, image in frames]) == index


@settings(max_examples=25)
@given(
    st.integers(1, 130),
    st.integers(0, 3),
    st.booleans(),
    st.sampled_from([".mp4", ".mkv", ".ts", ".h264"]),
)
def test_looks_are_whole_frames_and_never_far_apart(
    tmp_path_factory, keyframes, b_frames, is_open, suffix
):
    codec = {"g": str(keyframes), "bf": str(b_frames), "sc_threshold": "0"}
    codec["x264-params"] = f"open-gop={int(is_open)}"
    frames = [Image.linear_gradient("L").rotate(2 * i).resize((32, 32)) for i in range(8 * RATE)]
    path = write(tmp_path_factory.mktemp("clip") / f"a{suffix}", frames, codec=codec)

    def decoded(thinning):
        with Decoder(Source(path), 1) as decoder:
            decoder.thin_out(thinning)
            found = {f.time: f.picture.planes[0].tobytes() for f in decoder.frames(Event())}
            assert decoder.damage() is None
        return found

    looks, every = decoded(Thinning(2.005)), decoded(None)
    assert looks.items() <= every.items()
    assert max(np.diff([min(every), *looks, max(every)])) <= 2.005
    assert min(looks) == min(every) and len(looks) <= 9

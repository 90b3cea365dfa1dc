"""`--blur`, judged frame by frame by how much of each face's detail is left."""

import shutil

import av
import numpy as np
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.errors import UsageError
from fewface.video import Video
from tests.video.clips import RATE, TONE, read, read_tone, scene, write

STRANGER = 30


def detail(image, x):
    """The fine contrast of the features of a face at `x`, as far as they are in view."""
    left, right = max(round(x) + 18, 0), min(round(x) + 74, image.width)
    grey = np.asarray(image.convert("L"), float)[65:120, left : max(right, left)]
    return np.abs(np.diff(grey, 2, axis=0)).mean() if grey.shape[1] > 3 else None


def shown(frames, copy, places):
    """For each frame in which the face is in view, whether it shows."""
    pairs = zip(frames, (image for _, image in read(copy)), places, strict=True)
    details = [(detail(old, x), detail(new, x)) for old, new, x in pairs]
    return [new > 0.4 * old for old, new in details if old]


@pytest.mark.parametrize("is_file", [True, False], ids=["file", "live"])
def test_a_stranger_is_hidden_from_edge_to_edge_and_the_named_are_not(
    people, face, tmp_path, is_file
):
    places = [-100 + 12 * min(i, 20 - i) for i in range(21)]
    frames = [scene((face(1), 200), (face(STRANGER), x)) for x in places]
    source = (
        {"source": write(tmp_path / "a.mp4", frames)}
        if is_file
        else {"source": frames, "fps": RATE}
    )
    list(Video(people, output=(copy := tmp_path / "b.mp4"), blur=True, **source))
    assert set(shown(frames, copy, places)) == {False}
    assert shown(frames, copy, [200] * 21) == [True] * 21


def test_a_stranger_in_one_frame_or_behind_something_is_hidden(people, face, tmp_path):
    who = [STRANGER, 1, 1, 1, 1, STRANGER, 1, 1, 1, 1, STRANGER]
    frames = [scene((face(each), 110)) for each in who]
    list(Video(people, write(tmp_path / "a.mp4", frames), copy := tmp_path / "b.mp4", blur=True))
    assert shown(frames, copy, [110] * len(who)) == [each == 1 for each in who]

    slats = Image.fromarray(np.tile(np.uint8([0, 0, 255, 255]), (160, 13)).T.copy()).resize(
        (70, 160)
    )
    frames = [scene((face(STRANGER), 110), (slats, 110 if 2 < i < 9 else 250)) for i in range(12)]
    list(Video(people, write(tmp_path / "c.mp4", frames), copy := tmp_path / "d.mp4", blur=True))
    assert set(shown(frames, copy, [110] * 12)) == {False}


def test_only_hides_that_person(people, face, tmp_path):
    frames = [scene((face(1), 0), (face(2), 115), (face(STRANGER), 228))] * 3
    clip, copy = write(tmp_path / "a.mp4", frames), tmp_path / "b.mp4"
    list(Video(people, clip, copy, blur=True, only=["s1"]))
    assert [set(shown(frames, copy, [x] * 3)) for x in (0, 115, 228)] == [{False}, {True}, {True}]
    with pytest.raises(UsageError, match="blur=True"):
        Video(people, clip, copy, only=["s1"])


def test_the_copy_keeps_the_sound_and_drops_the_place(people, face, tmp_path):
    def prepare(stream):
        stream.container.metadata["location"] = "+48.8577+002.2950/"
        stream.metadata["handler_name"] = "Zoe's phone"

    clip = write(
        tmp_path / "a.mov", [scene((face(STRANGER), 9))] * 10, sound="aac", prepare=prepare
    )
    list(Video(people, clip, copy := tmp_path / "b.mov", blur=True))
    assert read_tone(copy) == pytest.approx((0.5, TONE), rel=0.1)
    for path, is_there in (clip, True), (copy, False):
        with av.open(str(path)) as file:
            tags = f"{file.metadata}{file.streams.video[0].metadata}"
        assert ("48.8577" in tags, "Zoe" in tags) == (is_there, is_there)
    with pytest.raises(UsageError, match="--force"):
        Video(people, clip, copy)


def test_a_recording_ends_if_the_person_to_hide_is_renamed(gallery, face, tmp_path):
    people, frames = Recognizer(shutil.copy(gallery, tmp_path)), [scene((face(1), 110))] * 2

    def camera():
        yield from frames
        people.rename("s1", "Ann")
        yield from frames

    with pytest.raises(UsageError, match="nobody called s1"):
        list(Video(people, camera(), copy := tmp_path / "a.mp4", blur=True, only="s1"))
    assert shown(frames, copy, [110] * 2) == [False] * 2

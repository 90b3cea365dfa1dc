"""Timing, rotation, sound and damage. Clips of ready-made crops keep these quick."""

import gc
import os
import socket
import threading
import tracemalloc
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.errors import PictureError, UsageError
from fewface.images.drawing import NAMED
from fewface.video import Video
from fewface.video.decoding import Decoder
from fewface.video.naming import Subject
from tests.video.clips import (
    RATE,
    TONE,
    has_colour,
    playlist,
    read,
    read_tone,
    restless,
    spans,
    write,
)


@pytest.fixture(scope="module")
def people(plain_gallery):
    return Recognizer(plain_gallery)


@pytest.fixture(scope="module")
def frames(face):
    return [face(1, 1)] * RATE + [face(2, 1)] * RATE


ROWS = [("s1", 0, 1), ("s2", 1, 2)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov", ".ts", ".flv"])
def test_containers(people, frames, tmp_path, suffix):
    rows = spans(Video(people, write(tmp_path / f"clip{suffix}", frames)))
    shift = rows[0][1]
    assert shift <= 0.1
    assert [(name, round(a - shift, 2), round(b - shift, 2)) for name, a, b in rows] == ROWS


def test_a_gif_keeps_each_frames_delay(people, face, tmp_path):
    face(1, 1).save(tmp_path / "a.gif", append_images=[face(2, 1)], duration=[1500, 300])
    assert spans(Video(people, tmp_path / "a.gif")) == [("s1", 0, 1.5), ("s2", 1.5, 1.8)]


def test_time_counts_from_the_start_of_a_recorded_broadcast(people, frames, tmp_path):
    clip = write(tmp_path / "clip.ts", frames, times=[500 + i / RATE for i in range(2 * RATE)])
    assert spans(Video(people, clip)) == ROWS


@pytest.mark.parametrize("sound", [None, "aac"])
@pytest.mark.parametrize("second_start", [0, 500, 502, 900])
def test_whole_recordings_that_are_joined_are_not_damaged(
    people, frames, tmp_path, sound, second_start
):
    parts = [
        write(
            tmp_path / "part.ts", frames, sound=sound, options={"output_ts_offset": str(start)}
        ).read_bytes()
        for start in (500, second_start)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    times = [moment.time for moment in Video(people, tmp_path / "joined.ts").moments()]
    assert np.diff(times) == pytest.approx([1 / RATE] * (4 * RATE - 1), abs=0.03 if sound else 1e-6)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_frame_rate_is_kept(people, face, tmp_path, suffix):
    times = [0, 0.02, 0.04, 0.9, 3.0, 3.013, 3.5, 3.55]
    clip = write(tmp_path / f"clip{suffix}", [face(1, 1)] * 4 + [face(2, 1)] * 4, times=times)
    first, second = Video(people, clip, copy := tmp_path / f"copy{suffix}")
    assert spans([first]) == [("s1", 0, 3)]
    assert (second.label, second.start) == ("s2", 3)
    assert [time for time, _ in read(copy)] == pytest.approx(times, abs=0.001)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phones_rotation_is_honoured(people, face, tmp_path, degrees, mirrored):
    upright = face(1, 1)
    stored = upright.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else upright
    clip = write(
        tmp_path / "clip.mp4",
        [stored.rotate(-degrees, expand=True)] * 2,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    [moment, _] = Video(people, clip, tmp_path / "copy.mp4").moments()
    assert np.abs(np.asarray(moment.image, int) - upright).mean() < 4
    with av.open(str(tmp_path / "copy.mp4")) as copy:
        frame = next(copy.decode(video=0))
    assert (frame.width, frame.height, frame.rotation) == (*upright.size, 0)


def test_oblong_pixels_are_made_square(people, face, tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    clip = write(tmp_path / "clip.mp4", [face(1, 1).resize((46, 112))] * 2, prepare=prepare)
    assert next(Video(people, clip).moments()).image.size == (92, 112)


@pytest.mark.parametrize(
    ("source", "codec", "copy"),
    [
        ("a.mp4", "aac", "b.mp4"),
        ("a.mp4", "aac", "b.mkv"),
        ("a.ts", "aac", "b.mov"),
        ("a.mkv", "libopus", "b.mp4"),
        ("a.mov", "pcm_s16le", "b.mp4"),
    ],
)
def test_the_copy_keeps_the_sound(people, frames, tmp_path, source, codec, copy):
    clip = write(tmp_path / source, frames, sound=codec)
    assert len(list(Video(people, clip, tmp_path / copy))) == 2
    seconds, pitch = read_tone(tmp_path / copy)
    assert (seconds, pitch) == (pytest.approx(2, abs=0.06), pytest.approx(TONE, abs=1))
    assert len(read(tmp_path / copy)) == len(frames)
    starts = []
    for path in (clip, tmp_path / copy):
        with av.open(str(path)) as file:
            starts.append(next(file.decode(audio=0)).time - read(path)[0][0])
    assert starts[1] == pytest.approx(starts[0], abs=0.03)


def test_the_copy_keeps_colours_and_an_odd_size(people, tmp_path):
    colour = (200, 40, 120)
    Image.new("RGB", (33, 21), colour).save(tmp_path / "a.gif")
    assert list(Video(people, tmp_path / "a.gif", tmp_path / "b.mp4")) == []
    [(_, image)] = read(tmp_path / "b.mp4")
    assert image.size == (34, 22)
    assert image.getpixel((10, 10)) == pytest.approx(colour, abs=4)


def test_the_copy_keeps_its_size_when_the_frames_change_theirs(people, tmp_path):
    sizes = (64, 32), (32, 32)
    list(Video(people, [Image.new("RGB", size, "white") for size in sizes], tmp_path / "a.mp4"))
    _, (_, image) = read(tmp_path / "a.mp4")
    assert [image.getpixel((x, 16))[0] for x in (4, 32, 60)] == pytest.approx([0, 255, 0], abs=4)


def test_an_unfinished_run_leaves_nothing(people, frames, tmp_path):
    clip = write(tmp_path / "clip.mp4", frames)

    def interrupt(done, total):
        if done >= total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(Video(people, clip, tmp_path / "copy.mp4", progress=interrupt))
    assert list(tmp_path.iterdir()) == [clip]


def test_the_copy_replaces_only_an_earlier_copy(people, plain_gallery, frames, tmp_path):
    clip, other = (write(tmp_path / name, frames[:2]) for name in ("clip.mp4", "other.mp4"))
    (tmp_path / "clip-link.mp4").symlink_to(clip)
    (tmp_path / "gallery.mp4").hardlink_to(plain_gallery)
    for name in ("clip.mp4", "clip-link.mp4", "gallery.mp4"):
        with pytest.raises(UsageError, match="is an input"):
            Video(people, clip, tmp_path / name, force=True)
    with pytest.raises(UsageError, match="--force"):
        Video(people, clip, other)
    for force in (True, False):
        before = other.stat().st_ino
        list(Video(people, clip, other, force=force))
        assert other.stat().st_ino != before


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.gif"])
def test_a_truncated_file_gives_its_start_and_an_error(people, face, tmp_path, name):
    clip, frames, rows = tmp_path / name, restless(face(1, 1)), []
    if clip.suffix == ".gif":
        frames[0].save(clip, append_images=frames[1:], duration=1000 / RATE)
    else:
        write(clip, frames, options={"movflags": "faststart"} if clip.suffix == ".mp4" else None)
    os.truncate(clip, clip.stat().st_size // 2)
    with pytest.raises(PictureError, match="truncated"):
        rows.extend(Video(people, clip, tmp_path / "copy.mp4"))
    assert (rows[0].label, rows[0].start) == ("s1", 0)
    assert rows[0].end == pytest.approx(1.5, abs=0.3)
    assert len(read(tmp_path / "copy.mp4")) == pytest.approx(1.5 * RATE, abs=6)


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts", "a.webm", "live.webm", "live.mkv"])
def test_a_file_that_is_cut_anywhere_says_so(people, face, tmp_path, name):
    """A `live` file states no length, like those that browsers record."""
    options = {"live": "1"} if name.startswith("live") else None
    clip = write(tmp_path / name, restless(face(1, 1))[:RATE], options=options)
    assert [row.label for row in Video(people, clip)] == ["s1"]
    for share in (0.75 if name == "a.webm" else 0.99, 0.8, 0.55):
        os.truncate(clip, int(clip.stat().st_size * share) | 1)
        with pytest.raises(PictureError, match="truncated"):
            list(Video(people, clip))


def test_tags_in_any_encoding_do_no_harm(people, frames, tmp_path):
    def prepare(stream):
        stream.container.metadata["title"] = "Zoe's party"

    clip = write(tmp_path / "clip.mkv", frames, prepare=prepare)
    clip.write_bytes(clip.read_bytes().replace(b"Zoe's", "Zoë's".encode("cp1252")))
    assert spans(Video(people, clip)) == ROWS


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_reading_goes_on_after_damage(people, face, tmp_path, name):
    clip, rows = write(tmp_path / name, restless(face(1, 1))), []
    with clip.open("r+b") as file:
        file.seek(clip.stat().st_size // 3)
        file.write(bytes(3000))
    with pytest.raises(PictureError, match="damaged"):
        rows.extend(Video(people, clip))
    assert rows[-1].label == "s1"
    assert rows[-1].end >= 3


@pytest.mark.parametrize("content", [b"", b"Not a video.\n" * 200, bytes(range(256)) * 40])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.gif", "a.h264"])
def test_what_is_no_video_is_refused(people, tmp_path, content, name):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PictureError, match=name):
        list(Video(people, tmp_path / name, tmp_path / "copy.mp4"))
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.mp4"])
@pytest.mark.parametrize("target", ["clip.ts", "http://127.0.0.1:{}/clip.ts"])
def test_a_playlist_is_not_followed(people, frames, tmp_path, monkeypatch, name, target):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "clip.ts", frames)
    with socket.create_server(("127.0.0.1", 0)) as server:
        target = target.format(server.getsockname()[1])
        concat = f"ffconcat version 1.0\nfile '{target}'\n"
        (tmp_path / name).write_text(playlist(target) if name.endswith("m3u8") else concat)
        with pytest.raises(PictureError, match="playlist"):
            list(Video(people, name))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["0", "concat:a|b.mp4", "frame%d.mp4", "-é.mp4"])
def test_a_files_name_is_only_a_name(people, frames, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "clip.mp4", frames).rename(name)
    assert spans(Video(people, name, f"pipe:{name}.mp4")) == ROWS
    assert len(read(tmp_path / f"pipe:{name}.mp4")) == len(frames)


def test_a_pipe_is_read_whole(people, frames, tmp_path):
    content = write(tmp_path / "clip.mkv", frames).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert spans(Video(people, pipe, tmp_path / "copy.mp4")) == ROWS
    assert len(read(tmp_path / "copy.mp4")) == len(frames)


def test_nothing_is_kept_of_frames_and_people_that_have_passed(weights, people, frames, tmp_path):
    clip = write(tmp_path / "clip.mp4", frames[RATE - 2 : RATE + 2] * 24)
    held = []
    tracemalloc.start()
    try:
        for index, _ in enumerate(Video(people, clip)):
            if index in range(8, 13) or index in range(38, 43):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # One track alone holds about 80 kB. Other threads' work comes and goes, so take the least.
    assert min(held[5:]) - min(held[:5]) < 200_000


def test_the_copy_of_another_video_is_kept(people, frames, tmp_path):
    first, second = (write(tmp_path / f"{n}.mp4", frames[:n]) for n in (2, 3))
    list(Video(people, first, copy := tmp_path / "copy.mp4"))
    with pytest.raises(UsageError, match="--force"):
        Video(people, second, copy)
    list(recording := Video(people, frames[:4], copy))
    assert (len(read(copy)), len(read(recording.output))) == (2, 4)
    list(Video(people, first.rename(tmp_path / "moved.mp4"), copy))


@pytest.mark.parametrize("sound", ["aac", "libopus"])
@pytest.mark.parametrize(("trouble", "readings"), [(None, 1), ("late", 2), ("changed", 2)])
def test_a_file_is_read_again_only_if_a_name_is_not_known_in_time(
    people, face, tmp_path, monkeypatch, trouble, readings, sound
):
    clip = write(tmp_path / "a.mkv", [face(1, 1)] * RATE + [face(2, 1)] * 2 * RATE, sound=sound)
    opened, inspect, appearance = [], Decoder._inspect, Subject.appearance
    monkeypatch.setattr(Decoder, "_inspect", lambda *given: opened.append(inspect(*given)))
    if trouble == "late":
        monkeypatch.setattr(Subject, "is_settled", property(lambda each: each.number == 1))
    elif trouble == "changed":

        def unknown_at_first(subject):
            row = appearance(subject)
            return replace(row, label=None) if 1 < row.end < 2 and row.start else row

        monkeypatch.setattr(Subject, "appearance", unknown_at_first)
    assert spans(Video(people, clip, copy := tmp_path / "b.mp4")) == [("s1", 0, 1), ("s2", 1, 3)]
    assert len(opened) == readings
    assert [has_colour(image, NAMED) for _, image in read(copy)] == [True] * 3 * RATE
    assert read_tone(copy) == pytest.approx((3, TONE), rel=0.02)

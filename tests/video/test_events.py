"""What a door or a kiosk needs: its own frames, track numbers, events, clocks and a summary."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewface import Recognizer
from fewface.core.errors import PictureError, UsageError
from fewface.core.faces import Box
from fewface.video import Appearance, Video, summarise
from tests.video.clips import RATE, broadcast, hold, nobody, read, spans, write

NOON = datetime(2024, 5, 1, 12, tzinfo=timezone(timedelta(hours=2)))
STRANGER = 30


@pytest.fixture(scope="module")
def plain(plain_gallery):
    return Recognizer(plain_gallery)


def test_four_visits_are_four_arrivals_and_four_departures(people, face):
    visitors = [(1, 0.5), (2, 0.5), (STRANGER, 1.5), (1, 0.5)]
    frames = [f for who, seconds in visitors for f in hold(face(who), seconds) + nobody(1)]
    moments = list(Video(people, frames, fps=RATE).moments())
    told = [(e.kind, e.match.label, e.time, m.time) for m in moments for e in m.events]
    assert [event[:3] for event in told] == [
        (kind, label, pytest.approx(time))
        for label, start, end in [("s1", 0, 0.5), ("s2", 1.5, 2), (None, 3, 4.5), ("s1", 5.5, 6)]
        for kind, time in [("arrival", start), ("departure", end)]
    ]
    delays = [told_at - time for *_, time, told_at in told]
    assert delays[::2] == pytest.approx([0, 0, 1, 0], abs=0.06)
    assert max(delays[1::2]) < 0.95
    numbers = [event.match.track for moment in moments for event in moment.events]
    assert numbers == [1, 1, 2, 2, 3, 3, 4, 4]
    assert {match.track for moment in moments[:RATE] for match in moment.matches} == {1}


def test_a_brief_stranger_and_the_videos_end_still_give_both_events(plain, face):
    frames = [face(STRANGER)] * 3 + [face(1, 1)] * 3
    events = [(e.kind, e.match.label) for e in Video(plain, frames).events()]
    assert events == [(k, who) for who in (None, "s1") for k in ("arrival", "departure")]


def test_a_name_that_comes_after_the_arrival_is_announced(plain, face, monkeypatch):
    from fewface.video.naming import Subject

    so_far = Subject.so_far

    def slow(subject):
        match = so_far(subject)
        return match if subject.track.end > 1.5 else type(match)(**vars(match) | {"label": None})

    monkeypatch.setattr(Subject, "so_far", slow)
    events = Video(plain, [face(1, 1)] * 10, fps=4).events()
    assert [(event.kind, event.time, event.match.label) for event in events] == [
        ("arrival", 0, None),
        ("recognition", 1.5, "s1"),
        ("departure", 2.5, "s1"),
    ]


def test_own_frames_give_what_their_file_gives(people, face, tmp_path):
    clip = write(tmp_path / "clip.mp4", hold(face(1), 0.3) + hold(face(2), 0.3))
    rows = list(Video(people, clip))
    own = list(Video(people, [(time, np.asarray(image)) for time, image in read(clip)]))
    assert spans(own) == spans(rows) == [("s1", 0, 0.3), ("s2", 0.3, 0.6)]
    assert [row.score for row in own] == pytest.approx([row.score for row in rows], abs=0.02)


def test_own_frames_are_taken_one_at_a_time_and_may_share_a_buffer(plain, face):
    buffer, taken = np.zeros((112, 92, 3), np.uint8), []

    def camera():
        for who in (1, 2, 3):
            buffer[:] = face(who, 1)
            taken.append(who)
            yield buffer

    video = Video(plain, camera())
    for moment in video.moments():
        assert [match.label for match in moment.matches] == [f"s{taken[-1]}"]
        if len(taken) == 2:
            video.stop()
    assert taken == [1, 2]


def test_own_frames_may_carry_the_clock(plain, face, tmp_path):
    frames = [(NOON + timedelta(seconds=i / 2), face(1 + i // 2, 1)) for i in range(4)]
    rows = list(Video(plain, frames, tmp_path / "door.mp4"))
    assert spans(rows) == [("s1", 0, 1), ("s2", 1, 2)]
    assert rows[1].to_dict()["end_clock"] == "2024-05-01T12:00:02.000+02:00"
    list(Video(plain, [(1.7e9 + i, face(1, 1)) for i in range(3)], tmp_path / "late.mp4"))
    assert [time for time, _ in read(tmp_path / "late.mp4")] == [0, 1, 2]


@pytest.mark.parametrize("time", [0.5, float("nan"), float("inf"), "2", None])
def test_a_wrong_time_is_refused(plain, face, time):
    with pytest.raises(UsageError, match="Frame 1"):
        list(Video(plain, [(1, face(1, 1)), (time, face(1, 1))]))


def test_a_frame_that_is_no_picture_is_refused(plain, face):
    with pytest.raises(PictureError, match="frame 1"):
        list(Video(plain, [face(1, 1), None]))


@pytest.mark.parametrize(
    ("name", "tags", "clock"),
    [
        ("a.mp4", {"creation_time": "2024-05-01T10:00:00Z"}, "2024-05-01T10:00:01.000+00:00"),
        ("a.mkv", {"creation_time": "2024-05-01T10:00:00Z"}, "2024-05-01T10:00:01.000+00:00"),
        (
            "a.mov",
            {
                "creation_time": "2025-01-01T00:00:00Z",
                "com.apple.quicktime.creationdate": "2024-05-01T12:00:00+0200",
            },
            "2024-05-01T12:00:01.000+02:00",
        ),
        ("a.mp4", {"creation_time": "1970-01-01T00:00:07Z"}, None),
        ("a.mp4", {}, None),
    ],
)
def test_a_file_that_states_its_time_gives_the_clock(plain, face, tmp_path, name, tags, clock):
    clip = write(
        tmp_path / name,
        [face(1, 1), face(2, 1)],
        times=[0, 1],
        prepare=lambda stream: stream.container.metadata.update(tags),
        options={"movflags": "use_metadata_tags"} if name == "a.mov" else None,
    )
    assert list(Video(plain, clip))[1].to_dict()["start_clock"] == clock


def test_a_live_source_gives_this_machines_clock(plain, face):
    before = datetime.now(UTC)
    with broadcast([face(1, 1)] * RATE, pace=0) as stream:
        [row] = Video(plain, stream.address)
    assert before <= row.start_clock <= datetime.now(UTC)


@given(st.lists(st.tuples(st.sampled_from(["Ann", "Bob", None]), *[st.integers(0, 99)] * 2)))
def test_a_summary_has_each_persons_first_and_last_sighting(stays):
    def at(seconds):
        return NOON + timedelta(seconds=seconds)

    rows = [
        Appearance(
            who, 0, 0, Box(0, 0, 1, 1), (), track=0, start=a, end=a + length, start_clock=at(a)
        )
        for who, a, length in stays
    ]
    summary = summarise(rows)
    assert [each.first for each in summary] == sorted(each.first for each in summary)
    assert sum(each.appearances for each in summary) == len(rows)
    for label, *facts in summary:
        starts, lengths = np.array([stay[1:] for stay in stays if stay[0] == label]).T
        first, last = int(starts.min()), int((starts + lengths).max())
        assert facts == [len(starts), lengths.sum(), first, last, at(first), at(last)]

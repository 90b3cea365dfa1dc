import numpy as np
import pytest
from PIL import Image, ImageFilter

from fewface import Recognizer
from fewface.encoders.embedder import Embedder
from fewface.images.drawing import NAMED, UNKNOWN
from fewface.video import Video
from fewface.video.following import Follower
from fewface.video.reidentification import Reidentifier
from tests.video.clips import RATE, has_colour, hold, nobody, read, scene, spans, write

STRANGER, OTHER_STRANGER = 30, 33


@pytest.fixture
def watch(people, tmp_path):
    def run(frames, recognizer=people):
        return spans(Video(recognizer, write(tmp_path / "clip.mp4", frames)))

    return run


def crossing(front, behind, steps=30):
    return [scene((behind, 215 - 7 * i), (front, 5 + 7 * i)) for i in range(steps + 1)]


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


def test_a_cut_to_another_person_in_the_same_place_hands_on_no_name(watch, face):
    frames = [frame for who in (1, STRANGER, OTHER_STRANGER, 2) for frame in hold(face(who), 0.5)]
    assert watch(frames) == [("s1", 0, 0.5), (None, 0.5, 1), (None, 1, 1.5), ("s2", 1.5, 2)]


def test_a_stranger_in_one_frame_is_not_named_in_it(people, face, tmp_path):
    frames = hold(face(1), 0.35) + hold(face(STRANGER), 1 / RATE) + hold(face(1), 0.4)
    clip, copy = write(tmp_path / "clip.mp4", frames), tmp_path / "copy.mp4"
    assert spans(Video(people, clip, copy)) == [
        ("s1", 0, 0.35),
        (None, 0.35, 0.4),
        ("s1", 0.4, 0.8),
    ]
    drawn = [(has_colour(image, NAMED), has_colour(image, UNKNOWN)) for _, image in read(copy)]
    assert drawn == [(True, False)] * 7 + [(False, True)] + [(True, False)] * 8
    labels = [[match.label for match in moment.matches] for moment in Video(people, clip).moments()]
    assert labels == [["s1"]] * 7 + [[None]] + [["s1"]] * 8


@pytest.mark.parametrize(("first", "second"), [(1, STRANGER), (STRANGER, 1)])
def test_a_dissolve_hands_on_no_name(watch, face, first, second):
    before, after = scene((face(first), 110)), scene((face(second), 110))
    dissolve = [Image.blend(before, after, i / 20) for i in range(20)]
    rows = watch([before] * 10 + dissolve + [after] * 30)
    assert (rows[0][0], rows[-1][0]) == tuple("s1" if who == 1 else None for who in (first, second))
    assert not any(row[0] for row in rows[1:-1])
    assert 0.5 < rows[0][2] <= rows[-1][1] <= 1.5


@pytest.mark.parametrize(("front", "behind"), [(1, STRANGER), (STRANGER, 1), (1, 2)])
def test_people_who_cross_keep_their_own_names(people, face, tmp_path, front, behind):
    clip = write(tmp_path / "clip.mp4", crossing(face(front), face(behind)) + nobody(0.9))
    names = [None if who == STRANGER else f"s{who}" for who in (front, behind)]
    moments = list(Video(people, clip).moments())
    rows = [event.match for each in moments for event in each.events if event.kind == "departure"]
    assert sorted(spans(rows), key=str) == sorted(((name, 0, 1.55) for name in names), key=str)
    for index, moment in enumerate(moments):
        places = dict(zip(names, (51 + 7 * index, 261 - 7 * index), strict=True))
        for match in moment.matches:
            assert abs(match.box.x + match.box.width / 2 - places[match.label]) < 30
    assert len(moments[0].matches) == len(moments[30].matches) == 2


def test_a_head_that_rolls_over_stays_one_appearance(watch, face):
    head = scene((face(1), 34), size=(160, 160))
    turned = [head.rotate(angle, Image.Resampling.BILINEAR) for angle in range(0, 180, 6)]
    assert watch([scene((image, 80)) for image in turned]) == [("s1", 0, 1.5)]


def test_a_short_absence_is_bridged_and_a_long_one_is_not(watch, face):
    stay = hold(face(1), 0.25)
    rows = watch(stay + nobody(0.25) + stay + nobody(1) + stay)
    assert rows == [("s1", 0, 0.75), ("s1", 1.75, 2)]


def test_something_that_passes_in_front_splits_nothing(watch, face):
    bar = Image.new("RGB", (40, 160), "tan")
    frames = [scene((face(1), 110), (bar, x)) for x in range(50, 230, 6)]
    assert watch(frames) == [("s1", 0, 1.5)]


def test_a_moment_out_of_focus_splits_nothing(watch, face):
    radii = [0] * 6 + [2, 4, 6, 7, 6, 4, 2] + [0] * 7
    frames = [scene((face(1), 110)).filter(ImageFilter.GaussianBlur(radius)) for radius in radii]
    assert watch(frames) == [("s1", 0, 1)]


def test_a_small_face_in_two_frames_is_found(watch, face):
    small = face(2).resize((37, 45), Image.Resampling.LANCZOS)
    assert watch(nobody(0.35) + hold(small, 0.1) + nobody(0.3)) == [("s2", 0.35, 0.45)]


def test_a_picture_on_its_side_is_read_without_being_told(watch, face):
    frames = [frame.rotate(90, expand=True) for frame in hold(face(1), 0.5)]
    assert watch(frames) == [("s1", 0, 0.5)]


def test_rows_come_in_order_of_their_start(watch, face):
    alone, both = scene((face(1), 10)), scene((face(1), 10), (face(2), 200))
    assert watch([alone] * 4 + [both] * 4 + [alone] * 20) == [("s1", 0, 1.4), ("s2", 0.2, 0.4)]


@pytest.mark.parametrize(("name", "count"), [("two-people.gif", 2), ("three-people.gif", 3)])
def test_each_person_of_a_real_clip_is_one_appearance(people, shared_data, name, count):
    rows = spans(Video(people, shared_data / "video" / name))
    assert rows == [rows[0]] * count
    assert rows[0][:2] == (None, 0)


def test_most_frames_are_neither_scanned_nor_embedded(people, shared_data, monkeypatch):
    probes = calls_of(monkeypatch, Reidentifier, "probe")
    scans = calls_of(monkeypatch, Follower, "scan")
    moments = list(Video(people, shared_data / "video/book.mkv").moments())
    assert all(len(moment.matches) == 1 for moment in moments)
    assert 0 < len(probes) < len(moments) / 8
    assert 0 < len(scans) < len(moments) / 4


def test_results_are_the_same_on_any_number_of_cores(gallery, face, tmp_path):
    clip = write(tmp_path / "clip.mp4", crossing(face(1), face(2))[:14])
    one, several = (list(Video(Recognizer(gallery, jobs=jobs), clip)) for jobs in (1, 3))
    assert len(one) == 2
    assert one == several


def test_a_still_face_scores_as_its_photo_does(people, face, tmp_path):
    clip = write(tmp_path / "clip.mp4", [scene((face(3), 110))] * 5)
    [photo], [row] = people.identify(read(clip)[0][1]), Video(people, clip)
    assert (row.label, row.threshold, row.box) == (photo.label, photo.threshold, photo.box)
    assert row.score == pytest.approx(photo.score, abs=0.02)


@pytest.mark.parametrize(("method", "detector"), [("gradient", "cascade"), ("eigenfaces", "none")])
def test_without_weights_a_cut_still_ends_a_name(
    no_weights, some_of_orl, face, tmp_path, method, detector
):
    path = tmp_path / "people.fewface"
    Recognizer.train(some_of_orl(5, 3), path, method=method, detector=detector)
    frames = hold(face(3, 1), 0.5) + hold(face(STRANGER), 0.5)
    clip = write(tmp_path / "clip.mp4", frames)
    first, second = Video(Recognizer(path, closed_set=True), clip)
    assert spans([first]) == [("s3", 0, 0.5)]
    assert (second.start, second.end) == (0.5, 1)
    assert list(Video(Recognizer(path), clip))[-1].label is None


def test_expressions_are_smoothed_and_can_stand_alone(gallery, expressions, moods, tmp_path):
    neutral, smiling = moods
    frames = hold(neutral, 1) + hold(smiling, 0.1) + hold(neutral, 0.4) + hold(smiling, 2)
    clip = write(tmp_path / "clip.mp4", frames)
    both = Recognizer(gallery, expression=expressions)
    labels = [moment.matches[0].expression.label for moment in Video(both, clip).moments()]
    [change] = np.flatnonzero(np.array(labels[1:]) != labels[:-1])
    assert (labels[0], labels[-1]) == ("neutral", "smiling")
    assert 1.4 < change / RATE < 2.2
    [row] = Video(Recognizer(expressions), clip, tmp_path / "copy.mp4")
    assert (row.label, row.threshold, row.expression) == ("smiling", None, None)
    assert all(has_colour(image, NAMED) for _, image in read(tmp_path / "copy.mp4"))


def test_the_built_in_expressions_follow_the_face(gallery, moods):
    neutral, smiling = moods
    video = Video(Recognizer(gallery, expression="builtin"), [neutral] * 5 + [smiling] * 5, fps=4)
    labels = [moment.matches[0].expression.label for moment in video.moments()]
    assert (labels[0], labels[-1]) == ("neutral", "happy")


@pytest.mark.parametrize(("is_busy", "latest"), [(False, 0.75), (True, 1.3)])
def test_a_small_face_that_drifts_into_a_large_frame_is_found_soon(people, face, is_busy, latest):
    small = face(2).resize((37, 45), Image.Resampling.LANCZOS)
    walls = [Image.new("RGB", (1280, 600), (70 + 3 * i * is_busy,) * 3) for i in range(30)]
    frames = [
        scene((wall, 0), (small, -60 + 6 * i), size=(1280, 720)) for i, wall in enumerate(walls)
    ]
    [row] = Video(people, frames, fps=RATE)
    assert (row.label, row.end) == ("s2", pytest.approx(1.5))
    assert row.start <= latest


def test_a_users_network_tracks_alone(own_model, some_of_orl, face, tmp_path, monkeypatch):
    people = Recognizer.train(some_of_orl(3, 2), tmp_path / "g.fewface", features=own_model)
    used, encode = set(), Embedder.encode
    monkeypatch.setattr(Embedder, "encode", lambda e, crop: used.add(e.source) or encode(e, crop))
    frames = [frame for who in (1, STRANGER, 2) for frame in hold(face(who), 0.25)]
    assert [row.label for row in Video(people, frames)] == ["s1", None, "s2"]
    assert used == {people.recipe.encoder.source}

"""From an unsorted folder to named people. Each test ends with what the album and `search` hold."""

import re
import shutil
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from fewface import Recognizer
from fewface.collection import Collection
from fewface.server.background_scan import BackgroundScan
from tests.server.page.steps import (
    PHONE,
    check_album,
    choose,
    fits_the_screen,
    go,
    is_on_top,
    messages,
    poll,
    press,
    stop_polling,
    undo,
    wait_until,
    withhold_answers,
)

LISA = [*(f"{cm}cm.jpg" for cm in (15, 30, 45, 60)), *(f"lisa{n}.jpg" for n in (1, 2, 3, 4))]
FIRST, SECOND = ([f"{n} neutral.jpg", f"{n} smiling.jpg"] for n in ("001", "002"))


def sizes(page):
    return page.locator("#group-cards .faint")


def open_group(page, place):
    page.locator("#group-cards .card").nth(place).click()
    expect(page.locator("#group-save")).to_be_enabled()


def test_a_folder_is_scanned_and_a_group_named(serve, empty, unsorted, orl, visit, monkeypatch):
    go_on, advance = threading.Event(), BackgroundScan._advance

    def pause_once_begun(scan, done, total):
        advance(scan, done, total)
        go_on.wait(60)

    monkeypatch.setattr(BackgroundScan, "_advance", pause_once_begun)
    server = serve(empty, scan=unsorted)
    page = visit(server)
    expect(page.locator("#scan-progress")).to_contain_text("of 13")
    expect(page.locator("#no-groups")).to_be_hidden()
    go_on.set()
    expect(sizes(page)).to_have_text(["8 faces", "2 faces", "2 faces"])
    expect(page.locator("#scan-progress")).to_be_hidden()
    expect(page.locator("#scan-notes")).to_contain_text("torn.jpg")
    expect(page.locator(".mosaic img[src]")).to_have_count(8)

    open_group(page, 0)
    page.keyboard.type("Lisa\n")
    expect(messages(page)).to_contain_text("Saved 8 faces as Lisa, a new person.")
    expect(sizes(page)).to_have_text(["2 faces", "2 faces"])
    expect(page.locator("#group-cards .card").first).to_be_focused()
    check_album(page, server, "Lisa", LISA)
    expect(page.locator("#album .confirmed")).to_have_count(8)

    # However unlike the new photos are, no confirmed face leaves the album.
    press(page, "Add photos")
    choose(page, *(orl / f"s1/{number}.pgm" for number in range(1, 6)))
    press(page, "Save")
    expect(messages(page)).to_contain_text("Added 5 photos of Lisa.")
    check_album(page, server, "Lisa", LISA)


def test_corrections_are_undone_or_outlast_a_scan(serve, scanned, unsorted, visit):
    server = serve(scanned)
    server.people.enroll("Ada", unsorted / "001 neutral.jpg")
    page = visit(server, **PHONE)
    go(page, "Groups")
    expect(sizes(page)).to_have_text(["8 faces", "2 faces"])
    assert fits_the_screen(page)

    open_group(page, 1)
    press(page, "Take out: 002 smiling.jpg")
    expect(page.get_by_text("no longer a group")).to_be_visible()
    undo(page)
    press(page, "Hide")
    expect(sizes(page)).to_have_text(["8 faces"])
    open_group(page, 0)
    press(page, "Take out: 15cm.jpg")
    expect(page.locator("#group-faces li")).to_have_count(7)
    assert fits_the_screen(page)

    Collection(server.people).scan(unsorted, regroup=True)
    page.reload()
    expect(sizes(page)).to_have_text(["7 faces"])
    open_group(page, 0)
    press(page, "Put back: 15cm.jpg")
    expect(page.locator("#group-faces li")).to_have_count(8)
    press(page, "Later")
    press(page, "1 hidden")
    open_group(page, 0)
    press(page, "Show again")
    expect(sizes(page)).to_have_text(["8 faces", "2 faces"])

    # The matcher would never call these Ada.
    before = server.listed()
    open_group(page, 1)
    page.locator("#group-name").fill("ad")
    page.get_by_role("option", name="Ada").click()
    press(page, "Save")
    expect(messages(page)).to_contain_text("Saved 2 faces as Ada.")
    check_album(page, server, "Ada", FIRST + SECOND)
    page.reload()
    undo(page)
    assert server.listed() == before
    check_album(page, server, "Ada", FIRST)


def test_escape_just_after_save_still_tells_what_was_named(serve, scanned, visit):
    server = serve(scanned)
    page = visit(server)
    go(page, "Groups")
    open_group(page, 0)
    done = withhold_answers(page, re.compile("/enroll"))
    page.keyboard.type("Lisa\n")
    wait_until(page, lambda: done)
    page.keyboard.press("Escape")
    expect(messages(page)).to_contain_text("Saved 8 faces as Lisa")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    check_album(page, server, "Lisa", LISA)


def test_an_open_tab_never_shows_or_names_the_faces_of_another_index(
    serve, scanned, unsorted, visit
):
    server = serve(scanned)
    page = visit(server)
    go(page, "Groups")
    expect(page.locator(".mosaic img[src]")).to_have_count(8)
    old = {image.get_attribute("src") for image in page.locator(".mosaic img").all()}
    open_group(page, 1)
    stop_polling(page)

    photos = Collection(server.people)
    photos.path.unlink()
    folder = scanned.with_name("others")
    folder.mkdir()
    for name in ["001 neutral.jpg", *LISA[:3]]:
        shutil.copy(unsorted / name, folder)
    photos.scan(folder)
    press(page, "Take out: 001 neutral.jpg")
    expect(messages(page)).to_contain_text("nothing was done")
    expect(page.locator("#group")).to_be_hidden()
    expect(sizes(page)).to_have_text(["3 faces"])
    expect(page.locator(".mosaic img[src]")).to_have_count(3)
    assert old.isdisjoint(image.get_attribute("src") for image in page.locator(".mosaic img").all())
    assert photos.taken_out() == []

    open_group(page, 0)
    page.keyboard.type("Lisa\n")
    expect(messages(page)).to_contain_text("Saved 3 faces")
    check_album(page, server, "Lisa", LISA[:3])


def test_an_empty_view_says_why_it_is_empty(weights, serve, empty, unsorted, visit, tmp_path):
    server, folder = serve(empty), tmp_path / "photos"
    photos, page = Collection(server.people), visit(server)
    go(page, "Groups")

    def says(title):
        poll(page)
        expect(page.locator("#no-groups h2")).to_have_text(title)

    def stop(done, total):
        raise InterruptedError

    says("Find who is in your photos")
    folder.mkdir()
    photos.scan(folder)
    says("The scan found no photos")
    Image.new("RGB", (300, 100), "grey").save(folder / "sky.png")
    photos.scan(folder)
    says("The scan found no faces")
    for name in LISA[4:6]:
        shutil.copy(unsorted / name, folder)
    with pytest.raises(InterruptedError):
        photos.scan(folder, progress=stop)
    says("The scan has not finished")
    photos.scan(folder)
    poll(page)
    open_group(page, 0)
    press(page, "Hide")
    says("Every group that is left is hidden")

    for name in LISA[6:]:
        shutil.copy(unsorted / name, folder)
    shutil.copy(unsorted / LISA[4], folder / "copy.jpg")
    photos.scan(folder)
    press(page, "1 hidden")
    poll(page)
    expect(sizes(page)).to_have_text(["4 faces"])
    open_group(page, 0)
    page.keyboard.type("Lisa\n")
    says("Nobody is waiting for a name")
    check_album(page, server, "Lisa", [*LISA[4:], "copy.jpg"], tiles=4)


def test_a_gallery_that_can_have_no_index_says_how_to_begin(server, visit):
    page = visit(server)
    for view, box in [("Groups", "#no-groups"), ("Suggestions", "#no-questions")]:
        go(page, view)
        expect(page.locator(box)).to_contain_text("--scan FOLDER")


def test_the_album_tells_guesses_apart_and_has_a_way_back(serve, scanned, visit):
    server = serve(scanned)
    photos = Collection(server.people)
    photos.enroll("Lisa", faces=[photos.groups()[0].faces[0].id])
    guesses = [face.file.name for face in photos.album("Lisa") if not face.confirmed]
    page = visit(server, **PHONE)
    check_album(page, server, "Lisa", LISA)
    expect(page.locator("#album .guessed")).to_have_count(7)
    page.locator("#album-faces li").last.scroll_into_view_if_needed()
    assert is_on_top(page.locator("#person-name"))
    assert is_on_top(page.get_by_role("button", name="Close"))

    press(page, "Guessed, least certain first 7")
    expect(page.locator("#album-faces li small:first-of-type")).to_have_text(guesses[::-1])
    press(page, f"Confirm: {guesses[0]}")
    press(page, "Confirmed 2")
    press(page, f"Not this person: {guesses[0]}")
    expect(messages(page)).to_contain_text(f"Took the face in {guesses[0]} out")
    check_album(page, server, "Lisa", set(LISA) - {guesses[0]})
    press(page, "Taken out 1")
    press(page, f"Put back: {guesses[0]}")
    expect(page.locator("#album-faces li")).to_have_count(0)
    check_album(page, server, "Lisa", LISA)


def test_a_misnamed_group_is_moved_or_unnamed_from_the_album(serve, scanned, visit):
    server = serve(scanned)
    photos = Collection(server.people)
    photos.enroll("Lisa", *(group.id for group in photos.groups()))
    page = visit(server)
    check_album(page, server, "Lisa", LISA + FIRST + SECOND)
    press(page, f"Open {FIRST[0]}")
    press(page, "Its whole group")
    expect(page.locator("#group-title")).to_have_text("A group of Lisa")
    page.keyboard.type("Ada\n")
    expect(messages(page)).to_contain_text("Saved 2 faces as Ada")
    press(page, f"Open {SECOND[0]}")
    press(page, "Its whole group")
    press(page, "Take the name back")
    expect(messages(page)).to_contain_text("Took the name Lisa back from 2 faces.")
    check_album(page, server, "Lisa", LISA)
    check_album(page, server, "Ada", FIRST)


def test_any_face_of_a_photo_is_named_or_rejected_in_the_viewer(
    weights, serve, empty, pair, orl, visit
):
    people = Recognizer(empty)
    people.enroll("Ada", orl / "s1/2.pgm", orl / "s1/3.pgm")
    Collection(people).scan(pair.parent)
    server = serve(empty)
    page = visit(server)
    check_album(page, server, "Ada", ["pair.jpg"])
    press(page, "Open pair.jpg")
    expect(page.locator("#viewer-folder")).to_have_text(str(pair.parent))
    press(page.locator("#viewer-boxes"), "No name")
    page.locator("#viewer-face-name").fill("Bea")
    page.keyboard.press("Enter")
    expect(page.locator("#viewer-faces .chip")).to_have_text(["Ada", "Bea"])
    press(page.locator("#viewer-faces"), "Ada")
    press(page, "Not this person")
    expect(page.locator("#viewer-faces .chip")).to_have_text(["No name", "Bea"])
    check_album(page, server, "Bea", ["pair.jpg"])
    check_album(page, server, "Ada", [])


def test_a_face_in_a_video_opens_at_its_moment_or_as_a_frame(
    weights, shared_data, serve, empty, visit, tmp_path
):
    av = pytest.importorskip("av")
    (folder := tmp_path / "clips").mkdir()
    face = Image.open(shared_data / "london/neutral/001.jpg").resize((256, 256))
    # No browser plays the second.
    for name, codec in [("a.webm", "libvpx"), ("b.avi", "mpeg4")]:
        with av.open(folder / name, "w") as file:
            stream = file.add_stream(codec, rate=5, width=256, height=256)
            for image in [Image.new("RGB", face.size, "grey")] * 10 + [face] * 15:
                file.mux(stream.encode(av.VideoFrame.from_image(image)))
            file.mux(stream.encode())
    server = serve(empty)
    server.people.enroll("Ada", shared_data / "london/smiling/001.jpg")
    photos = Collection(server.people)
    photos.scan(folder)
    [seen] = photos.search("Ada")[0].faces
    page = visit(server)
    check_album(page, server, "Ada", ["a.webm", "b.avi"])

    press(page, "Open a.webm")
    video = page.locator("#viewer video")
    assert video.evaluate("video => video.currentTime") == pytest.approx(seen.time, abs=0.01)
    assert seen.time >= 2
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-note")).to_contain_text("cannot play")
    expect(page.get_by_role("img", name="b.avi")).to_have_js_property("naturalWidth", 256)

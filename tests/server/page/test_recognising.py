"""Photos and their faces in the Recognise view."""

import shutil

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

import fewface
from fewface.core.faces import CROWDED, LOOK_ALIKE
from tests.server.page.steps import (
    PHONE,
    choose,
    drop,
    fits_the_screen,
    give_name,
    go,
    is_on_top,
    names_in_picture,
    open_person,
    poll,
    press,
    verdict,
)


def test_from_nobody_to_recognised_to_forgotten(serve, empty, visit, pair, tmp_path):
    server = serve(empty)
    page = visit(server)
    expect(page.get_by_text("Nobody is known yet")).to_be_visible()
    assert page.url == server.address

    page.get_by_role("link", name="add people").click()
    press(page, "Add a person")
    page.locator("#adding-name").fill("Ada")
    Image.open(pair).crop((0, 0, 240, 272)).save(tmp_path / "ada.tiff")
    (tmp_path / "notes.jpg").write_text("These are notes.")
    choose(page, tmp_path / "ada.tiff", tmp_path / "notes.jpg")
    press(page, "Save")
    expect(page.get_by_text("Added 1 photo of Ada.")).to_be_visible()
    expect(page.get_by_text("Cannot read notes.jpg: it is not a picture")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 160)

    go(page, "Recognise")
    choose(page, pair)
    expect(names_in_picture(page)).to_have_text(["Ada", "Unknown"])
    frame = page.locator("#picture img").bounding_box()
    scale = frame["width"] / 480
    for box, match in zip(page.locator(".box").all(), server.people.identify(pair), strict=True):
        x, y, width, height = box.bounding_box().values()
        drawn = [value / scale for value in (x - frame["x"], y - frame["y"], width, height)]
        assert drawn == pytest.approx(match.box, abs=1)

    page.locator(".box").last.click()
    give_name(page, "Bea")
    expect(names_in_picture(page)).to_have_text(["Ada", "Bea"])

    go(page, "People")
    open_person(page, "Ada")
    press(page, "Forget")
    press(page, "Cancel")
    assert server.people.labels == ["Ada", "Bea"]
    press(page, "Forget")
    press(page.get_by_role("dialog", name="Forget Ada?"), "Forget")
    expect(page.locator(".card .name")).to_have_text(["Bea"])
    assert server.people.labels == ["Bea"]
    go(page, "Recognise")
    expect(names_in_picture(page)).to_have_text(["Unknown", "Bea"])


def test_dropping_and_pasting(server, visit, orl):
    page = visit(server)
    expect(page.get_by_text("Who is in the picture?")).to_be_visible()
    carrying = """bytes => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "face.pgm"));
        return data;
    }"""
    first, second = (
        page.evaluate_handle(carrying, list((orl / name).read_bytes()))
        for name in ("s3/1.pgm", "s4/1.pgm")
    )
    page.dispatch_event("#start", "drop", {"dataTransfer": first})
    expect(verdict(page)).to_have_text("s3")
    second.evaluate(
        "data => document.dispatchEvent(new ClipboardEvent('paste', {clipboardData: data}))"
    )
    expect(verdict(page)).to_have_text("s4")
    page.get_by_role("radio").last.focus()
    page.keyboard.press("ArrowLeft")
    expect(verdict(page)).to_have_text("s3")

    # A word processor puts a picture of the text on the clipboard, beside the text.
    paste = """(field, data) => {
        data.setData("text/plain", "Ada");
        const options = {clipboardData: data, bubbles: true, cancelable: true};
        return field.dispatchEvent(new ClipboardEvent("paste", options));
    }"""
    assert page.locator("#face-name").evaluate(paste, second), "The field gets no text."
    expect(page.locator("#film .choice")).to_have_count(2)


def test_a_dropped_folder_gets_an_overview(server, visit, orl, tmp_path):
    (inner := tmp_path / "trip/day 2").mkdir(parents=True)
    for name, source in [("1.pgm", "s3/1.pgm"), ("2.PGM", "s3/2.pgm"), ("10.pgm", "s33/1.pgm")]:
        shutil.copy(orl / source, inner / name)
    Image.new("RGB", (300, 100), "grey").save(inner.parent / "sky.png")
    for name in ["torn.jpg", "clip.mov", "raw.cr2", ".DS_Store"]:
        (inner.parent / name).write_text("no picture")
    page = visit(server)
    drop(page, inner.parent)
    captions = page.locator("#film small:visible")
    expect(captions).to_have_text(["s3", "s3", "1 unknown", "No face", "Failed"])
    chips = ["All 5", "s3 2", "Unknown faces 1", "No face 1", "Failed 1"]
    expect(page.locator("#overview button")).to_have_text(chips)
    page.get_by_text("Passed over 2 files").click()
    expect(page.locator("#passed-over li")).to_have_text(["trip/clip.mov", "trip/raw.cr2"])

    press(page, "Unknown faces 1")
    expect(captions).to_have_text(["1 unknown"])
    give_name(page, "Ada")
    server.people.rename("s3", "Bea")
    poll(page)
    expect(captions).to_have_text(["Bea", "Bea", "Ada", "No face", "Failed"])


def test_everyone_in_a_folder_can_be_picked_out(server, visit, orl, tmp_path):
    server.people.enroll("s13", orl / "s13/1.pgm")
    pictures = [shutil.copy(orl / f"s{n}/1.pgm", tmp_path / f"{n}.pgm") for n in range(1, 14)]
    page = visit(server)
    choose(page, *pictures)
    press(page, "and 1 other")
    press(page, "s13 1")
    expect(page.locator("#film .file:visible")).to_have_text(["13.pgm"])


def test_a_heic_photo_is_shown_and_enrolled(weights, shared_data, serve, empty, visit, tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    photo = Image.open(shared_data / "london/neutral/001.jpg")
    pillow_heif.from_pillow(photo).save(tmp_path / "IMG_1.HEIC")
    page = visit(serve(empty))
    choose(page, tmp_path / "IMG_1.HEIC", shared_data / "london/smiling/001.jpg")
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", photo.width)
    give_name(page, "Ada")
    expect(page.locator("#film small")).to_have_text(["Ada", "Ada"])


def test_an_unknown_face_says_why(weights, shared_data, serve, empty, visit, tmp_path):
    london, server = shared_data / "london", serve(empty)
    server.people.enroll("Ada", london / "neutral/001.jpg")
    stranger = Image.open(london / "neutral/002.jpg")
    stranger.filter(ImageFilter.GaussianBlur(14)).save(tmp_path / "blurred.png")
    # The shared photos show no relatives, so this answer is the stranger's with another reason.
    relative = server.identify(london / "neutral/002.jpg", preview=True, enrolled=True).json()
    relative["faces"][0]["reason"] = LOOK_ALIKE

    page = visit(server)
    choose(page, london / "neutral/002.jpg")
    expect(page.locator(".reason")).to_have_text("This is nobody in the gallery.")
    page.route("**/api/identify", lambda route: route.fulfill(json=relative), times=1)
    choose(page, london / "neutral/002.jpg", button="More photos")
    expect(page.locator(".reason")).to_contain_text("resembles Ada")
    relative["faces"][0]["reason"] = CROWDED
    page.route("**/api/identify", lambda route: route.fulfill(json=relative), times=1)
    choose(page, london / "neutral/002.jpg", button="More photos")
    expect(page.locator(".reason")).to_contain_text("too alike to tell")
    choose(page, tmp_path / "blurred.png", button="More photos")
    expect(verdict(page)).to_have_text("Unclear")
    give_name(page, "Bea")
    expect(page.locator("#details .note.bad")).to_contain_text("blurred")
    assert server.people.labels == ["Ada"]


LAYOUT = """boxes => boxes.map(box => ({
    face: box.getBoundingClientRect().toJSON(),
    label: box.firstChild.getBoundingClientRect().toJSON(),
    line: box.lastChild.getBoundingClientRect().toJSON(),
    shown: getComputedStyle(box.firstChild).visibility === "visible",
    named: box.classList.contains("match"),
}))"""


def overlap(one, other, margin=0):
    sides = [("left", "right"), ("top", "bottom")]
    return all(one[a] < other[b] + margin and other[a] < one[b] + margin for a, b in sides)


def check_labels(page):
    """Gives how many names show. Each must be joined to its own face, and cover nothing."""
    page.mouse.move(0, 0)
    boxes = page.locator(".box").evaluate_all(LAYOUT)
    for box in filter(lambda box: box["shown"], boxes):
        assert overlap(box["line"], box["face"], 1) and overlap(box["line"], box["label"], 1)
        for other in filter(lambda other: other is not box, boxes):
            assert not overlap(box["label"], other["face"])
            assert not overlap(box["line"], other["face"])
            assert not (other["shown"] and overlap(box["label"], other["label"]))
    return sum(box["shown"] and box["named"] for box in boxes)


def test_names_in_a_crowd_are_tied_to_their_faces(
    weights, shared_data, serve, empty, visit, monkeypatch
):
    # So that some of these calm faces are in doubt.
    monkeypatch.setattr("fewface.matching.expression.LEAST_SCORE", 0.9)
    crowd, server = (
        shared_data / "groups/Solvay_conference_1927.jpg",
        serve(empty, expression="builtin"),
    )
    names = [f"Physicist {letter}" for letter in "ABCDEFGHIJ"]
    faces = fewface.detect(crowd)[::3]
    for name, face in zip(names, faces, strict=True):
        server.people.enroll(name, crowd, box=face.box)
    page = visit(server)
    choose(page, crowd)
    expect(page.locator("#faces bdi")).to_have_text(names)
    assert check_labels(page) == 10
    captions = [match.expression.caption for match in server.people.identify(crowd)]
    assert sorted(page.locator("#faces small:visible").all_inner_texts()) == sorted(captions)
    assert any(caption.endswith("?") for caption in captions)

    page.set_viewport_size(PHONE["viewport"])
    page.locator("#faces").get_by_role("radio", name=names[4]).check()
    assert check_labels(page) >= 8
    assert fits_the_screen(page)
    before = page.locator(".box").first.bounding_box()["width"]
    for _ in range(3):
        press(page, "Zoom in")
    assert page.locator(".box").first.bounding_box()["width"] > 4 * before
    page.locator("#faces").get_by_role("radio", name=names[9]).check()
    page.locator("#stage").scroll_into_view_if_needed()
    assert is_on_top(page.locator(".box[aria-pressed=true]"))
    assert check_labels(page) == 10

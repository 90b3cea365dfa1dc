"""Finding people, and adding them."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.server.page.steps import (
    PHONE,
    add_person,
    choose,
    fits_the_screen,
    go,
    is_on_top,
    messages,
    open_person,
    photos_by_name,
    poll,
    press,
    verdict,
)

MARKUP = '<img src=x onerror="alert(1)"><b>../%2F 🙂'
TYPED_AS = {
    "Ángel": "angel",
    "Đức": "duc",
    "Édith": "EDITH",
    "Əliyev": "aliyev",
    "Łukasz Wałęsa": "walesa",
    "O’Brien": "o'brien",
    "Søren": "soren",
    "Weiß": "weiss",
    "Yıldız": "yildiz",
    "Zoë": "zoe",
    "Þórður": "thordur",
}


def test_names_are_found_as_they_are_typed_and_sorted_as_they_are_read(server, visit, orl):
    for number, name in enumerate(TYPED_AS, 1):
        server.people.rename(f"s{number}", name)
    page = visit(server)
    go(page, "People")
    names = page.locator(".card .name")
    expect(names.filter(has_not_text=re.compile("s1|Ə"))).to_have_text(
        [name for name in TYPED_AS if name != "Əliyev"]
    )
    for name, typed in TYPED_AS.items():
        for text in (typed, name):
            page.get_by_role("searchbox").fill(text)
            expect(names).to_have_text([name])

    go(page, "Recognise")
    choose(page, orl / "s6/4.pgm")
    for name, typed in TYPED_AS.items():
        page.locator("#face-name").fill(typed)
        expect(page.get_by_role("option")).to_have_text([name])
    page.get_by_role("option").click()
    expect(page.locator("#face-name")).to_have_value("Þórður")
    page.locator("#face-name").fill("soren")
    for key in ["ArrowDown", "Enter", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text("Saved as Søren.")).to_be_visible()


def test_two_thousand_people_load_a_screenful_at_a_time(server, visit):
    people = [
        {"label": f"Zoë {number}", "photos": [{"id": number, "source": "face.jpg"}]}
        for number in range(1, 2001)
    ]
    page, fetched, found = visit(server), [], [person["label"] for person in people[1000:]]
    crop = server.client.get("/api/photos/1").content
    page.route("**/api/people", lambda route: route.fulfill(json={"people": people}))
    page.route("**/api/photos/*", lambda route: route.fulfill(body=crop, content_type="image/png"))
    page.route("**/api/names", lambda route: route.fulfill(json={"known": None, "found": found}))
    page.reload()
    page.on("request", lambda sent: "/photos/" in sent.url and fetched.append(sent.url))
    go(page, "People")
    expect(page.locator("#found")).to_have_text("2,000 people")
    expect(page.locator(".card")).to_have_count(60)
    page.locator(".card").last.scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(120)
    page.locator(".card").nth(100).scroll_into_view_if_needed()
    page.get_by_role("searchbox").fill("1")
    expect(page.locator("#found")).to_have_text("1,000 of 2,000 people")
    expect(page.locator(".card").first).to_be_in_viewport(ratio=1)
    found[:] = ["Zoë 1999"]
    page.get_by_role("searchbox").fill("1999 zoe")
    expect(page.locator(".card .name")).to_have_text(["Zoë 1999"])
    expect(page.locator(".card img")).to_have_attribute("src", re.compile("blob:"))
    assert 0 < len(fetched) < 250


def test_the_page_follows_the_command_line(server, visit, cli):
    page = visit(server)
    go(page, "People")
    cli("rename", server.gallery, "s1", "Ada")
    expect(page.locator(".card .name").first).to_have_text("Ada")


def test_a_person_is_forgotten_with_the_keyboard_alone(server, visit):
    page = visit(server)
    expect(page.get_by_role("navigation")).to_be_visible()

    def activate(text):
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").startswith(text):
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab does not reach {text}.")

    activate("People")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.type("S11")
    expect(page.locator(".card")).to_have_count(1)
    for text in ["s11", "Forget"]:
        activate(text)
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    activate("Forget")
    expect(page.get_by_text("Forgot s11.")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_arrow_keys_move_among_cards(server, visit):
    page = visit(server, viewport={"width": 700, "height": 600})
    go(page, "People")
    page.get_by_role("searchbox").focus()
    moves = [("Down", "s1"), ("Right", "s2"), ("Down", "s6"), ("Left", "s5"), ("Up", "s1")]
    for key, name in moves:
        page.keyboard.press(f"Arrow{key}")
        expect(page.locator(".card:focus .name")).to_have_text(name)


def test_awkward_names_stay_text_and_fit_a_phone(server, visit, orl):
    name = MARKUP + "W" * 200
    server.people.rename("s1", name)
    page = visit(server, color_scheme="dark", **PHONE)
    choose(page, orl / "s1/1.pgm")
    expect(verdict(page)).to_have_text(name)
    assert fits_the_screen(page)
    go(page, "People")
    open_person(page, name)
    press(page, "Forget")
    expect(page.get_by_role("heading", name=f"Forget {name}?")).to_be_visible()
    assert fits_the_screen(page)
    assert page.locator("img[src=x], b").count() == 0
    paper = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    assert max(map(int, re.findall(r"\d+", paper))) < 50


def test_a_phone_has_large_buttons_and_shows_what_was_done(server, visit, orl):
    page = visit(server, **PHONE)
    go(page, "People")
    open_person(page, "s1")
    for button in page.locator("#person button:visible").all():
        box = button.bounding_box()
        assert min(box["width"], box["height"]) >= 44
    press(page, "Add photos")
    choose(page, orl / "s1/4.pgm")
    press(page, "Save")
    expect(messages(page)).to_contain_text("Added 1 photo of s1.")
    expect(page.locator("#adding")).to_be_hidden()
    assert is_on_top(page.get_by_role("button", name="Undo"))


def test_the_result_of_adding_stays_while_a_face_is_chosen(serve, empty, visit, orl, tmp_path):
    picture = Image.new("L", (480, 272), "grey")
    for left in (28, 268):
        picture.paste(Image.open(orl / "s1/1.pgm").resize((184, 224)), (left, 24))
    picture.save(tmp_path / "twins.png")
    (tmp_path / "notes.jpg").write_text("These are notes.")
    server = serve(empty)
    page = visit(server, **PHONE)
    add_person(page, "Adda", tmp_path / "twins.png", tmp_path / "notes.jpg")
    press(page, "Save")
    expect(page.get_by_text("Choose the face to add")).to_be_in_viewport()
    press(page, "Save")
    expect(page.get_by_text("Choose or take at least one photo")).to_be_in_viewport()
    page.locator("#adding-name").fill("Ada")
    press(page, "Face 2")
    expect(page.get_by_text("Added 1 photo of Ada.")).to_be_in_viewport()
    expect(page.get_by_text("notes.jpg: it is not a picture")).to_be_visible()
    assert photos_by_name(server) == {"Ada": 1}


def test_the_face_chooser_follows_a_rename(serve, empty, visit, orl, tmp_path):
    picture = Image.new("L", (480, 272), "grey")
    for left, person in [(28, "s4"), (268, "s6")]:
        picture.paste(Image.open(orl / f"{person}/1.pgm").resize((184, 224)), (left, 24))
    picture.save(tmp_path / "two.png")
    server = serve(empty)
    server.people.enroll("Ada", orl / "s1/1.pgm")
    page = visit(server)
    add_person(page, "Ada", tmp_path / "two.png")
    press(page, "Save")
    expect(page.get_by_text("Choose the face to add")).to_be_visible()
    server.people.rename("Ada", "Bea")
    poll(page)
    expect(page.get_by_text("Ada is now called Bea.")).to_be_visible()
    press(page, "Face 1")
    expect(messages(page)).to_contain_text("Added 1 photo of Bea.")
    assert photos_by_name(server) == {"Bea": 2}

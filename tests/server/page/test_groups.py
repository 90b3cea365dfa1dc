"""From an unsorted folder to named people."""

import threading

from playwright.sync_api import expect

from fewface.collection import Collection
from fewface.server.background_scan import BackgroundScan
from tests.server.page.steps import PHONE, fits_the_screen, go, open_person, press


def sizes(page):
    return page.locator("#group-cards .faint")


def open_group(page, place):
    page.locator("#group-cards .card").nth(place).click()
    expect(page.locator("#group-save")).to_be_enabled()


def test_a_folder_is_scanned_and_a_group_named(serve, empty, unsorted, visit, monkeypatch):
    go_on, advance = threading.Event(), BackgroundScan._advance

    def pause_once_begun(scan, done, total):
        advance(scan, done, total)
        go_on.wait(60)

    monkeypatch.setattr(BackgroundScan, "_advance", pause_once_begun)
    server = serve(empty, scan=unsorted)
    page = visit(server)
    expect(page.locator("#scan-progress")).to_contain_text("of 13")
    go_on.set()
    expect(sizes(page)).to_have_text(["8 faces", "2 faces", "2 faces"])
    expect(page.locator("#scan-progress")).to_be_hidden()
    expect(page.locator("#scan-notes")).to_contain_text("torn.jpg")
    expect(page.locator(".mosaic img[src]")).to_have_count(8)

    open_group(page, 0)
    page.keyboard.type("Lisa\n")
    expect(sizes(page)).to_have_text(["2 faces", "2 faces"])
    expect(page.locator("#group-cards .card").first).to_be_focused()
    go(page, "People")
    open_person(page, "Lisa")
    expect(page.locator("#album-faces li")).to_have_count(8)
    press(page, "Open lisa1.jpg")
    expect(page.get_by_role("img", name="lisa1.jpg")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("img", name="lisa2.jpg")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "Not this person: lisa2.jpg")
    expect(page.locator("#album-faces li")).to_have_count(7)
    press(page.locator("#person"), "Undo")
    expect(page.locator("#album-faces li")).to_have_count(8)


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
    press(page, "Undo")
    press(page, "Hide")
    expect(sizes(page)).to_have_text(["8 faces"])
    open_group(page, 0)
    press(page, "Take out: 15cm.jpg")
    expect(page.locator("#group-faces li")).to_have_count(7)
    assert fits_the_screen(page)

    Collection(server.people).scan(unsorted)
    page.reload()
    expect(sizes(page)).to_have_text(["7 faces"])
    press(page, "1 hidden")
    open_group(page, 0)
    press(page, "Show again")
    expect(sizes(page)).to_have_text(["7 faces", "2 faces"])

    before = server.listed()
    open_group(page, 1)
    page.locator("#group-name").fill("ad")
    page.get_by_role("option", name="Ada").click()
    press(page, "Add to them")
    expect(page.get_by_text("Saved a group of 2 faces as Ada.")).to_be_visible()
    assert len(server.listed()["Ada"]) > 1
    press(page, "Undo")
    expect(page.locator("#groups-note")).to_be_empty()
    expect(sizes(page)).to_have_text(["7 faces", "2 faces"])
    assert server.listed() == before


def test_with_no_index_the_page_says_how_to_make_one(server, visit):
    page = visit(server)
    go(page, "Groups")
    expect(page.get_by_text("--scan FOLDER")).to_be_visible()

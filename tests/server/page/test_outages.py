"""A server that is locked, lost or hanging, and files that have gone."""

import re
import shutil

from playwright.sync_api import expect

from tests.server.page.steps import (
    add_person,
    answer,
    choose,
    give_name,
    go,
    hold_requests,
    lose_answers,
    messages,
    open_person,
    photos_by_name,
    poll,
    press,
    stop_polling,
    undo,
    verdict,
    wait_until,
    withhold_answers,
)


def test_the_page_is_locked_without_the_token(server, visit):
    page = visit(server, unlocked=False)
    page.get_by_label("Token").fill("wröng")
    press(page, "Open")
    expect(page.get_by_text("That is not the token.")).to_be_visible()
    assert page.locator(".card").count() == 0
    page.get_by_label("Token").fill(server.token)
    press(page, "Open")
    expect(page.locator("#headcount")).to_have_text("12")
    page.reload()
    expect(page.locator("#headcount")).to_have_text("12")


def test_the_printed_address_unlocks_the_page_once_the_server_is_back(server, visit):
    page = visit(server, unlocked=False)
    page.get_by_label("Token").fill(f"{server.address}#token={server.token}")
    page.route("**/api/*", lambda route: route.abort())
    press(page, "Open")
    expect(page.get_by_text("fewface does not answer")).to_be_visible()
    expect(page.get_by_label("Token")).to_be_empty()
    expect(page.locator("#wrong-token")).to_be_empty()
    page.unroute_all()
    expect(page.locator("#headcount")).to_have_text("12")


def test_failures_are_told_in_plain_words(server, visit, orl, tmp_path):
    page = visit(server)
    press(page, "Use the camera")
    stop_polling(page)
    expect(page.locator("#recognise-error")).to_contain_text("camera")
    with (huge := tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(2**26)
    choose(page, huge)
    expect(page.get_by_text("huge.jpg is over 64 MB")).to_be_visible()

    page.route("**/api/identify", lambda route: route.abort(), times=1)
    choose(page, orl / "s1/1.pgm", button="More photos")
    expect(page.get_by_text("fewface does not answer")).to_be_visible()
    busy = {"status": 503, "headers": {"Retry-After": "0"}}
    page.route("**/api/identify", lambda route: route.fulfill(**busy), times=2)
    press(page, "Try again")
    expect(verdict(page)).to_have_text("s1")


def test_photos_and_faces_recover_after_an_outage(server, visit, orl):
    page = visit(server)
    expect(page.locator("#headcount")).to_have_text("12")
    page.route("**/api/**", lambda route: route.abort())
    choose(page, orl / "s1/1.pgm", orl / "s2/1.pgm")
    expect(page.locator("#film small")).to_have_text(["Failed", "Failed"])
    with page.expect_event("requestfailed", lambda request: request.url.endswith("photos/34")):
        go(page, "People")
    poll(page)
    expect(page.locator("#trouble")).to_contain_text("does not answer")

    page.unroute_all()
    expect(page.locator(".card img[src]")).to_have_count(12)
    expect(page.locator("#film small")).to_have_text(["s1", "s2"])
    expect(page.locator("#trouble")).to_be_empty()


def test_a_file_that_has_moved_does_not_block_the_others(server, visit, orl, tmp_path):
    moved = tmp_path / "moved.pgm"
    shutil.copy(orl / "s20/1.pgm", moved)
    page = visit(server)
    add_person(page, "Ada", moved, orl / "s20/2.pgm")
    moved.unlink()
    press(page, "Save")
    expect(page.get_by_text("moved.pgm was moved or changed")).to_be_visible()
    expect(page.get_by_text("Added 1 photo of Ada.")).to_be_visible()


def test_cancel_works_while_the_server_hangs(server, visit, orl):
    page = visit(server)
    hold_requests(page, re.compile("api/(forget|enroll)"))
    go(page, "People")
    open_person(page, "s1")
    press(page, "Forget")
    answer(page, "Forget")
    with page.expect_event("requestfailed"):
        answer(page, "Cancel")
    expect(messages(page)).to_have_text("Cancelled, before anything was changed.")

    press(page, "Add photos")
    choose(page, orl / "s1/4.pgm")
    with page.expect_request(re.compile("api/enroll")):
        press(page, "Save")
    with page.expect_event("requestfailed"):
        press(page, "Cancel")
    press(page, "Add photos")
    expect(page.locator("#adding-save")).to_be_enabled()
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")

    go(page, "Recognise")
    choose(page, orl / "s20/1.pgm")
    page.locator("#face-name").fill("Ada")
    press(page, "Save")
    press(messages(page), "Cancel")
    expect(page.locator("#face-name")).to_be_enabled()
    assert photos_by_name(server) == {f"s{number}": 3 for number in range(1, 13)}


def test_a_cancelled_save_counts_all_that_was_kept(server, visit, orl):
    before, page = server.listed(), visit(server)
    # Files of one name are sent one by one.
    add_person(page, "Ada", *(orl / f"s{number}/1.pgm" for number in (20, 21, 22)))
    done = withhold_answers(page, re.compile("api/enroll"), after=1)
    press(page, "Save")
    wait_until(page, lambda: len(done) == 2)
    press(page, "Cancel")
    expect(messages(page)).to_contain_text("Added 2 photos of Ada.")
    assert photos_by_name(server)["Ada"] == 2
    undo(page)
    assert server.listed() == before


def test_a_change_whose_answer_is_lost_is_told_and_can_be_undone(server, visit, orl):
    before, page = server.listed(), visit(server)
    choose(page, orl / "s20/1.pgm")
    for pattern in ["api/enroll", "/settle", "/undo"]:
        lose_answers(page, re.compile(pattern), times=1)
    give_name(page, "Ada")
    expect(messages(page)).to_contain_text("Saved as Ada, a new person.")
    expect(verdict(page)).to_have_text("Ada")
    undo(page)
    expect(page.locator(".note.bad:visible")).to_have_count(0)
    assert server.listed() == before


def test_a_photo_that_is_shown_outlasts_its_file(server, visit, orl, tmp_path):
    picture, page = shutil.copy(orl / "s5/7.pgm", tmp_path / 'a "b".pgm'), visit(server)
    choose(page, picture)
    expect(verdict(page)).to_have_text("s5")
    expect(page.locator("#file-name")).to_have_text('a "b".pgm')
    picture.unlink()
    server.people.rename("s5", "Ada")
    poll(page)
    expect(verdict(page)).to_have_text("Ada")
    press(page, "It’s them: Ada")
    expect(messages(page)).to_contain_text("Saved as Ada.")
    assert server.people.photos("Ada")[-1].source == 'a "b".pgm'

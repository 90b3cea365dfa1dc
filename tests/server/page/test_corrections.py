"""Putting a name right, and taking that back."""

import pytest
from playwright.sync_api import expect

from fewface import Recognizer
from fewface.core.text import natural_order
from tests.server.page.steps import (
    answer,
    choose,
    give_name,
    go,
    messages,
    open_person,
    photos_by_name,
    poll,
    press,
    stop_polling,
    undo,
    verdict,
)


def test_a_wrong_name_is_corrected_and_slips_are_undone(serve, gallery, expressions, visit, orl):
    server, picture = serve(gallery, expression=expressions), orl / "s5/7.pgm"
    page = visit(server)
    choose(page, picture)
    expect(verdict(page)).to_have_text("s5")
    [match] = server.people.identify(picture)
    expect(page.locator(".verdict")).to_contain_text(f"a name needs {match.threshold:.2f}")
    expect(page.locator(".verdict")).to_contain_text(f"Expression: {match.expression.label}")
    expect(page.locator(".nearest bdi")).to_have_text([label for label, _ in match.candidates])
    expect(page.locator(".nearest img").first).to_have_js_property("naturalWidth", 92)

    give_name(page, "Slip")
    expect(verdict(page)).to_have_text("Slip")
    give_name(page, "Twin")
    expect(verdict(page)).to_have_text("Twin")
    assert "Slip" not in server.people.labels
    expect(page.locator("#details")).not_to_contain_text("Slip")
    undo(page)
    expect(verdict(page)).to_have_text("Slip")
    undo(page)
    expect(verdict(page)).to_have_text("s5")
    press(page, "It’s them: s5")
    expect(page.get_by_text("Saved as s5.")).to_be_visible()
    assert (len(server.people.labels), len(server.people.photos("s5"))) == (12, 4)


def test_a_name_given_before_a_reload_is_corrected(server, visit, orl):
    picture, page = orl / "s20/1.pgm", visit(server)
    choose(page, picture)
    give_name(page, "Venus")
    server.people.enroll("Venus", orl / "s20/2.pgm", orl / "s20/3.pgm")
    before = server.listed()
    page.reload()
    expect(page.locator("#headcount")).to_have_text("13")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    choose(page, picture)
    give_name(page, "Serena")
    assert photos_by_name(server).items() >= {"Serena": 1, "Venus": 2}.items()

    press(page, "Rename Venus to Serena")
    expect(page.get_by_text("Moved 2 more photos to Serena.")).to_be_visible()
    expect(verdict(page)).to_have_text("Serena")
    assert "Venus" not in server.listed()
    undo(page)
    undo(page)
    expect(verdict(page)).to_have_text("Venus")
    assert server.listed() == before


def test_undo_outlasts_a_repeated_save_and_a_failed_one(server, visit, orl):
    before, page = server.listed(), visit(server)
    choose(page, orl / "s20/1.pgm")
    give_name(page, "Ariel")
    with_ariel = server.listed()
    page.get_by_role("button", name="It’s them").last.click()
    expect(messages(page)).to_contain_text("Saved as s")
    assert "Ariel" not in server.listed()
    undo(page)
    expect(verdict(page)).to_have_text("Ariel")
    assert server.listed() == with_ariel

    give_name(page, "Ariel")
    expect(page.get_by_text("saved under that name already")).to_be_visible()
    give_name(page, "unknown")
    expect(page.locator("#details .note.bad")).to_contain_text("nknown")
    undo(page)
    assert server.listed() == before


def test_a_name_that_was_typed_earlier_is_looked_up_again(server, visit, orl):
    page = visit(server)
    choose(page, orl / "s20/1.pgm", orl / "s20/2.pgm")
    page.locator("#face-name").fill("ada")
    expect(page.get_by_text("ada is a new person.")).to_be_visible()
    page.get_by_role("radio").last.check()
    expect(page.locator("#face-name")).to_be_empty()
    give_name(page, "Ada")
    page.get_by_role("radio").first.check()
    expect(page.get_by_text("Ada is a known person.")).to_be_visible()


def test_not_this_person_needs_no_name(server, visit, orl):
    before, page = photos_by_name(server), visit(server)
    choose(page, orl / "s5/7.pgm", orl / "s2/1.pgm")
    press(page, "Not this person")
    expect(page.locator("#film small")).to_have_text(["1 unknown", "s2"])
    assert photos_by_name(server) == before
    undo(page)
    expect(verdict(page)).to_have_text("s5")

    page.get_by_role("radio").last.check()
    press(page, "Not this person")
    expect(page.get_by_text("Took this face out of the gallery.")).to_be_visible()
    expect(verdict(page)).to_have_text("Unknown")
    assert photos_by_name(server) == before | {"s2": 2}
    undo(page)
    expect(verdict(page)).to_have_text("s2")
    assert photos_by_name(server) == before


def test_doubts_removing_renaming_and_merging(server, visit, orl):
    server.people.enroll("s1", orl / "s5/7.pgm")
    page = visit(server)
    go(page, "People")
    doubted = sorted({doubt.label for doubt in server.people.doubts()}, key=natural_order)
    press(page, f"{len(doubted)} to check")
    expect(page.locator(".card .name")).to_have_text(doubted)
    open_person(page, "s1")
    expect(page.get_by_text("looks like s5")).to_be_visible()
    press(page.locator(".doubtful"), "Remove 7.pgm")
    answer(page, "Remove")
    expect(page.locator("#person-photos li")).to_have_count(3)
    expect(page.locator(".flag")).to_have_count(0)
    expect(page.locator("#person-photos :focus")).to_have_count(1)

    for name in ["Ada", "S2"]:
        press(page, "Rename")
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_label("New name")).to_have_count(0)
    assert len(server.people.photos("Ada")) == 3
    answer(page, "Merge")
    expect(page.locator("#person-name")).to_have_text("s2")
    expect(page.locator("#person-photos li")).to_have_count(6)


def test_a_doubt_is_dismissed_or_its_photo_moved(server, visit, orl):
    server.people.enroll("s1", orl / "s5/7.pgm")
    server.people.enroll("s3", orl / "s5/8.pgm")
    page = visit(server)
    go(page, "People")
    open_person(page, "s1")
    press(page, "Move it")
    page.get_by_label("Who is it?").fill("s5")
    answer(page, "Move")
    expect(page.locator("#person-photos li")).to_have_count(3)
    assert [photo.source for photo in server.people.photos("s5")][-1] == "7.pgm"

    press(page, "Close")
    open_person(page, "s3")
    [doubt] = [each for each in server.people.doubts() if each.label == "s3"]
    asked_about = page.locator("#person-doubts figure", has_text="This photo").locator("img[src]")
    expect(asked_about).to_have_attribute("data-path", f"photos/{doubt.photo}")
    page.get_by_role("button", name="It is right").dblclick()
    expect(messages(page).locator(".note")).to_have_text(["Noted that the photo shows s3.Undo"])
    expect(page.locator("#person-doubts .note")).to_have_count(0)
    assert "s3" not in {doubt.label for doubt in Recognizer(server.gallery).doubts()}
    assert len(server.people.photos("s3")) == 4

    # A move drops the dismissal, and Undo brings that back too, even after a reload.
    before = server.listed()
    press(page, "Move 8.pgm to someone else")
    page.get_by_label("Who is it?").fill("s")
    expect(page.locator(".question")).to_contain_text("s is a new person.")
    page.keyboard.press("Enter")
    expect(messages(page)).to_contain_text("Moved the photo to s, a new person.")
    page.reload()
    undo(page)
    assert (server.listed(), doubt in server.people.doubts()) == (before, False)
    undo(page)
    assert doubt in server.people.doubts()


def test_the_server_alone_decides_which_names_are_the_same(server, visit, orl):
    for old, new in [("s1", "hugo chavez"), ("s2", "Akin"), ("s3", "Akın")]:
        server.people.rename(old, new)
    page = visit(server)
    choose(page, orl / "s1/1.pgm")
    give_name(page, "Hugo Chavez")
    expect(verdict(page)).to_have_text("Hugo Chavez")

    go(page, "People")
    open_person(page, "s4")
    press(page, "Rename")
    page.get_by_label("New name").fill("akın")
    page.keyboard.press("Enter")
    answer(page, "Merge")
    expect(messages(page)).to_contain_text("Merged s4 into Akın.")
    assert photos_by_name(server).items() >= {"Hugo Chavez": 3, "Akin": 3, "Akın": 6}.items()


@pytest.fixture(params=["between polls", "after a poll"])
def meanwhile(request, server, visit):
    """The People view, and a function to call once the gallery has been changed elsewhere."""
    page = visit(server)
    go(page, "People")
    stop_polling(page)

    def catch_up():
        if request.param == "after a poll":
            with page.expect_response("**/api/people"):
                poll(page)

    return page, catch_up


def test_a_question_does_no_more_than_it_said(server, meanwhile):
    page, catch_up = meanwhile
    open_person(page, "s1")
    press(page, "Forget")
    server.people.rename("s2", "s1", merge=True)
    catch_up()
    answer(page, "Forget")
    expect(page.locator(".question")).to_contain_text("6 photos")
    expect(page.locator(".question")).to_contain_text("nothing was done")
    answer(page, "Cancel")

    first, *others = server.people.photos("s1")
    press(page.locator("#person-photos li").first, f"Remove {first.source}")
    for photo in others:
        server.people.remove(photo.id)
    catch_up()
    answer(page, "Remove")
    expect(page.locator(".question")).to_contain_text("who will be forgotten with it")
    assert server.people.photos("s1") == [first]

    # A change to someone else is no reason to ask again.
    server.people.forget("s9")
    catch_up()
    answer(page, "Remove")
    expect(page.locator("dialog[open]")).to_have_count(0)
    assert "s1" not in server.listed()


def test_adding_photos_does_not_bring_back_an_old_name(server, visit, orl):
    page = visit(server)
    go(page, "People")
    stop_polling(page)
    open_person(page, "s1")
    press(page, "Add photos")
    choose(page, orl / "s1/4.pgm")
    server.people.rename("s1", "Ada")
    press(page, "Save")
    expect(page.get_by_text("s1 is now called Ada.")).to_be_visible()
    expect(page.locator("#adding-problem")).to_contain_text("nothing was done")
    press(page, "Save")
    expect(page.locator("#person-photos li")).to_have_count(4)
    assert "s1" not in server.listed()

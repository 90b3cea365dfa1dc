"""Answering fewface's questions in bulk."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from fewface import Recognizer
from fewface.collection import Collection
from fewface.matching.judge import LEAST_RATE
from tests.server.page.steps import PHONE, check_album, fits_the_screen, go, messages, press, undo

NUMBERS = ["001", "002", "003", "004", "005"]


@pytest.fixture(scope="module")
def asking_once(weights, shared_data, tmp_path_factory):
    """Five people, each enrolled from a photo that is not in the index, and in one that is."""
    folder, photos = tmp_path_factory.mktemp("asking"), tmp_path_factory.mktemp("smiles")
    people = Recognizer.create(folder / "family.fewface")
    for number in NUMBERS:
        people.enroll(f"P{number}", shared_data / f"london/neutral/{number}.jpg")
        # So small that a strict rate does not name them.
        smile = Image.open(shared_data / f"london/smiling/{number}.jpg")
        smile.resize((40, 40)).resize((300, 300)).save(photos / f"{number}.jpg")
    Collection(people).scan(photos)
    return folder


@pytest.fixture
def asking(asking_once, serve, tmp_path):
    gallery = shutil.copytree(asking_once, tmp_path / "asking") / "family.fewface"
    return serve(gallery, false_match_rate=LEAST_RATE)


def asked(server):
    return [question.face.file.stem for question in Collection(server.people).suggest()]


def shown(page):
    return page.locator("#questions li small")


def test_questions_are_answered_by_keyboard_and_a_no_is_not_asked_again(asking, visit):
    page, order = visit(asking), asked(asking)
    first, second, third, *rest = order
    go(page, "Suggestions")
    expect(shown(page)).to_have_text([f"{number}.jpg" for number in order])
    for key in ["ArrowDown", "y", "n", "y", "ArrowLeft", "Backspace"]:
        page.keyboard.press(key)
    expect(page.locator("#save-answers")).to_have_text("Save 2 answers")
    assert asked(asking) == order
    page.keyboard.press("Control+Enter")
    expect(messages(page)).to_contain_text("Named 1 face. Said no to 1 question.")
    expect(shown(page)).to_have_text([f"{number}.jpg" for number in [third, *rest]])
    check_album(page, asking, f"P{first}", [f"{first}.jpg"])
    check_album(page, asking, f"P{second}", [])

    page.reload()
    undo(page)
    assert asked(asking) == order
    check_album(page, asking, f"P{first}", [])


def test_the_rest_are_confirmed_at_once_on_a_phone(asking, visit):
    page, (first, *rest) = visit(asking, **PHONE), asked(asking)
    check_album(page, asking, f"P{first}", [])
    page.get_by_role("link", name="Find more").click()
    expect(shown(page)).to_have_text([f"{first}.jpg"])
    page.get_by_label("Ask about").select_option("")
    expect(shown(page)).to_have_count(1 + len(rest))
    press(page, f"No, this is not P{first}: {first}.jpg")
    press(page, "Yes to the rest")
    assert fits_the_screen(page)
    press(page, f"Save {1 + len(rest)} answers")
    expect(messages(page)).to_contain_text(f"Named {len(rest)} faces. Said no to 1 question.")
    expect(page.get_by_text("Nothing to ask")).to_be_visible()
    check_album(page, asking, f"P{rest[-1]}", [f"{rest[-1]}.jpg"])

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewface.core.errors import UsageError
from fewface.core.text import (
    check_person_name,
    clean_label,
    label_key,
    natural_order,
    printable,
    spreadsheet_cell,
    without_accents,
)

names = st.text(min_size=1, max_size=20).filter(str.split)


@given(names)
def test_accent_coding_and_outer_spaces_do_not_change_a_label(name):
    assert clean_label(f" {unicodedata.normalize('NFD', name)}\t") == clean_label(name)
    assert clean_label(clean_label(name)) == clean_label(name)


def test_letter_case_does_not_change_a_key_and_accents_do():
    assert label_key("STRASSE zoë") == label_key("Straße  ZOË") != label_key("Straße Zoe")


@pytest.mark.parametrize("name", ["", "  ", "x" * 256])
def test_an_empty_or_endless_name_is_refused(name):
    with pytest.raises(UsageError, match="1 to 255"):
        clean_label(name)


@pytest.mark.parametrize("name", ["\u200b", "\u3164 \u2800", "\ufeff\u200d", "\u202e", "\ufe0f"])
def test_an_invisible_name_is_refused_but_can_still_be_looked_up(name):
    with pytest.raises(UsageError, match="invisible"):
        check_person_name(name)
    assert label_key(name)


@pytest.mark.parametrize("name", ["unknown", " Unknown ", "UNKNOWN\u200b"])
def test_unknown_is_no_name(name):
    with pytest.raises(UsageError, match="strangers"):
        check_person_name(name)


def test_a_new_name_loses_stray_marks_and_keeps_the_joiners_that_scripts_need():
    assert check_person_name("\u202aAnn\u200b Unknown\ufeff") == "Ann Unknown"
    for name in ("علی\u200cرضا", "👩\u200d🚀"):
        assert check_person_name(name) == name


def test_names_sort_as_in_a_dictionary():
    names = ["adam", "Ángel", "Anna", "Đức", "Édith", "Łukasz", "Mia", "Øystein", "Zoe", "Zoë"]
    assert sorted(set(names), key=natural_order) == names
    assert without_accents("Wałęsa Yıldız Weiß O’Brien İpek") == "walesa yildiz weiss o'brien ipek"


@given(st.text(st.characters()))
def test_printable_text_holds_no_control_codes(text):
    assert not {unicodedata.category(letter) for letter in printable(text)} & {"Cc", "Cs"}


@given(st.lists(st.integers(0, 10**6), unique=True))
def test_files_sort_by_their_numbers(numbers):
    ordered = sorted((f"img{number}.pgm" for number in numbers), key=natural_order)
    assert ordered == [f"img{number}.pgm" for number in sorted(numbers)]


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"])
def test_a_formula_stays_text_in_a_spreadsheet(formula):
    assert spreadsheet_cell(formula) == f"'{formula}"


def test_numbers_and_plain_names_reach_a_spreadsheet_unchanged():
    assert [spreadsheet_cell(cell) for cell in (-0.5, "007", None)] == [-0.5, "007", None]


def test_a_name_can_always_be_written_as_xml():
    assert check_person_name("Ann\uffff\ufffe") == r"Ann\uffff\ufffe"

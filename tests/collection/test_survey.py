import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from fewface.collection.survey import survey
from fewface.datasets import folders
from tests.datasets.samples import PICTURE


@pytest.fixture
def opened(monkeypatch):
    paths, real = [], folders.FileIO
    monkeypatch.setattr(folders, "FileIO", lambda path: paths.append(path.name) or real(path))
    return paths


def test_all_that_is_passed_over_is_counted_and_opened_at_most_once(tmp_path, opened):
    (tmp_path / "Previews.lrdata").mkdir()
    for name in ("a.jpg", "bare", "a.jpg_original", "Previews.lrdata/1"):
        (tmp_path / name).write_bytes(PICTURE)
    for name in ("a.CR2", "a.mov", "a.xmp", "b.pdf", "c.pdf"):
        (tmp_path / name).write_text("no picture")
    first = survey([tmp_path], {}, {})
    assert [file.path.name for file in first.changed] == ["a.jpg", "bare", "a.mov"]
    kinds = ["cache folder", "backup file", ".cr2 file", ".xmp file"]
    assert first.passed_over == dict.fromkeys(kinds, 1) | {".pdf file": 2}
    opened.clear()
    assert survey([tmp_path], {}, first.sniffed).changed == first.changed and not opened


@pytest.mark.parametrize("flag", [{"st_flags": 0x40000000}, {"st_file_attributes": 0x400020}])
def test_a_cloud_placeholder_is_reported_unopened_unless_it_was_read_before(
    tmp_path, opened, monkeypatch, flag
):
    for name in ("new.jpg", "read.jpg", "bare"):
        (tmp_path / name).write_bytes(PICTURE)
    read = survey([tmp_path / "read.jpg"], {}, {}).changed[0]

    def stat(path, **_):
        status = os.stat(path)  # noqa: PTH116
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | flag)

    monkeypatch.setattr(Path, "stat", stat)
    found = survey([tmp_path], {os.fsencode(read.path): read.stamp}, {})
    assert [each.reason for each in found.problems] == [
        f"{tmp_path}/new.jpg is only in the cloud; download it."
    ]
    assert found.found == {os.fsencode(read.path)} and not found.changed and not opened

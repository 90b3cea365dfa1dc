import csv
import json
from pathlib import Path

from PIL import Image

from fewface import Recognizer
from fewface.collection import sheets
from tests.collection.album import face_in, found, members, photos_of


def lines(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_from_a_folder_to_tags(weights, cli, album, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scanned = cli("scan", "g.fewface", "album")
    assert (scanned.status, "3 unnamed groups" in scanned.out) == (0, True)
    monkeypatch.chdir(album)
    gallery = tmp_path / "g.fewface"
    first, second, _ = lines(cli("groups", gallery, "--format", "jsonl"))
    assert {Path(face["file"]) for face in first["faces"]} == set(album.glob("s1*"))
    assert str(first["faces"][0]["face"]) in cli("groups", gallery, "--show", first["group"]).out

    assert cli("groups", gallery, "--hide", second["group"]).status == 0
    assert lines(cli("groups", gallery, "--hidden", "--format", "jsonl")) == [second]
    assert cli("enroll", gallery, "=Ann", "--group", first["group"]).status == 0
    assert ["=Ann", "7"] in [line.split() for line in cli("scan", gallery, album).out.splitlines()]

    searched = cli("search", gallery, "=Ann", "--format", "csv", "--copy-to", tmp_path / "ann")
    assert [row["label"] for row in csv.DictReader(searched.out.splitlines())] == ["'=Ann"] * 7
    assert {file.stem for file in (tmp_path / "ann").iterdir()} == photos_of(1)
    assert cli("search", gallery, "--like", "s5-1.jpg").out.count("(unknown)") == 4
    assert cli("search", gallery).status == 2
    assert "Wrote 7 sidecars" in cli("tag", gallery).out
    assert "Dropped 18" in cli("scan", gallery, album, "--drop").out


def test_without_weights_scan_says_so_and_makes_nothing(no_weights, cli, album, tmp_path):
    outcome = cli("scan", tmp_path / "g.fewface", album)
    assert (outcome.status, "Grouping faces needs the networks" in outcome.err) == (1, True)
    assert list(tmp_path.iterdir()) == [album]


def test_scan_makes_a_gallery_in_the_empty_file_that_a_kill_left(weights, cli, album, tmp_path):
    (gallery := tmp_path / "g.fewface").touch()
    assert cli("scan", gallery, album / "s1-1.jpg").status == 0


def test_a_gallery_that_cannot_serve_is_refused(cli, some_of_orl, album, tmp_path):
    Recognizer.train(some_of_orl(2, 2), gallery := tmp_path / "g.fewface", method="gradient")
    assert "--method sface" in cli("scan", gallery, album).err
    assert "no index yet" in cli("groups", gallery).err
    assert "no folder" in cli("scan", tmp_path / "new.fewface", tmp_path / "typo").err
    assert sorted(tmp_path.iterdir()) == [album, gallery]


def test_a_cluster_gives_the_same_groups(photos, album, scan_on_cluster):
    remote, tasks = scan_on_cluster(album)
    assert tasks == 18
    assert remote.groups() == photos.groups()


def test_several_groups_at_once_a_sheet_and_unnaming(photos, cli, album, tmp_path):
    gallery, sheet = photos.recognizer.path, tmp_path / "sheet.jpg"
    assert [cli("groups", gallery, "--sheet", sheet).status for _ in range(2)] == [0, 0]
    with Image.open(sheet) as drawn:
        assert drawn.height // (sheets.SIDE + sheets.CAPTION) == 3
    photo = (album / "s1-1.jpg").read_bytes()
    assert cli("groups", gallery, "--sheet", album / "s1-1.jpg").status == 2
    assert (album / "s1-1.jpg").read_bytes() == photo

    assert "Named 10 faces Bob" in cli("enroll", gallery, "Bob", "--group", 2, "--group", 3).out
    assert "4 faces" in cli("groups", gallery, "--unname", 3).out
    assert (photos.people(), photos.group_sizes()) == ({"Bob": 6}, {1: 7, 3: 4})
    assert cli("enroll", gallery, "Bob", album / "s2-1.jpg", "--face", 1).status == 2


def test_scan_changes_the_network_of_gallery_and_index_and_back(named, own_model, album, cli):
    gallery = named.recognizer.path
    named.take_out(face_in(named, "s1-2").id)
    before = members(named), named.people(), named.recognizer.photos()
    for features, name in ((own_model, "own.onnx"), ("sface", "sface")):
        outcome = cli("scan", gallery, album, "--features", features)
        assert (outcome.status, "read 0" in outcome.out) == (0, True)
        assert named.recognizer.recipe.encoder.name == name
        assert (members(named), named.people()) == before[:2]
        assert [each.source for each in named.recognizer.photos()] == [e.source for e in before[2]]
        assert found(named.search(like=album / "s5-1.jpg")) == photos_of(5)
    assert cli("scan", gallery, album, "--features", "gradient").status == 2
    assert named.recognizer.recipe.features == "sface"

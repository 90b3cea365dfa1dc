"""The API over the index of scanned photos."""

import io
import json

import pytest
from PIL import Image

from fewface.collection import Collection, statements
from fewface.collection.index_file import IndexFile
from fewface.server.guard import signed


def groups_of(server):
    return server.client.get("/api/groups").json()["groups"]


def test_groups_are_those_of_the_command_line_and_show_no_path(serve, scanned, unsorted, cli):
    server = serve(scanned)
    printed = list(map(json.loads, cli("groups", scanned, "--format", "jsonl").out.splitlines()))
    groups = groups_of(server)
    assert [(each["id"], each["size"]) for each in groups] == [
        (each["group"], len(each["faces"])) for each in printed
    ]
    whole = server.client.get(f"/api/groups/{groups[0]['id']}")
    assert [face["box"] for face in whole.json()["faces"]] == [
        face["box"] for face in printed[0]["faces"]
    ]
    assert str(unsorted) not in whole.text

    face = groups[1]["faces"][0]
    photo = Image.open(io.BytesIO(server.client.get(f"/api/faces/{face['id']}/photo").content))
    assert list(photo.size) == face["size"] == [540, 540]
    for path, status in [("faces/999", 404), (f"faces/{10**30}/photo", 404), ("faces/a.jpg", 422)]:
        assert server.client.get(f"/api/{path}").status_code == status


def test_a_group_is_named_only_as_it_was_seen(serve, scanned):
    server = serve(scanned)
    seen = groups_of(server)[0]
    route, fields = f"/api/groups/{seen['id']}/enroll", {"name": "Lisa", "digest": seen["digest"]}
    server.client.post(f"/api/faces/{seen['faces'][0]['id']}/take-out")
    assert server.client.post(route, data=fields).status_code == 412
    server.client.post(f"/api/faces/{seen['faces'][0]['id']}/put-back")
    assert server.client.post(route, data=fields, params={"expect": "old"}).status_code == 412
    assert server.listed() == {}
    assert server.client.post(route, data=fields).json()["added"]
    assert len(server.client.post("/api/search", data={"name": "lisa"}).json()["faces"]) == 8


def test_a_face_leaves_its_group_even_while_it_is_asked_about(
    serve, scanned, unsorted, monkeypatch
):
    server = serve(scanned)
    server.people.enroll("Ada", unsorted / "001 neutral.jpg")
    monkeypatch.setattr(statements, "open_question", lambda *_: 0)
    face = groups_of(server)[0]["faces"][0]
    server.client.post(f"/api/faces/{face['id']}/take-out")
    assert [group["size"] for group in groups_of(server)] == [7, 2]


def test_answers_are_taken_all_or_none(serve, scanned, unsorted):
    server = serve(scanned)
    server.people.enroll("Ada", unsorted / "001 neutral.jpg")
    faces = [group["faces"][0]["id"] for group in groups_of(server)]
    fields = {"face": faces, "name": ["Ada", "ada"], "size": [8, 2], "yes": [False, True]}
    photos = Collection(server.people)
    for wrong, status in [
        ({"size": [8, 3]}, 412),
        ({"name": ["Bea", "Ada"]}, 404),
        ({"yes": 1}, 422),
    ]:
        assert server.client.post("/api/answers", data=fields | wrong).status_code == status
    assert (len(photos.search("Ada")), photos.taken_out()) == (2, [])
    assert server.client.post("/api/answers", data=fields).json() == {"named": 2, "refused": 1}
    assert (len(photos.search("Ada")), [face.id for face in photos.taken_out()]) == (4, faces[:1])


def test_the_ids_of_another_index_are_refused(serve, scanned, unsorted):
    server = serve(scanned)
    old = {"index": server.client.get("/api/gallery").json()["scanned"]["identity"]}
    assert server.client.get("/api/faces/1", params=old).status_code == 200
    (photos := Collection(server.people)).path.unlink()
    photos.scan(unsorted / "lisa1.jpg")
    assert server.client.get("/api/faces/1", params=old).status_code == 412
    fields = {"name": "Ada", "face": 1}
    assert server.client.post("/api/confirm", params=old, data=fields).status_code == 412
    assert server.listed() == {}


def test_a_video_link_opens_that_video_and_nothing_else(weights, shared_data, serve, empty):
    pytest.importorskip("av")
    server, clip = serve(empty), shared_data / "video/yes.mkv"
    Collection(server.people).scan(clip)
    link = server.client.get("/api/faces/1/video-link").json()["address"]
    del server.client.headers["Authorization"]
    part = server.client.get(link, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, clip.read_bytes()[10:20])
    address = link.partition("&")[0]
    for other in [
        address,
        link.replace("/1/", "/2/"),
        link.replace("/video", "/photo"),
        link.replace("signature=", "signature=9"),
        signed(server.token, f"/{address}", until=1),
        signed("another token", f"/{address}"),
    ]:
        assert server.client.get(other).status_code == 401, other


def test_forgetting_lists_what_it_could_not_reach(serve, scanned, monkeypatch):
    server = serve(scanned)
    photos = Collection(server.people)
    count = len(photos.enroll("Lisa", photos.groups()[0].id).added)
    with monkeypatch.context() as patch:
        patch.setattr(IndexFile, "compact", lambda index: False)
        answer = server.client.post("/api/forget", data={"name": "Lisa"}).json()
    assert (answer["erased"], len(answer["unreached"])) == (count, 1)
    assert server.client.post("/api/forget", data={"name": "Lisa"}).json() == {"erased": 0}


def test_no_index_is_made_unasked(server):
    assert server.client.get("/api/gallery").json()["index"] is None
    assert groups_of(server) == []
    assert server.client.post("/api/groups/1/hide").status_code == 404
    assert list(server.gallery.parent.iterdir()) == [server.gallery]


def test_a_damaged_index_leaves_the_gallery_in_use(server):
    Collection(server.people).path.write_text("These are notes. " * 99)
    assert server.client.get("/api/gallery").status_code == 200
    assert "index" in server.client.get("/api/groups").json()["error"]

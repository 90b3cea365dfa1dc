"""The API over the index of scanned photos."""

import io
import json

from PIL import Image

from fewface.collection import Collection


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


def test_no_index_is_made_unasked(server):
    assert server.client.get("/api/gallery").json()["index"] is None
    assert groups_of(server) == []
    assert server.client.post("/api/groups/1/hide").status_code == 404
    assert list(server.gallery.parent.iterdir()) == [server.gallery]


def test_a_damaged_index_leaves_the_gallery_in_use(server):
    Collection(server.people).path.write_text("These are notes. " * 99)
    assert server.client.get("/api/gallery").status_code == 200
    assert "index" in server.client.get("/api/groups").json()["error"]

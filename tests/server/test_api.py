import base64
import io
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PIL import Image

from fewface import Recognizer
from fewface.core import processes
from fewface.core.text import clean_label
from fewface.matching import IdentityMatcher


def printed_faces(cli, *arguments):
    lines = cli("identify", *arguments, "--format", "jsonl").out.splitlines()
    return [face | {"file": face["file"].split("/")[-1]} for face in map(json.loads, lines)]


def test_identify_answers_as_the_command_line_does(serve, gallery, expressions, orl, cli):
    server = serve(gallery, false_match_rate=0.05, expression=expressions)
    pictures = [orl / "s2/1.pgm", orl / "s5/7.pgm", orl / "s33/1.pgm"]
    options = ["--false-match-rate", 0.05, "--expression", expressions]
    printed = printed_faces(cli, gallery, *pictures, *options)
    assert [server.identify(each).json() for each in pictures] == [{"faces": [f]} for f in printed]
    assert [face["label"] for face in printed] == ["s2", "s5", None]
    assert printed[0]["expression"]["label"] == "calm"


def test_a_face_in_a_crowd_is_enrolled_by_its_box(weights, shared_data, serve, tmp_path, cli):
    crowd = shared_data / "groups/Solvay_conference_1927.jpg"
    Recognizer.create(tmp_path / "new.fewface")
    server = serve(tmp_path / "new.fewface")
    faces = server.identify(crowd).json()["faces"]
    assert [face["status"] for face in faces] == ["unknown"] * 29
    assert server.enroll("Tenth", crowd, box=json.dumps(faces[9]["box"])).status_code == 200
    faces = server.identify(crowd).json()["faces"]
    assert faces == printed_faces(cli, server.gallery, crowd)
    assert max(faces, key=lambda face: face["score"]) is faces[9]
    assert faces[9]["label"] == "Tenth"


def test_detect_answers_as_the_command_line_does(weights, shared_data, server, cli):
    picture = shared_data / "groups/astronaut.png"
    files = {"image": (picture.name, picture.read_bytes())}
    server.gallery.unlink()
    for fields, options in [({}, []), ({"vectors": True}, ["--vectors"])]:
        printed = json.loads(cli("detect", picture, "--format", "jsonl", *options).out)
        answer = server.client.post("/api/detect", files=files, data=fields).json()
        assert answer == {"faces": [printed | {"file": picture.name}]}
    [face] = answer["faces"]
    assert np.shape(face["landmarks"]) == (5, 2)
    assert np.linalg.norm(face["vector"]) == pytest.approx(1, abs=1e-3)


def test_every_route_uses_a_gallerys_own_network(own_model, serve, orl, tmp_path):
    people = Recognizer.create(tmp_path / "own.fewface", features=own_model)
    server, picture = serve(people.path), orl / "s1/2.pgm"
    server.enroll("Ada", orl / "s1/1.pgm")
    assert server.identify(picture).json()["faces"][0]["label"] == "Ada"
    files = {"image": picture.read_bytes()}
    faces = server.client.post("/api/detect", files=files, data={"vectors": True}).json()["faces"]
    assert [match.label for match in people.identify_faces(faces)] == ["Ada"]
    files = dict.fromkeys(["first", "second"], picture.read_bytes())
    assert server.client.post("/api/verify", files=files).json()["same"]


def test_the_built_in_expressions_need_no_gallery_of_their_own(weights, shared_data, serve, empty):
    server, picture = serve(empty, expression="builtin"), shared_data / "groups/astronaut.png"
    for route in ("identify", "detect"):
        answer = server.client.post(f"/api/{route}", files={"image": picture.read_bytes()})
        assert [face["expression"]["label"] for face in answer.json()["faces"]] == ["happy"]


def test_verify_answers_as_the_command_line_does(server, orl, cli):
    answers = []
    for pair in [(orl / "s1/1.pgm", orl / "s1/1.pgm"), (orl / "s1/1.pgm", orl / "s2/1.pgm")]:
        files = {"first": pair[0].read_bytes(), "second": pair[1].read_bytes()}
        answers.append(server.client.post("/api/verify", files=files).json())
        assert answers[-1] == json.loads(cli("verify", *pair, "--format", "json").out)
    assert [answer["same"] for answer in answers] == [True, False]


def test_a_picture_without_faces_gives_none(server):
    file = io.BytesIO()
    Image.new("RGB", (300, 100), "grey").save(file, "PNG")
    assert server.identify(file.getvalue()).json() == {"faces": []}


def test_the_preview_is_upright_and_measured_like_the_boxes(server, orl):
    upright, file, exif = Image.open(orl / "s1/1.pgm"), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(file, "PNG", exif=exif)
    answer = server.identify(file.getvalue(), preview=True).json()
    shown = Image.open(io.BytesIO(base64.b64decode(answer["preview"]["uri"].partition(",")[2])))
    assert answer["faces"][0]["box"][2:] == answer["preview"]["size"] == [92, 112]
    assert not shown.getexif()
    assert np.abs(np.asarray(shown, int) - np.asarray(upright)).mean() < 4


def test_enrol_list_remove_and_forget(server, orl):
    pictures = [orl / f"s20/{number}.pgm" for number in (1, 2, 3)]
    added = server.enroll("Ada", *pictures).json()["added"]
    assert server.listed()["Ada"] == [
        {"id": id, "source": picture.name} for id, picture in zip(added, pictures, strict=True)
    ]
    assert list(server.listed())[:4] == ["Ada", "s1", "s2", "s3"]
    assert server.identify(pictures[0]).json()["faces"][0]["label"] == "Ada"
    assert server.enroll("ADA", pictures[0]).json()["repeated"] == 1

    photo = f"/api/photos/{added[0]}"
    crop = server.client.get(photo)
    assert crop.headers["content-type"] == "image/png"
    assert Image.open(io.BytesIO(crop.content)).tobytes() == Image.open(pictures[0]).tobytes()
    assert server.client.delete(photo).json() == {"erased": 1}
    assert server.client.get(photo).status_code == server.client.delete(photo).status_code == 404

    assert server.client.post("/api/forget", data={"name": "ada"}).json() == {"erased": 2}
    assert server.client.post("/api/forget", data={"name": "ada"}).status_code == 404
    assert b"Ada" not in server.gallery.read_bytes()


def test_each_refused_photo_has_its_reason(server, orl, tmp_path):
    (notes := tmp_path / "notes.jpg").write_text("These are notes.")
    partly = server.enroll("Ada", notes, orl / "s20/1.pgm")
    assert (partly.status_code, len(partly.json()["added"])) == (200, 1)
    [skipped] = partly.json()["skipped"]
    assert skipped["file"] == "notes.jpg"
    assert "not a picture" in skipped["reason"]
    wholly = server.enroll("Bea", notes)
    assert (wholly.status_code, wholly.json()["error"]) == (422, skipped["reason"])
    assert "Bea" not in server.listed()


def test_renaming_merges_only_when_asked_to(server):
    fields = {"name": "s1", "new_name": "S2"}
    assert server.client.post("/api/rename", data=fields).status_code == 409
    assert len(server.listed()["s2"]) == 3
    merged = server.client.post("/api/rename", data=fields | {"merge": True})
    assert merged.json() == {"label": "s2"}
    assert len(server.listed()["s2"]) == 6


def test_a_change_answers_with_the_name_as_it_is_stored(server):
    renamed = server.client.post("/api/rename", data={"name": "s1", "new_name": "Ada\u200b"})
    moved = server.client.post("/api/move", data={"photo": 4, "name": "ADA\u200b"})
    assert renamed.json() == moved.json() == {"label": "Ada"}


def test_a_typed_name_means_the_person_who_would_get_its_photo(server):
    for number, name in enumerate(["Akın", "Akin", "Weiß", "Müller", "Пётр"], 1):
        server.people.rename(f"s{number}", name)
    for text, known, found in [
        ("akın", "Akın", ["Akin", "Akın"]),
        (" AKIN\u200b", "Akin", ["Akin", "Akın"]),
        ("weiss", "Weiß", ["Weiß"]),
        ("mueller", None, ["Müller"]),
        ("петр", None, ["Пётр"]),
        ("A" * 300, None, []),
    ]:
        answer = server.client.post("/api/names", data={"text": text}).json()
        assert (answer["known"], sorted(answer["found"])) == (known, found)
        if known:
            moved = server.client.post("/api/move", data={"photo": 36, "name": text})
            assert moved.json() == {"label": known}


def test_a_photo_under_the_wrong_name_is_doubted(server, orl):
    assert server.client.get("/api/doubts").json() == {"doubts": []}
    answer = server.enroll("s1", orl / "s2/4.pgm").json()
    [doubt] = answer["doubts"]
    assert (doubt["label"], doubt["photo"], doubt["other"]) == ("s1", answer["added"][0], "s2")
    assert doubt in server.client.get("/api/doubts").json()["doubts"]


def test_a_doubt_is_dismissed(server, orl):
    [doubt] = server.enroll("s1", orl / "s2/4.pgm").json()["doubts"]
    assert server.client.post("/api/dismiss", data={"name": "s1"}).status_code == 422
    server.client.post("/api/dismiss", data={"name": "s1", "photo": doubt["photo"]})
    assert doubt not in server.client.get("/api/doubts").json()["doubts"]


def test_one_face_has_one_name_and_can_be_moved(server, orl):
    before, picture = server.listed(), orl / "s2/1.pgm"
    ids = [photo["id"] for photo in before["s2"]]
    assert server.identify(picture, enrolled=True).json()["enrolled"] == ids[:1]
    assert server.identify(orl / "s2/4.pgm", enrolled=True).json()["enrolled"] == [None]
    assert server.enroll("Ada", picture).json()["moved"] == [{"id": ids[0], "label": "s2"}]
    moved = server.client.post("/api/move", data={"photo": ids[1:], "name": "ADA"})
    assert moved.json() == {"label": "Ada"}
    assert server.listed()["Ada"] == before["s2"]
    assert "s2" not in server.listed()


def test_a_change_for_an_older_revision_does_nothing(server, orl):
    seen = {"expect": server.client.get("/api/gallery").json()["revision"]}
    assert server.client.post("/api/forget", data={"name": "s9"}, params=seen).is_success
    before = server.gallery.read_bytes()
    for path, fields, files in [
        ("enroll", {}, {"image": (orl / "s1/4.pgm").read_bytes()}),
        ("rename", {"new_name": "Ada"}, None),
        ("move", {"photo": 4}, None),
        ("dismiss", {"photo": 1}, None),
        ("forget", {}, None),
    ]:
        data = fields | {"name": "s1"}
        answer = server.client.post(f"/api/{path}", data=data, files=files, params=seen)
        assert answer.status_code == 412, path
    assert server.client.delete("/api/photos/1", params=seen).status_code == 412
    assert server.gallery.read_bytes() == before


def test_it_answers_while_its_gallery_is_trained_anew(server, some_of_orl, orl, monkeypatch):
    answers, fit = [], IdentityMatcher.fit

    def ask_during_the_fit(*arguments):
        answers.append((len(server.listed()), server.identify(orl / "s9/1.pgm").json()))
        return fit(*arguments)

    monkeypatch.setattr(IdentityMatcher, "fit", ask_during_the_fit)
    Recognizer.train(some_of_orl(3, 2), server.gallery, method="gradient", force=True)
    [(people, identified)] = answers
    assert (people, identified["faces"][0]["label"]) == (12, "s9")
    assert list(server.listed()) == ["s1", "s2", "s3"]


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text(min_size=1, max_size=20).filter(str.strip))
@example(name="../a/b%2F?c=d&e#f+g")
@example(name="<b>\"Zoë\" 🙂 'x'; --\r\n")
def test_any_name_stays_text(server, name):
    label = server.client.post("/api/rename", data={"name": "s1", "new_name": name}).json()["label"]
    assert label == clean_label(name)
    assert label in server.listed()
    assert server.client.post("/api/rename", data={"name": name, "new_name": "s1"}).is_success


def test_a_change_by_the_command_line_shows_at_the_next_request(server, orl, cli):
    picture = orl / "s20/1.pgm"
    revision = server.client.get("/api/gallery").json()["revision"]
    assert server.identify(picture).json()["faces"][0]["label"] is None
    cli("enroll", server.gallery, "Ada", picture)
    assert server.identify(picture).json()["faces"][0]["label"] == "Ada"
    assert server.client.get("/api/gallery").json()["revision"] != revision
    cli("forget", server.gallery, "Ada")
    assert "Ada" not in server.identify(picture).text


def test_no_enrolment_is_lost_among_other_requests(server, orl):
    def enrol_and_identify(number):
        assert server.enroll(f"New {number}", orl / f"s{number}/1.pgm").status_code == 200
        return server.identify(orl / f"s{number}/1.pgm").json()["faces"][0]["label"]

    names = [f"New {number}" for number in range(20, 30)]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(enrol_and_identify, range(20, 30))) == names
    assert Recognizer(server.gallery).labels[:10] == names


def test_under_load_workers_give_the_same_answers(weights, serve, empty, orl, monkeypatch):
    server = serve(empty)
    server.people.enroll("Ada", orl / "s1/1.pgm")
    pictures = [*sorted(orl.glob("s[12]/[2-5].pgm")), ("notes.jpg", b"notes")]
    before, alone = set(psutil.Process().children()), list(map(server.identify, pictures))
    monkeypatch.setattr(processes, "MANY", 0)
    server.identify(pictures[0])
    assert set(psutil.Process().children()) == before
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(server.identify, pictures))
    assert [each.json() for each in together] == [each.json() for each in alone]
    assert set(psutil.Process().children()) > before


def test_a_probe_never_reaches_the_disk(server, orl, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("It was spooled."))
    before, file = server.gallery.read_bytes(), io.BytesIO()
    Image.open(orl / "s1/1.pgm").save(file, "PNG")
    answer = server.identify(("../../probe.png", file.getvalue() + bytes(3 * 2**20)))
    assert answer.json()["faces"][0]["label"] == "s1"
    assert list(server.gallery.parent.iterdir()) == [server.gallery]
    assert server.gallery.read_bytes() == before


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_requests_get_one_sentence(server, orl):
    picture = orl / "s1/1.pgm"
    image = {"image": picture.read_bytes()}
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    for path, request, status, words in [
        ("identify", {}, 422, "`image` is missing"),
        ("identify", {"json": {"image": str(picture)}}, 422, "takes a form"),
        ("identify", {"data": {"image": str(picture)}}, 422, "never a path"),
        ("identify", {"data": {"image": server.address}}, 422, "never a path"),
        ("identify", {"files": {"image": str(picture).encode()}}, 422, "not a picture"),
        ("identify", {"files": {"image": b""}}, 422, "empty"),
        ("identify", {"files": {"image": picture.read_bytes()[:999]}}, 422, "truncated"),
        ("identify", {"files": {"image": b"P5 17000 17000 255\n"}}, 422, "megapixels"),
        ("identify", {"content": b"no parts", "headers": multipart}, 400, ""),
        ("enroll", {"files": image}, 422, "`name` is missing"),
        ("enroll", {"files": image, "data": {"name": " "}}, 422, "A name needs"),
        ("enroll", {"files": image, "data": {"name": "A" * 256}}, 422, "A name needs"),
        ("enroll", {"files": image, "data": {"name": "A", "box": "1,2"}}, 422, "`box`"),
        ("enroll", {"files": image, "data": {"name": "A", "box": "0,0,1,1"}}, 422, "No face"),
        ("enroll", {"files": image, "data": {"name": "Unknown"}}, 422, "nknown"),
        ("detect", {"files": {"image": b"notes"}}, 422, "not a picture"),
        ("move", {"data": {"photo": 999, "name": "A"}}, 404, "no photo"),
        ("move", {"data": {"photo": 10**30, "name": "A"}}, 404, "no photo"),
        ("dismiss", {"data": {"name": "s2", "photo": 1}}, 404, "s2 has no photo 1"),
        ("rename", {"data": {"name": "Nobody", "new_name": "A"}}, 404, "nobody called"),
        ("nothing", {}, 404, ""),
    ]:
        answer = server.client.post(f"/api/{path}", **request)
        assert answer.status_code == status, (path, request)
        assert words in answer.json()["error"]
    assert server.client.get(f"/api/photos/{10**30}").status_code == 404
    assert len(server.listed()) == 12


def test_no_route_passes_over_a_part_of_its_request(server):
    before, paths = server.listed(), server.client.get("/openapi.json").json()["paths"]
    del paths["/api/health"]
    for path, method in [(each, method) for each in paths for method in paths[each]]:
        for request, words in [
            ({"params": {"rate": 1}}, "no field `rate` in its address"),
            ({"data": {"rate": 1}}, "no field `rate` in its form"),
            ({"files": {"rate": b"1"}}, "no field `rate` in its form"),
            ({"json": {"rate": 1}}, "This route takes"),
        ]:
            answer = server.client.request(method, path.replace("{id}", "1"), **request)
            assert (answer.status_code, words in answer.text) == (422, True), (path, request)
    assert server.listed() == before


def test_a_repeated_or_empty_field_is_refused(server, orl):
    before, picture = server.listed(), (orl / "s1/4.pgm").read_bytes()
    for path, request, words in [
        ("identify", {"files": [("image", picture)] * 2}, "`image` was sent 2 times"),
        ("detect", {"files": [("image", picture)] * 2}, "`image` was sent 2 times"),
        ("verify", {"files": [("first", picture), ("second", picture)] * 2}, "`first` was sent"),
        ("forget", {"data": {"name": ["s1", "s2"]}}, "`name` was sent 2 times"),
        ("forget?expect=a&expect=b", {"data": {"name": "s1"}}, "`expect` was sent 2 times"),
        ("enroll", {"files": {"image": picture}, "data": {"name": "A", "box": ""}}, "is empty"),
    ]:
        answer = server.client.post(f"/api/{path}", **request)
        assert (answer.status_code, words in answer.text) == (422, True), answer.text
    assert server.listed() == before


def test_a_gallery_that_goes_missing_is_reported_until_it_returns(server, orl):
    moved = server.gallery.rename(server.gallery.with_name("moved"))
    answer = server.identify(orl / "s1/1.pgm")
    assert answer.status_code == 500
    assert "There is no gallery" in answer.json()["error"]
    moved.rename(server.gallery)
    assert server.identify(orl / "s1/1.pgm").status_code == 200


def test_a_fault_of_the_servers_own_is_answered_and_survived(server, monkeypatch):
    monkeypatch.setattr(server.people, "doubts", lambda: 1 / 0)
    answer = server.client.get("/api/doubts")
    assert answer.status_code == 500
    assert "terminal" in answer.json()["error"]
    assert len(server.listed()) == 12

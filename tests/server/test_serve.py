import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from fewface import Recognizer
from fewface.gallery import training
from fewface.gallery.file import GalleryFile
from fewface.methods.recipe import Recipe


@contextmanager
def started(gallery, token="", *options):
    """The command's process, the address that it printed, and a client without a token."""
    command = [sys.executable, "-m", "fewface", "serve", gallery, "--port", "0", *options]
    environment = os.environ | {"FEWFACE_TOKEN": token, "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx.Client(
                base_url=address.split("#")[0], trust_env=False, timeout=60
            ) as client:
                yield process, address, client
        finally:
            process.kill()


def test_it_makes_a_gallery_and_prints_an_address_with_a_fresh_token(no_weights, tmp_path):
    tokens = []
    for _ in range(2):
        with started(tmp_path / "new.fewface") as (_, address, client):
            tokens += re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=([\w-]{32})", address).groups()
            assert client.get("/api/people").status_code == 401
            answer = client.get("/api/people", headers={"Authorization": f"Bearer {tokens[-1]}"})
            assert answer.json() == {"people": []}
    assert tokens[0] != tokens[1]
    assert Recognizer(tmp_path / "new.fewface").labels == []


def test_the_terminal_shows_no_chosen_token_and_no_name(gallery, orl):
    with started(gallery, "open-sesame") as (process, address, client):
        client.headers["Authorization"] = "Bearer open-sesame"
        files = [("image", (orl / "s1/1.pgm").read_bytes()), ("image", ("secret.jpg", b"?"))]
        answer = client.post("/api/enroll", files=files, data={"name": "Ada"}).json()
        assert answer["skipped"] and answer["moved"]
        client.get("/api/people?open-sesame")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, "")
    assert len(err.splitlines()) == 1
    assert not re.search("sesame|Ada|secret", address + err)


def test_a_trickling_upload_does_not_keep_it_from_stopping(gallery):
    head = (
        "POST /api/identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer t\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 999999\r\n\r\n"
    )
    with (
        started(gallery, "t") as (process, _, client),
        socket.create_connection(("127.0.0.1", client.base_url.port)) as upload,
    ):
        upload.sendall(head.encode())
        client.get("/api/health")
        process.terminate()
        with pytest.raises(ConnectionError):
            for _ in range(200):
                upload.sendall(b"a" * 1000)
                time.sleep(0.1)
        assert process.wait(30) == -signal.SIGTERM
        assert "Traceback" not in process.stderr.read()


def test_scan_makes_the_gallery_and_the_groups_in_one_command(unsorted, tmp_path):
    with started(tmp_path / "new.fewface", "t", "--scan", unsorted) as (process, _, client):
        client.headers["Authorization"] = "Bearer t"
        deadline = time.monotonic() + 120
        while (scan := client.get("/api/gallery").json()["scan"])["running"]:
            assert time.monotonic() < deadline
            time.sleep(0.2)
        assert (scan["done"], scan["total"], scan["problem_count"]) == (13, 13, 1)
        assert [each["size"] for each in client.get("/api/groups").json()["groups"]] == [8, 2, 2]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_a_scan_that_cannot_be_done_stops_the_start(no_weights, cli, gallery, tmp_path):
    new = tmp_path / "new.fewface"
    for path, folder, words in [
        (new, tmp_path / "missing", "no folder"),
        (new, tmp_path, "weights"),
        (gallery, tmp_path, "sface"),
    ]:
        assert words in cli("serve", path, "--port", 0, "--scan", folder).err
    assert list(tmp_path.iterdir()) == [gallery]


def test_a_busy_port_gets_one_sentence_and_makes_no_gallery(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        outcome = cli("serve", tmp_path / "new.fewface", "--port", port)
    assert outcome == (1, "", f"Error: Port {port} is in use; choose another with --port.\n")
    assert list(tmp_path.iterdir()) == []


def test_without_the_extra_it_is_named(cli, gallery, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    outcome = cli("serve", gallery)
    assert outcome.status == 2
    assert "fewface[server]" in outcome.err


@pytest.mark.parametrize(
    ("options", "token", "words"),
    [
        (["--false-match-rate", 5], "", "rate"),
        ([], "two words", "FEWFACE_TOKEN"),
        *(
            (["--allow-host", each], "", "one name")
            for each in ["*", "*.a.org", "", "http://a.org"]
        ),
        *(
            (["--allow-origin", each], "", "one site")
            for each in ["*", "null", "a.org", "http://a/b"]
        ),
    ],
)
def test_a_wrong_call_makes_no_gallery(cli, tmp_path, monkeypatch, options, token, words):
    monkeypatch.setenv("FEWFACE_TOKEN", token)
    outcome = cli("serve", tmp_path / "new.fewface", "--port", 0, *options)
    assert outcome.status == 2
    assert words in outcome.err
    assert list(tmp_path.iterdir()) == []


def test_only_a_gallery_of_people_is_served(cli, expressions, tmp_path):
    assert "--expression" in cli("serve", expressions, "--port", 0).err
    (letter := tmp_path / "letter.txt").write_text("Dear Ada")
    assert "not a fewface gallery" in cli("serve", letter, "--port", 0).err
    assert letter.read_text() == "Dear Ada"


def test_missing_weights_stop_the_start(no_weights, tmp_path):
    training.write(GalleryFile(tmp_path / "sface.fewface"), Recipe("sface", "sface"), [])
    with started(tmp_path / "sface.fewface") as (process, address, _):
        assert (address, process.wait(60)) == ("", 1)
        assert "fewface models pull" in process.stderr.read()

"""Downloads, against a stand-in for the hub on loopback."""

import hashlib
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fewface.core.errors import WeightsError
from fewface.runtime import download
from fewface.runtime import weights as sources
from fewface.runtime.weights import SFACE, YUNET, _say_once, available

CONTENT = bytes(200_000)
SMALL = replace(YUNET, file="small.onnx", sha256=hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it redirects to where a file is stored."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        name = self.path.rpartition("/")[2]
        with suppress(ConnectionError):
            if self.server.misbehave:
                self.server.misbehave(self)
            elif name not in self.server.files:
                self.send_error(404)
            elif "/resolve/main/" in self.path:
                self.answer(302, Location=f"/stored/{name}")
            else:
                self.answer(200, self.server.files[name])

    def do_CONNECT(self):
        self.send_error(407)

    def answer(self, status, content=b"", length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def stay_silent(request):
    request.rfile.read(1)


def trickle(request, step=1):
    request.answer(200, length=len(CONTENT))
    for start in range(0, len(CONTENT), step):
        request.wfile.write(CONTENT[start : start + step])
        time.sleep(0.04)


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.requests, server.misbehave = {SMALL.file: CONTENT}, [], None
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def zoo(monkeypatch):
    with serving() as server:
        monkeypatch.setattr(sources, "ZOO", f"http://{server.host}/pinned")
        yield server


@pytest.fixture
def hub(monkeypatch, tmp_path, zoo):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.delenv("FEWFACE_MODELS")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    _say_once.cache_clear()
    with serving() as server:
        monkeypatch.setattr(sources, "HUB", f"http://{server.host}")
        monkeypatch.setenv("HF_ENDPOINT", f"http://{server.host}/")
        yield server


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 0.5)


@pytest.mark.parametrize("in_folder", [False, True])
def test_pull_fetches_each_file_once_and_sends_no_token(
    request, weights, cli, tmp_path, monkeypatch, in_folder
):
    files = {each.file: each.fetch().read_bytes() for each in (YUNET, SFACE)}
    hub = request.getfixturevalue("hub")
    hub.files = files
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    monkeypatch.setenv("FEWFACE_MODELS", str(tmp_path / "chosen") if in_folder else "")
    status, out, err = cli("models", "pull")
    assert status == 0 and out.count(f"{tmp_path}/{'chosen' if in_folder else 'fewface'}") == 2
    assert f"Downloading {SFACE.file} from {hub.host}" in err
    assert hub.requests[0][0] == f"/{YUNET.repository}/resolve/main/{YUNET.file}"
    assert not any("Authorization" in headers for _, headers in hub.requests)
    hub.requests.clear()
    assert cli("models", "pull").status == 0 and not hub.requests


def test_a_download_with_the_wrong_hash_is_refused_and_not_kept(hub, cli, tmp_path):
    hub.files = {YUNET.file: b"other weights"}
    status, _, err = cli("models", "pull")
    assert status == 1 and f"{YUNET.file}: {hub.host} sent a file with the wrong SHA-256" in err
    assert not list(tmp_path.glob("fewface/models/*"))


@pytest.mark.parametrize(
    "misbehave",
    [lambda request: request.send_error(403), lambda request: request.answer(200), stay_silent],
)
def test_the_pinned_source_comes_second_unless_a_mirror_is_named(
    hub, zoo, impatient, monkeypatch, misbehave
):
    hub.misbehave = misbehave
    assert not available(SMALL) and not zoo.requests
    monkeypatch.delenv("HF_ENDPOINT")
    assert SMALL.pull().read_bytes() == CONTENT and len(hub.requests) == 2
    assert zoo.requests[0][0] == f"/pinned/face_detection_yunet/{SMALL.file}"


@pytest.mark.parametrize("offline", ["0", "1"])
def test_auto_falls_back_to_gradient_in_one_line(
    hub, cli, some_of_orl, tmp_path, monkeypatch, offline
):
    monkeypatch.setenv("HF_HUB_OFFLINE", offline)
    status, _, err = cli("train", some_of_orl(1, 1), "-o", tmp_path / "g")
    assert status == 0 and bool(hub.requests) == ("answered 404" in err) == (offline == "0")
    [line] = [line for line in err.splitlines() if "weights" in line.lower()]
    assert "using gradient" in line and "fewface models pull" in line


@pytest.mark.parametrize(
    ("misbehave", "cause"),
    [
        (lambda request: request.send_error(403), "answered 403 Forbidden"),
        (lambda request: request.answer(200, b"half", length=8), "could not be read"),
        (lambda request: request.answer(200, b"<!DOCTYPE html>Log in"), "wrong SHA-256"),
        (stay_silent, "next to nothing"),
        (trickle, "next to nothing"),
    ],
)
def test_a_failure_is_named_and_remembered_until_a_pull(hub, impatient, misbehave, cause):
    hub.misbehave = misbehave
    with pytest.raises(WeightsError, match=cause):
        SMALL.fetch()
    hub.misbehave = None
    download._failures.clear()  # as in the next process
    with pytest.raises(WeightsError, match=f"{cause}.*at the last try"):
        SMALL.fetch()
    assert len(hub.requests) == 1
    assert SMALL.pull().read_bytes() == CONTENT


def test_silent_hosts_are_waited_for_once_an_hour_for_all_files(hub, zoo, impatient, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    hub.misbehave = zoo.misbehave = stay_silent
    assert not available(SFACE) and not available(SMALL)
    assert len(hub.requests) == len(zoo.requests) == 1
    hub.misbehave, later = None, time.time() + download.LONG_PAUSE
    monkeypatch.setattr(time, "time", lambda: later)
    assert available(SMALL)


def test_a_missing_file_does_not_stop_the_other(hub):
    assert not available(SFACE) and available(SMALL)


def test_a_slow_download_goes_on_and_shows_progress(hub, impatient, caplog):
    caplog.set_level("INFO", "fewface")
    hub.misbehave = lambda request: trickle(request, step=10_000)
    assert SMALL.fetch().read_bytes() == CONTENT and "MB so far" in caplog.text


def test_a_name_look_up_that_hangs_is_given_up(hub, impatient, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait() and [])
    with pytest.raises(WeightsError, match="next to nothing"):
        SMALL.fetch()
    released.set()


def test_a_proxy_is_used_and_its_password_not_shown(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"https://{hub.host}")
    monkeypatch.setenv("https_proxy", f"http://ann:secret@{hub.host}")
    with pytest.raises(WeightsError, match="407 Proxy") as refusal:
        SMALL.fetch()
    assert "secret" not in str(refusal.value)


def test_a_refused_connection_is_named(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(WeightsError, match="Connection refused"):
            SMALL.fetch()


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on the PATH")
def test_a_certificate_must_be_trusted(hub, monkeypatch, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    hub.socket = context.wrap_socket(hub.socket, server_side=True)
    monkeypatch.setenv("HF_ENDPOINT", f"https://{hub.host}")
    with pytest.raises(WeightsError, match=r"certificate verify failed: self.signed"):
        SMALL.fetch()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    assert SMALL.pull().read_bytes() == CONTENT


def test_a_folder_that_cannot_be_written_is_named_before_any_request(hub, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FEWFACE_MODELS", str(tmp_path / "file/models"))
    with pytest.raises(WeightsError, match="models cannot be written"):
        SMALL.fetch()
    assert not hub.requests


@pytest.mark.parametrize(
    ("setting", "below"),
    [("XDG_CACHE_HOME", "huggingface/hub"), ("HF_HOME", "hub"), ("HF_HUB_CACHE", "")],
)
def test_a_copy_in_the_hubs_own_cache_is_found(hub, monkeypatch, tmp_path, setting, below):
    monkeypatch.setenv(setting, str(tmp_path / "place"))
    snapshots = tmp_path / "place" / below / "models--opencv--face_detection_yunet/snapshots"
    for revision, content in enumerate([b"older", CONTENT, b"newer"]):
        (snapshots / str(revision)).mkdir(parents=True)
        (snapshots / str(revision) / SMALL.file).write_bytes(content)
    assert SMALL.fetch() == snapshots / "1" / SMALL.file and not hub.requests


def test_a_local_file_with_the_wrong_hash_is_an_error(no_weights, cli, some_of_orl, tmp_path):
    Path(os.environ["FEWFACE_MODELS"], SFACE.file).write_bytes(b"half a download")
    status, _, err = cli("train", some_of_orl(1, 1), "-o", tmp_path / "g")
    assert status == 1 and len(err.splitlines()) == 1
    assert f"{SFACE.file} has the wrong SHA-256 hash; delete it" in err


def test_list_shows_source_size_and_licence(no_weights, cli):
    rows = [line.split() for line in cli("models", "list").out.splitlines()]
    assert rows[2] == [
        "sface",
        f"huggingface.co/{SFACE.repository}",
        "10.7",
        "MB",
        "Apache-2.0",
        "no",
    ]


def test_other_downloads_are_checked_and_cached(hub):
    url = f"http://{hub.host}/{SMALL.file}"
    with pytest.raises(WeightsError, match="SHA-256"):
        download.download([url], "0" * 64)
    for _ in range(2):
        assert download.download([url], SMALL.sha256, retry=True).read_bytes() == CONTENT
    assert len(hub.requests) == 2

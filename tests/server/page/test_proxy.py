"""The page behind nginx with HTTPS, set up as the docs say, and beside another front end."""

import re
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.page.steps import PROXY_NAME, give_name, names_in_picture, press

DOCS = Path(__file__).parents[3] / "docs/server.md"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def nginx(tmp_path):
    """Starts nginx on a port of loopback, with the docs' configuration, in front of a server."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (program and shutil.which("openssl")):
        pytest.skip("nginx or OpenSSL is missing")
    started = []

    def start(port, server):
        certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        files = "-subj /CN=test -keyout photos.key -out photos.crt"
        subprocess.run(f"{certify} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
        [site] = re.findall(r"```nginx\n(.*?)```", DOCS.read_text(), re.DOTALL)
        site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
        site = site.replace("http://127.0.0.1:8000/", server.address)
        site = re.sub(r"/etc/ssl/\w+", str(tmp_path), site)
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        spools = " ".join(f"{kind}_temp_path spool;" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} "
            f"http {{ access_log off; {spools} {site} }}"
        )
        started.append(
            subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        )
        while not (tmp_path / "nginx.pid").exists():
            assert started[-1].poll() is None
            time.sleep(0.02)

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_the_camera_works_behind_nginx(filming, serve, empty, visit, nginx):
    server, port = serve(empty, hosts=[PROXY_NAME]), free_port()
    nginx(port, server)
    outside = server._replace(address=f"https://{PROXY_NAME}:{port}/")
    page = visit(outside, ignore_https_errors=True, **filming)
    press(page, "Use the camera")
    expect(names_in_picture(page)).to_have_text(["Unknown", "Unknown"])
    press(page, "Take a photo")
    give_name(page, "Ada")
    expect(names_in_picture(page)).to_have_text(["Ada", "Unknown"])
    assert list(server.listed()) == ["Ada"]


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_front_end_on_another_port_gets_in_only_if_it_is_allowed(serve, gallery, browser):
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site, browser.new_context() as context:
        threading.Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        origin, page = f"http://127.0.0.1:{site.server_port}", context.new_page()
        page.goto(origin)
        site.shutdown()
        remove = """([address, token]) => fetch(`${address}api/photos/1`, {
            method: "DELETE", headers: {Authorization: `Bearer ${token}`},
        }).then(answer => answer.json(), () => "refused")"""
        for origins, answer in [([], "refused"), ([origin], {"erased": 1})]:
            server = serve(gallery, origins=origins)
            assert page.evaluate(remove, [server.address, server.token]) == answer

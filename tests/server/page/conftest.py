"""The page is tested in Chromium, used as a person would use it."""

from contextlib import ExitStack, closing

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.server.page.steps import PROXY_NAME, camera_showing


@pytest.fixture
def visit(browser, serve):
    """Opens a server's page. The test fails if the page throws, or reaches for anything else."""
    expect.set_options(timeout=30_000)
    faults = []

    def visit(server, *, unlocked=True, using=browser, **options):
        page = stack.enter_context(using.new_context(**options)).new_page()
        own = (server.address, "blob:", "data:")
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on(
            "request",
            lambda sent: server.token in sent.url.split("#")[0] and faults.append(sent.url),
        )
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.goto(server.address + (f"#token={server.token}" if unlocked else ""))
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []


@pytest.fixture(scope="session")
def pair(orl, tmp_path_factory):
    """A JPEG with s1 on the left, and s4, smaller, on the right."""
    picture = Image.new("RGB", (480, 272), "grey")
    picture.paste(Image.open(orl / "s1/1.pgm").resize((184, 224)), (20, 24))
    picture.paste(Image.open(orl / "s4/1.pgm").resize((138, 168)), (310, 50))
    path = tmp_path_factory.mktemp("pair") / "pair.jpg"
    picture.save(path, quality=95)
    return path


@pytest.fixture(scope="session")
def filming(launch_browser, pair, tmp_path_factory):
    """The options of `visit` for a browser whose camera sees `pair`."""
    camera = camera_showing(pair, tmp_path_factory.mktemp("film"))
    to_loopback = ["--no-proxy-server", f"--host-resolver-rules=MAP {PROXY_NAME} 127.0.0.1"]
    with closing(launch_browser(*camera, *to_loopback)) as browser:
        yield {"using": browser, "permissions": ["camera"]}

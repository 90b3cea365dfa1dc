"""Real servers on loopback. Their gallery is of ready-made crops, so it needs no weights."""

import shutil
import threading
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from fewface import Recognizer
from fewface.collection import Collection
from fewface.core.parallel import blas_threads
from fewface.server import startup
from fewface.server.app import create_app
from fewface.server.background_scan import BackgroundScan
from fewface.server.sites import Sites

TOKEN = "a-token-for-tests"


class Server(NamedTuple):
    address: str
    token: str
    gallery: Path
    people: Recognizer
    client: httpx.Client
    """It sends the token."""

    def identify(self, picture, **fields):
        content = (picture.name, picture.read_bytes()) if isinstance(picture, Path) else picture
        return self.client.post("/api/identify", files={"image": content}, data=fields)

    def enroll(self, name, *pictures, **fields):
        files = [("image", (picture.name, picture.read_bytes())) for picture in pictures]
        return self.client.post("/api/enroll", files=files, data={"name": name, **fields})

    def listed(self):
        people = self.client.get("/api/people").json()["people"]
        return {person["label"]: person["photos"] for person in people}


@contextmanager
def serving(gallery, limits=None, scan=None, hosts=(), origins=(), **options):
    people = Recognizer(gallery, jobs=2, **options)
    collection = Collection(people)
    scan = scan and BackgroundScan(collection, [scan])
    sites = Sites("127.0.0.1", hosts, origins)
    lifetime = ExitStack()
    app = create_app(collection, lifetime, token=TOKEN, sites=sites, scan=scan, limits=limits)
    server = startup.server_for(app)
    with startup.listen("127.0.0.1", 0) as listener, blas_threads(1), scan or nullcontext():
        address = startup.address_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        headers = {"Authorization": f"Bearer {TOKEN}"}
        try:
            with httpx.Client(
                base_url=address, headers=headers, timeout=60, trust_env=False, verify=False
            ) as client:
                yield Server(address, TOKEN, gallery, people, client)
        finally:
            server.should_exit = True
            thread.join()
            lifetime.close()


@pytest.fixture(scope="session")
def twelve(some_of_orl, tmp_path_factory):
    """A gallery of s1 to s12, with three photos each. Never change it."""
    path = tmp_path_factory.mktemp("twelve") / "people.fewface"
    Recognizer.train(some_of_orl(12, 3), path, method="gradient")
    return path


@pytest.fixture(scope="session")
def expressions(orl, tmp_path_factory):
    """An expression gallery, with made-up labels."""
    folder = tmp_path_factory.mktemp("expressions")
    rows = [
        f"{orl}/s{person}/{photo}.pgm,{label},s{person}\n"
        for person in range(1, 5)
        for photo, label in enumerate(["calm", "glad"], 1)
    ]
    (folder / "list.csv").write_text("path,label,subject\n" + "".join(rows))
    path = folder / "expressions.fewface"
    Recognizer.train(
        folder / "list.csv", path, task="expression", method="gradient", detector="none"
    )
    return path


@pytest.fixture
def gallery(twelve, tmp_path):
    return Path(shutil.copy(twelve, tmp_path))


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(serving(*arguments, **options))


@pytest.fixture
def server(serve, gallery):
    return serve(gallery)


@pytest.fixture
def empty(tmp_path):
    Recognizer.create(tmp_path / "empty.fewface")
    return tmp_path / "empty.fewface"


@pytest.fixture(scope="session")
def unsorted(weights, shared_data, tmp_path_factory):
    """A folder with eight photos of one woman, two each of two others, and a damaged one."""
    folder = tmp_path_factory.mktemp("unsorted") / "photos"
    shutil.copytree(shared_data / "portraits", folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for person in ("001", "002"):
        for expression in ("neutral", "smiling"):
            photo = shared_data / f"london/{expression}/{person}.jpg"
            shutil.copyfile(photo, folder / f"{person} {expression}.jpg")
    (folder / "torn.jpg").write_text("no picture")
    return folder


@pytest.fixture(scope="session")
def scanned_once(unsorted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    Collection(Recognizer.create(folder / "family.fewface")).scan(unsorted)
    return folder


@pytest.fixture
def scanned(scanned_once, tmp_path):
    """A gallery of nobody, with an index of `unsorted`."""
    return shutil.copytree(scanned_once, tmp_path / "scanned") / "family.fewface"

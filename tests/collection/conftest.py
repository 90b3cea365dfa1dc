import pytest

from fewface import Recognizer
from fewface.collection import Collection, open_or_create
from fewface.core.cluster import running_on
from tests.collection.album import group_of, write_album


@pytest.fixture
def album(orl, tmp_path):
    return write_album(orl, tmp_path / "album")


@pytest.fixture
def empty(weights, tmp_path):
    return Collection(open_or_create(tmp_path / "family.fewface", jobs=1))


@pytest.fixture
def photos(empty, album):
    empty.scan(album)
    return empty


@pytest.fixture
def named(photos):
    """The first person is Ann, and the second Bob."""
    photos.enroll("Ann", group_of(photos, 1).id)
    photos.enroll("Bob", group_of(photos, 2).id)
    return photos


@pytest.fixture
def scan_on_cluster(tmp_path, monkeypatch):
    """Scans a folder into a new collection, and gives that with the worker's count of tasks."""
    distributed = pytest.importorskip("distributed")
    # The worker shares this process, so later tests would run the graphs that it was sent.
    monkeypatch.setattr("fewface.runtime.network._received", {})
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "protocol": "tcp"}

    def scan(folder):
        remote = Collection(Recognizer.create(tmp_path / "remote.fewface"))
        with (
            distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
            running_on(cluster.scheduler_address),
        ):
            remote.scan(folder)
            return remote, cluster.workers[0].state.executed_count

    return scan

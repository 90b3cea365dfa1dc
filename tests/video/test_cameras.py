"""Other systems' cameras, with a clip in the place of the device."""

import errno
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from fewface import Recognizer
from fewface.core.errors import PictureError, UsageError
from fewface.video import Video, source
from tests.video.clips import write


@pytest.fixture(scope="module")
def people(plain_gallery):
    return Recognizer(plain_gallery)


class Camera:
    """Like macOS, it fails with EAGAIN between frames."""

    def __init__(self, container):
        self._container, self._packets = container, container.demux()
        self.is_stuck = False

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.close()

    def demux(self):
        if not self.is_stuck:
            if (packet := next(self._packets, None)) is None:
                return
            yield packet
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


@pytest.fixture
def plug_in(monkeypatch, face, tmp_path):
    """Gives a system's camera, and a list of the drivers and devices that are then opened."""

    def plug(system, rate="30"):
        camera, opened = Camera(av.open(str(write(tmp_path / "a.ts", [face(1, 1)] * 20)))), []

        def open_device(device, format, options, **_):
            if abs(Fraction(options.get("framerate", rate)) - Fraction(rate)) >= 0.01:
                raise av.error.OSError(errno.EIO, "Input/output error")
            opened.append((format, device))
            return camera

        devices = [("mic", "audio"), ("front", "video"), ("door", "video")]
        listed = [
            SimpleNamespace(name=f"@{name}", description=name, media_types=[kind])
            for name, kind in devices
        ]
        monkeypatch.setattr(source, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(av, "open", open_device)
        monkeypatch.setattr(av, "enumerate_input_devices", lambda _: listed)
        return camera, opened

    return plug


@pytest.mark.parametrize(
    ("system", "given", "driver", "device"),
    [
        ("linux", 0, "v4l2", "/dev/video0"),
        ("linux", np.int64(2), "v4l2", "/dev/video2"),
        ("darwin", "camera", "avfoundation", "0:none"),
        ("win32", "camera", "dshow", "video=@front"),
        ("win32", 1, "dshow", "video=@door"),
        ("win32", "camera:USB Cam", "dshow", "video=USB Cam"),
    ],
)
def test_a_camera_is_found_and_read_to_its_end(people, plug_in, system, given, driver, device):
    _, opened = plug_in(system)
    [row] = Video(people, given)
    assert opened == [(driver, device)]
    assert (row.label, row.end) == ("s1", pytest.approx(1, abs=0.11))


@pytest.mark.parametrize("rate", ["25", "29.97"])
def test_a_mac_camera_opens_at_the_one_rate_that_it_offers(people, plug_in, rate):
    plug_in("darwin", rate)
    assert [row.label for row in Video(people, "camera")] == ["s1"]


def test_windows_lists_its_cameras_when_a_number_is_too_high(people, plug_in):
    plug_in("win32")
    with pytest.raises(PictureError, match=r"0 \(front\), 1 \(door\)"):
        list(Video(people, 2))


def test_a_camera_that_never_has_another_frame_ends_the_run(people, plug_in, monkeypatch):
    monkeypatch.setattr(source, "SILENCE_SECONDS", 0.1)
    camera, _ = plug_in("darwin")
    moments = Video(people, 0).moments()
    next(moments)
    camera.is_stuck = True
    with pytest.raises(PictureError, match="broke off"):
        list(moments)


@pytest.mark.parametrize("given", [9876, "9876"])
def test_a_missing_camera_is_explained(people, given):
    with pytest.raises(PictureError, match="camera is connected"):
        list(Video(people, given))


@pytest.mark.parametrize("given", [None, 1.5, True, b"clip.mp4", np.zeros((112, 92, 3), np.uint8)])
def test_what_is_no_source_is_refused(people, given):
    with pytest.raises(UsageError, match="is no video"):
        Video(people, given)

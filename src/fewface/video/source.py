"""Opens a file, a camera or a stream, and lets none of them lead FFmpeg anywhere else."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer
from av.error import ProtocolNotFoundError

from fewface.core.errors import PictureError, UsageError
from fewface.video import tls

SILENCE_SECONDS = 10
SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "srt", "tcp", "udp")
# Formats that hold their own frames, unlike playlists, which name other files and addresses.
FILE_FORMATS = (
    "apng,asf,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,"
    "mxf,nut,ogg,yuv4mpegpipe"
)
MAC_CAMERA_RATES = "30", "30000/1001", "25", "24", "60", "60000/1001", "50", "20", "15"
# PyAV 18 refuses a file whose tags are not UTF-8 unless it is given this. PyAV 19 has no such need.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


class Source:
    """A path, a camera's number or name, or a stream's address; or a file's name and `content`."""

    def __init__(self, given: str | os.PathLike[str], content: bytes | None = None) -> None:
        self._text = text = os.fsdecode(given)
        self._content = content
        # `Path.is_file` raises for a long address.
        self.path = Path(text) if content is None and os.path.isfile(text) else None  # noqa: PTH113
        self.is_file = bool(self.path) or content is not None
        """Whether it can be read twice, which a pipe, a camera or a stream cannot."""
        camera = re.fullmatch(r"(?:/dev/video)?(\d+)|camera(?::(.+))?", text)
        address = re.match(r"(\w+)://", text)
        self._camera = (camera[1] or camera[2] or "0") if camera and not self.is_file else None
        self._scheme = address[1].lower() if address and not self.is_file else None
        self.may_be_live = bool(self._camera or self._scheme)
        self.name = tls.without_secrets(text) if self._scheme else text
        self.playlist = tls.PlaylistFetcher(SILENCE_SECONDS)
        if self._scheme and self._scheme not in SCHEMES:
            raise UsageError(f"Cannot open {self.name}; an address is one of {', '.join(SCHEMES)}.")

    @classmethod
    def of_file(cls, file: Path | bytes, name: str) -> Self:
        """Never a camera or a stream, whatever it is called."""
        source = cls(name, file) if isinstance(file, bytes) else cls(file.absolute())
        source._camera, source.name = None, name
        return source

    def open_file(self) -> io.BufferedReader:
        if self._content is None:
            return Path(self._text).open("rb")
        return io.BufferedReader(io.BytesIO(self._content))

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        with ExitStack() as stack:
            try:
                container = stack.enter_context(self._open(stack))
            except (av.FFmpegError, OSError) as error:
                raise PictureError(f"Cannot open {self.name}: {self._explain(error)}.") from None
            yield container

    def _open(self, stack: ExitStack) -> InputContainer:
        if self._camera:
            return _open_camera(self._camera)
        if self._scheme:
            return self._open_stream(self._scheme + self._text[len(self._scheme) :])
        # FFmpeg gets the open file and no protocol, so it cannot open anything itself.
        file = stack.enter_context(self.open_file())
        if not file.peek(1):
            raise av.InvalidDataError(0, "empty")
        return _open(file, {"protocol_whitelist": "none", "format_whitelist": FILE_FORMATS})

    def _open_stream(self, address: str) -> InputContainer:
        options = tls.ffmpeg_options() | {
            # A server may point to other addresses, but never to this machine's files.
            "protocol_whitelist": ",".join([*SCHEMES, "tls", "rtp", "crypto", "httpproxy"]),
            # In microseconds. FFmpeg reads this much to learn the format, which delays the start.
            "analyzeduration": "300000",
            "rtsp_flags": "prefer_tcp",
        }
        if self._scheme != "https":
            return _open(address, options, timeout=SILENCE_SECONDS)
        # This error means that the format is not on the list, so the address may be a playlist.
        with suppress(av.error.ArgumentError):
            options["format_whitelist"] = FILE_FORMATS
            return _open(address, options, timeout=SILENCE_SECONDS)
        options |= {
            "format_whitelist": f"{FILE_FORMATS},hls,aac,mp3,webvtt",
            "http_persistent": "0",
        }
        address = self.playlist.start(address)
        return _open(address, options, timeout=SILENCE_SECONDS, io_open=self.playlist.fetch)

    def _explain(self, error: av.FFmpegError | OSError) -> str:
        if self._camera:
            return f"{error.strerror}; check that the camera is connected, allowed and not in use"
        if isinstance(error, ProtocolNotFoundError):
            return f"this build of PyAV lacks {self._scheme}; use another kind of address"
        if isinstance(error, av.ExitError):
            return f"no answer in {SILENCE_SECONDS} s; check the address, and that it is running"
        if self._scheme:
            advice = f"{error.strerror}; check the address, and that the stream is running"
            return self.playlist.fault or tls.diagnose(self._text, SILENCE_SECONDS) or advice
        if not isinstance(error, av.FFmpegError) and not self.is_file:
            return f"{error.strerror}; check the path"
        if isinstance(error, PermissionError):
            return f"{error.strerror}; check who may read it"
        return (
            "it is not a video, or is too damaged to read; give a file such as MP4, MKV, MOV or "
            "GIF (a playlist is not followed, and `fewface identify` takes pictures)"
        )


def _open(what: Any, options: dict[str, str], **more: Any) -> InputContainer:
    return av.open(what, mode="r", options=options, **_ANY_TAGS, **more)


def _open_camera(camera: str) -> InputContainer:
    system = sys.platform
    if system == "darwin":
        # FFmpeg opens a camera only at a rate that it offers exactly, and does not list those.
        *usual, last = MAC_CAMERA_RATES
        for rate in usual:
            with suppress(av.FFmpegError):
                return _open(f"{camera}:none", {"framerate": rate}, format="avfoundation")
        return _open(f"{camera}:none", {"framerate": last}, format="avfoundation")
    if system != "win32":
        return _open(f"/dev/video{camera}", {}, format="v4l2")
    if camera.isdecimal():
        # Windows knows its cameras only by name.
        found = [
            each for each in av.enumerate_input_devices("dshow") if "video" in each.media_types
        ]
        if int(camera) >= len(found):
            names = ", ".join(f"{number} ({each.description})" for number, each in enumerate(found))
            raise OSError(0, f"the cameras are {names}" if found else "there is no camera")
        camera = found[int(camera)].name
    return _open(f"video={camera}", {}, format="dshow")

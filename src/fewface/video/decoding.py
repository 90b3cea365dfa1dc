"""Decodes a source into frames, timed as a player would show them."""

import errno
import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.video.reformatter import VideoReformatter

from fewface.core.errors import PictureError
from fewface.video import source as sources
from fewface.video.frames import Feed, Frame, until
from fewface.video.thinning import Thinning
from fewface.video.yuv import YuvPicture

MAX_PIXELS = 8192 * 8192
# A file may end this many seconds short of the length that it declares.
LENGTH_TOLERANCE = 0.15
# A first frame later than this many seconds is on a broadcast's clock, and not after a delay.
LATE_START = 0.5
# A step of this many seconds back, or in a broadcast ahead, means that the clock was reset.
RESET_BACK, RESET_AHEAD = 1, 60
# Seconds between asking a camera that has no frame ready.
CAMERA_POLL = 0.005
# Formats that state their length. For others FFmpeg may guess it from the bit rate.
_DECLARE_LENGTH = {"asf", "avi", "dash", "flv", "hls", "matroska", "mov", "mxf"}
# EXIF's orientations, by the signs of a display matrix's four corner entries.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# The length of an MPEG-TS packet, and its first byte.
_TS_PACKET, _TS_SYNC = 188, 0x47


class Decoder:
    """A context for one reading of a source. It reads on past damage, which `check` reports."""

    def __init__(self, source: sources.Source, jobs: int) -> None:
        self._source, self._jobs = source, jobs
        self._feed: Feed | None = None
        with ExitStack() as stack:
            self._container = stack.enter_context(source.open())
            self._inspect(self._container)
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._feed:
            self._feed.close(self._close)
        else:
            self._close()

    def _inspect(self, container: InputContainer) -> None:
        source = self._source
        cover = av.stream.Disposition.attached_pic
        videos = [s for s in container.streams.video if not s.disposition & cover]
        if not videos or videos[0].codec_context is None:
            raise PictureError(f"{source.name} holds no video that can be read; give another.")
        self._video = videos[0]
        self._format = container.format.name.split(",")[0]
        self.length = (container.duration or 0) / av.time_base
        """In seconds, or 0 if it is not known."""
        self.live = source.may_be_live and not (self.length and self._format in _DECLARE_LENGTH)
        self.rate = float(self._video.guessed_rate or self._video.average_rate or 25)
        self.sound_tracks = [s for s in container.streams.audio if s.codec_context is not None]
        self.sound: deque[Any] = deque(maxlen=0)
        """Packets of sound, on the frames' clock. A writer sets a queue that keeps them."""

        codec = self._video.codec_context
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # Decoding several frames at once delays each of them.
        codec.thread_count, codec.thread_type = min(self._jobs, 4), "SLICE" if self.live else "AUTO"
        start = (container.start_time or 0) / av.time_base
        self._origin = 0 if 0 <= start < LATE_START else start
        self._untimed = self.live and Flags.no_timestamps in Flags(container.format.flags)
        self._last: tuple[float, float] | None = None
        """The latest frame's time and duration."""
        self._has_sought = False
        self._thinning: Thinning | None = None
        self._reached = self._began = 0.0
        self._damage: str | None = None

    def frames(self, stopped: threading.Event, longest_side: float = math.inf) -> Iterable[Frame]:
        """They are decoded on another thread, unless a file is to be read on one core."""
        if self._jobs == 1 and self._source.is_file:
            return until(stopped, self._decode(longest_side))
        self._feed = Feed(self._decode(longest_side), self.live, stopped)
        return self._feed

    def thin_out(self, thinning: Thinning) -> None:
        """Decode only what a few frames need, and give only those."""
        self._thinning = thinning

    def frame_at(self, seconds: float) -> Frame:
        """Seeking is rough in some formats, and wrong where a clock was reset, so it is checked."""
        origin, tick = self._origin, float(self._video.time_base or 1)
        for early in (0, 10) if self._format in {*_DECLARE_LENGTH, "mpegts"} else ():
            with suppress(av.FFmpegError):
                self._container.seek(int((origin + seconds - early) / tick), stream=self._video)
                self._origin, self._last, self._has_sought = origin, None, True
                frame = self._showing_at(seconds)
                if frame and frame.time - 1e-3 <= seconds < frame.time + frame.duration:
                    return frame
        with Decoder(self._source, self._jobs) as afresh:
            if not (frame := afresh._showing_at(seconds)):
                afresh.check()
            assert frame
            return frame

    def _showing_at(self, seconds: float) -> Frame | None:
        shown = None
        for frame in self._decode(math.inf):
            if shown and frame.time > seconds + 1e-4:
                break
            shown = frame
        return shown

    def _decode(self, longest_side: float) -> Iterator[Frame]:
        converter, recorded = VideoReformatter(), _recording_time(self._container.metadata)
        packets, thinning = self._packets(), self._thinning
        for packet in thinning.select(packets, self._video) if thinning else packets:
            try:
                decoded = self._video.decode(packet)
            except av.FFmpegError:
                self._note_damage()
                continue
            for pixels in decoded:
                if pixels.is_corrupt:
                    self._note_damage()
                self._last = seconds, duration = self._timing(pixels)
                if thinning and not thinning.wants(pixels, seconds):
                    continue
                stretch = float(self._video.sample_aspect_ratio or 1)
                width = round(pixels.width * (stretch if 1 / 4 <= stretch <= 4 else 1)) or 1
                size = width, pixels.height
                picture = YuvPicture(pixels, size, _orientation(pixels), converter, longest_side)
                clock = recorded and recorded + timedelta(seconds=seconds)
                clock = datetime.now().astimezone() if self.live else clock
                yield Frame(seconds, duration, clock, picture)

    @property
    def seconds_read(self) -> float:
        return max(self._reached - self._origin, self._now)

    def damage(self) -> str | None:
        """Why only a part of the source could be read. A PictureError if none could."""
        name = self._source.name
        if fault := self._source.playlist.fault:
            return f"Cannot read all of {name}: {fault}."
        if self._last is None:
            raise PictureError(
                f"No frame of {name} can be read: it is damaged, over 8192×8192, or on a "
                "server that cannot skip ahead; use another copy, on this machine."
            )
        return self._damage and f"{name} {self._damage}."

    def check(self) -> None:
        if damage := self.damage():
            raise PictureError(damage)

    def _packets(self) -> Iterator[Any]:
        """The video's packets, and then None, which empties the decoder."""
        # Packets since one was flagged as corrupt. Where two whole MPEG-TS files are joined, the
        # first one's last packet is flagged, and the second one's keyframe follows at once.
        since_flag, packet = 0, None
        try:
            for packet in self._demux():
                # A timecode track's one packet spans the whole file.
                if packet.stream.type != "data":
                    end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    self._reached = max(self._reached, end * float(packet.time_base))
                if packet.stream is self._video:
                    if since_flag and packet.is_keyframe:
                        since_flag = 0
                    since_flag += bool(since_flag or packet.is_corrupt)
                    if since_flag > (2 if self._format == "mpegts" else 0):
                        self._note_damage()
                    yield packet
                elif packet.stream in self.sound_tracks and packet.pts is not None:
                    shift = round(self._origin / float(packet.time_base))
                    packet.pts = packet.dts = packet.pts - shift
                    self.sound.append(packet)
        except (av.FFmpegError, OSError) as error:
            # This is how FFmpeg tells that a web server has ended a stream of no stated length.
            if not (self.live and error.errno == errno.EIO):
                self._damage = f"broke off at {self._now:.1f} s; the results cover what came before"
        else:
            if since_flag:
                self._note_damage()
            self._check_length(packet)
        yield None

    def _demux(self) -> Iterator[Any]:
        """A camera on macOS does not wait for its next frame, but fails with EAGAIN."""
        heard = time.monotonic()
        while True:
            try:
                for packet in self._container.demux():
                    if packet.size:
                        yield packet
                    heard = time.monotonic()
                return
            except BlockingIOError:
                if time.monotonic() - heard > sources.SILENCE_SECONDS:
                    raise
                time.sleep(CAMERA_POLL)

    def _check_length(self, last: Any) -> None:
        # A file that is cut between two packets ends with no error. Some count from 0, some not.
        reached, source = self._reached - min(self._origin, 0), self._source
        declared = self.length if self._format in _DECLARE_LENGTH else 0
        if reached < declared - LENGTH_TOLERANCE - 1 / self.rate:
            where = f"at {reached:.1f} s of {declared:.1f} s"
        elif source.is_file and last and not declared and _is_cut_short(source, self._format, last):
            where = f"in the middle of a frame, near {self._now:.1f} s"
        else:
            return
        self._damage = (
            f"is truncated: it ends {where}; "
            "the results cover that part, so use another copy for the rest"
        )

    def _note_damage(self) -> None:
        # Joining a broadcast midway, or losing a packet of it, is normal.
        if not self.live and not self._damage:
            self._damage = (
                f"is truncated or damaged near {self._now:.1f} s; "
                "the results cover what could be read, so use another copy for the rest"
            )

    @property
    def _now(self) -> float:
        return sum(self._last) if self._last else 0

    def _timing(self, pixels: av.VideoFrame) -> tuple[float, float]:
        tick = self._video.time_base or 0
        duration = float((pixels.duration or 0) * tick or 1 / self.rate)
        if self._untimed:
            self._began = self._began or time.monotonic()
            return max(time.monotonic() - self._began, 0), duration
        if pixels.pts is None:
            return self._now, duration
        seconds = float(pixels.pts * tick) - self._origin
        if self._has_sought:
            return seconds, duration
        step = seconds - (self._last[0] if self._last else 0)
        if step < -RESET_BACK or (step > RESET_AHEAD and (self.live or self._format == "mpegts")):
            self._origin += seconds - self._now
        elif step > 0:
            return seconds, duration
        return self._now, duration


def _is_cut_short(source: sources.Source, container_format: str, last_packet: Any) -> bool:
    """For formats that state no length, but whose ending shows."""
    with source.open_file() as file:
        file.seek(max((size := file.seek(0, os.SEEK_END)) - 4096, 0))
        tail = file.read()
    if container_format == "matroska":
        # A browser's recording has only a few bytes after its last packet, and that one's alpha.
        alpha = sum(each.data_size for each in last_packet.iter_sidedata())
        return size - (last_packet.pos + last_packet.size + alpha) > 32
    if container_format == "gif":
        # It has a closing mark, which some programs pad.
        return b"\0;" not in tail[-64:]
    # MPEG-TS ends with whole packets. Camcorders put 4 bytes before each, and tuners 16 after.
    layouts = [
        (_TS_PACKET + after, _TS_PACKET + more) for after, more in ((0, 0), (0, 4), (16, 16))
    ]
    is_whole = any(set(tail[-last::-step][:4]) == {_TS_SYNC} for last, step in layouts)
    return container_format == "mpegts" and not is_whole


def _orientation(pixels: av.VideoFrame) -> int:
    if (matrix := pixels.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    corners = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    signs = np.sign(corners) * (abs(corners) > abs(corners).max() / 2)
    return _ORIENTATIONS.get(tuple(signs.tolist()), 1)


def _recording_time(tags: dict[str, str]) -> datetime | None:
    """Apple's tag comes first, since it has the time zone and survives editing."""
    for tag in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            # A camera whose clock was never set states 1904 or 1970.
            if 1970 < (stated := datetime.fromisoformat(tags[tag])).year < 9000:
                return stated
    return None

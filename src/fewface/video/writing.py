"""Writes frames as H.264 at their own times, with the source's sound, in place of no other file."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from fewface.core.errors import FewfaceError, UsageError
from fewface.core.files import replacing
from fewface.images.picture import Picture
from fewface.video.decoding import Decoder
from fewface.video.frames import Frame
from fewface.video.source import Source
from fewface.video.yuv import COLOUR_TAGS, YuvPicture

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# The file's comment. A copy can be made again from its source, and a recording cannot.
RECORDING = "Recorded by fewface"
# Sound that players expect in MP4 and MKV is copied. Any other becomes AAC.
COPIED_SOUND = {"aac", "ac3", "eac3", "alac"}
TICK = Fraction(1, 90_000)
# A recording must keep up with its camera. For a copy, the next slower preset gives the same
# quality in two thirds of the bytes, but takes half as long again.
_X264_RECORDING = {"preset": "ultrafast", "crf": "20", "bf": "0"}
_X264_COPY = {"preset": "superfast", "crf": "22", "bf": "0"}
# Larger frames could not be encoded as fast as a camera sends them.
RECORDED_SIDE = 2048
# A recording goes to disk in pieces of half a second, so that it plays however the program ends.
# After a clean end, an MP4 also gets the usual index.
_PROMPTLY = {"flush_packets": "1", "max_interleave_delta": "500000"}
_MP4_IN_PIECES = _PROMPTLY | {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "500000"}
_MKV_IN_PIECES = _PROMPTLY | {"cluster_time_limit": "500"}


class Output:
    """Where frames go: a copy of the file `source`, or a recording if there is none."""

    def __init__(
        self, path: Path, source: Path | None, galleries: list[Path], force: bool, verb: str
    ) -> None:
        self.path, self.is_recording, self._force = path, source is None, force
        if path.suffix.lower() not in FORMATS:
            raise UsageError(f"Cannot write {path}; end its name in one of {', '.join(FORMATS)}.")
        inputs = filter(None, [source, *galleries])
        if path.exists() and (not path.is_file() or any(map(path.samefile, inputs))):
            raise UsageError(f"{path} is an input, or not a file; choose another name for it.")
        self.comment = RECORDING
        if source:
            with source.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self.comment = f"{verb} by fewface from {digest[:16]}"
            self.check_replaceable()

    def check_replaceable(self) -> None:
        if not self.path.exists() or not self.path.stat().st_size:
            return
        comments = []
        with suppress(FewfaceError), Source(self.path).open() as container:
            comments = list(container.metadata.values())
        if RECORDING in comments:
            raise UsageError(f"{self.path} is a recording; choose another name, or delete it.")
        if not self._force and self.comment not in comments:
            raise UsageError(
                f"{self.path} exists, and is no earlier copy of this kind of the same video; "
                "choose another name, or use --force."
            )

    def start_recording(self) -> Path:
        """Create the file, with a number after its name if that is taken."""
        wanted = self.path
        wanted.parent.mkdir(parents=True, exist_ok=True)
        with suppress(UsageError):
            self.check_replaceable()
            wanted.unlink(missing_ok=True)
        for number in count(2):
            with suppress(FileExistsError):
                self.path.touch(exist_ok=False)
                break
            self.path = wanted.with_stem(f"{wanted.stem}-{number}")
        if self.path != wanted:
            logging.getLogger("fewface").info("%s exists; recording to %s.", wanted, self.path)
        return self.path


@contextmanager
def writing(output: Output, decoder: Decoder | None, jobs: int) -> Iterator["Writer"]:
    """The file begins with its first frame. If the block fails, a recording is kept, a copy not."""
    try:
        with ExitStack() as stack:
            yield Writer(output, decoder, jobs, stack)
    except av.FFmpegError as error:
        remedy = "what was recorded until then is kept" if output.is_recording else "try elsewhere"
        raise FewfaceError(f"Cannot write {output.path}: {error.strerror}; {remedy}.") from error


class Writer:
    def __init__(
        self, output: Output, decoder: Decoder | None, jobs: int, stack: ExitStack
    ) -> None:
        self._output, self._jobs, self._stack = output, jobs, stack
        self._converter = VideoReformatter()
        self._path: Path | None = None
        self._decoder, self._sound = decoder, deque[Any]()
        self.listen_to(decoder)
        self.count = 0
        """Of the frames that are written."""

    def listen_to(self, decoder: Decoder | None) -> None:
        """Take the sound from this reading of the source. What has been written is passed over."""
        if self._decoder:
            self._decoder.sound = deque(maxlen=0)
        if decoder:
            self._decoder, self._sound = decoder, deque()
            decoder.sound = self._sound

    def as_yuv(self, picture: Picture) -> YuvPicture:
        if isinstance(picture, YuvPicture):
            return picture
        rgb = av.VideoFrame.from_image(picture.image)
        return YuvPicture(rgb, picture.size, 1, self._converter, RECORDED_SIDE)

    def start_again(self) -> None:
        """Discard the frames that are written."""
        if self.count:
            self._file.close()
        self.count = 0

    def write(self, frame: Frame, picture: YuvPicture, planes: list[Image.Image]) -> None:
        if not self.count:
            width, height = planes[0].size
            # H.264 needs even sides.
            self._size = width + width % 2, height + height % 2
        pixels = picture.frame_of(planes, self._size)
        if not self.count:
            self._start(pixels, frame.time, frame.duration)
        self.count += 1
        self._tick: int = max(round((frame.time - self._origin) / TICK), self._tick + 1)
        pixels.pts, pixels.time_base = self._tick, TICK
        self._durations[self._tick] = round(frame.duration / TICK)
        self._encode(pixels)

    def _start(self, first: av.VideoFrame, time: float, duration: float) -> None:
        output, decoder, stack = self._output, self._decoder, self._stack
        kind = FORMATS[output.path.suffix.lower()]
        if output.is_recording:
            path, x264 = output.start_recording(), _X264_RECORDING
            options = _MKV_IN_PIECES if kind == "matroska" else _MP4_IN_PIECES
        else:
            if self._path is None:
                self._path = stack.enter_context(replacing(output.path))
                # Another run may have taken the name meanwhile.
                stack.callback(output.check_replaceable)
            path, x264 = self._path, _X264_COPY
            options = {} if kind == "matroska" else {"movflags": "+faststart"}
        file = av.open(str(path.absolute()), "w", kind, container_options=dict(options))
        self._file = stack.enter_context(file)
        file.metadata["comment"] = output.comment

        # A program's own frames may be timed from any moment.
        self._tick, self._durations = -1, dict[int, int]()
        self._origin = 0 if decoder else time
        rate = Fraction(decoder.rate if decoder else 1 / duration).limit_denominator(1001)
        self._video = file.add_stream("libx264", rate, dict(x264))
        encoder: Any = self._video.codec_context
        self._video.time_base = encoder.time_base = TICK
        encoder.thread_count, encoder.thread_type = self._jobs, "AUTO"
        encoder.pix_fmt = first.format.name
        for fact in ("width", "height", *COLOUR_TAGS):
            setattr(encoder, fact, getattr(first, fact))
        tracks = decoder.sound_tracks if decoder else []
        self._tracks = {
            track.index: _SoundTrack(file, track, output.is_recording) for track in tracks
        }
        stack.push(partial(self._finish, file))

    def _finish(self, file: object, _kind: object, failure: object, _trace: object) -> None:
        is_kept = self._output.is_recording and not isinstance(failure, av.FFmpegError)
        if self.count and file is self._file and (is_kept or not failure):
            self._encode(None)
            for track in self._tracks.values():
                track.finish()

    def _encode(self, pixels: av.VideoFrame | None) -> None:
        for packet in self._video.encode(pixels):
            packet.duration = self._durations.pop(packet.pts or 0)
            self._file.mux(packet)
        while self._sound:
            packet = self._sound.popleft()
            self._tracks[packet.stream.index].add(packet)


class _SoundTrack:
    def __init__(self, file: OutputContainer, source: av.AudioStream, in_pieces: bool) -> None:
        self._file = file
        codec = source.codec_context
        # FFmpeg cannot put a broadcast's AAC, which has no header, into an MP4 in pieces.
        lacks_header = in_pieces and codec.name == "aac" and not codec.extradata
        self._copied = codec.name in COPIED_SOUND and bool(codec.sample_rate) and not lacks_header
        self._last = float("-inf")
        self._stream: Any
        if self._copied:
            self._stream = file.add_stream_from_template(source)
        else:
            self._stream = file.add_stream("aac", 48_000)
            self._stream.codec_context.layout = "mono" if codec.channels == 1 else "stereo"

    def add(self, packet: Any) -> None:
        if packet.pts <= self._last:
            return
        self._last = packet.pts
        if self._copied:
            packet.stream = self._stream
            self._file.mux(packet)
            return
        try:
            coded = [each for piece in packet.decode() for each in self._stream.encode(piece)]
        except (av.FFmpegError, ValueError):
            # Damaged sound leaves a gap.
            return
        self._file.mux(coded)

    def finish(self) -> None:
        if not self._copied:
            self._file.mux(self._stream.encode(None))

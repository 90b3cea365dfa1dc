"""Makes clips of still faces, reads them back, and serves them as live streams."""

import io
import socket
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import ThreadingHTTPServer

import av
import numpy as np
from PIL import Image

RATE = 20
SIZE = (320, 160)
TONE = 440


def scene(*placed, size=SIZE):
    """A grey frame with each (picture, x) pasted on it, the later over the earlier."""
    frame = Image.new("RGB", size, (70, 70, 70))
    for picture, x in placed:
        frame.paste(picture, (round(x), (size[1] - picture.height) // 2))
    return frame


def hold(face, seconds, x=110):
    """Frames of a face that sways a little."""
    return [scene((face, x + 3 * np.sin(i / 3))) for i in range(round(seconds * RATE))]


def nobody(seconds):
    return [scene()] * round(seconds * RATE)


def restless(face):
    """Frames that all take about as many bytes, so that a share of the file is one of the time."""
    noise = np.random.default_rng(0).integers(0, 8, (3 * RATE, 112, 92, 1), np.uint8)
    return [Image.fromarray(np.asarray(face) + each) for each in noise]


def write(
    path, frames, *, times=None, sound=None, prepare=None, kind=None, options=None, codec=None
):
    """`sound` names a codec, for a tone that lasts as long as the frames do."""
    times = times or [i / RATE for i in range(len(frames))]
    with av.open(path if kind else str(path), "w", kind, container_options=options) as file:
        if file.format.name == "webm":
            video = file.add_stream("libvpx", RATE, {"deadline": "realtime", "b": "400k"})
        else:
            video = file.add_stream(
                "libx264", RATE, {"preset": "superfast", "crf": "18", "g": "10"} | (codec or {})
            )
        video.codec_context.width, video.codec_context.height = frames[0].size
        video.codec_context.time_base = Fraction(1, 1000)
        audio = file.add_stream(sound, 48_000, layout="mono") if sound else None
        if prepare:
            prepare(video)
        for seconds, image in zip(times, frames, strict=True):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = round(seconds * 1000), Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
        if audio:
            clock = np.arange(round(48_000 * (times[-1] + 1 / RATE))) / 48_000
            wave = (8000 * np.sin(2 * np.pi * TONE * clock)).astype(np.int16)
            tone = av.AudioFrame.from_ndarray(wave[None], "s16", "mono")
            tone.sample_rate, tone.pts = 48_000, 0
            file.mux([*audio.encode(tone), *audio.encode(None)])
    return path


def read(path):
    """The time and the picture of each frame."""
    with av.open(str(path)) as file:
        return [(frame.time, frame.to_image()) for frame in file.decode(video=0)]


def read_tone(path):
    """The sound's length in seconds, and its pitch."""
    with av.open(str(path)) as file:
        wave = np.concatenate([piece.to_ndarray()[0] for piece in file.decode(audio=0)])
        seconds = len(wave) / file.streams.audio[0].codec_context.sample_rate
    return seconds, np.abs(np.fft.rfft(wave)).argmax() / seconds


def has_colour(image, colour):
    """Whether a box of this colour is drawn on a frame that was grey."""
    wanted = np.array(Image.new("RGB", (1, 1), colour))[0, 0].astype(int)
    return (np.abs(np.asarray(image) - wanted).max(axis=2) < 20).sum() > 50


def spans(rows, digits=2):
    return [(row.label, round(row.start, digits), round(row.end, digits)) for row in rows]


def playlist(*parts):
    listed = "".join(f"#EXTINF:1,\n{part}\n" for part in parts)
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{listed}#EXT-X-ENDLIST\n"


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


class Broadcast:
    def __init__(self, address):
        self.address = address
        self.began = None
        self.sent = threading.Event()


@contextmanager
def broadcast(frames, *, sound=None, pace=1, then_silent=False):
    """Serves MPEG-TS to one client on loopback, each frame when it is due."""
    content = write(io.BytesIO(), frames, sound=sound, kind="mpegts").getvalue()
    with av.open(io.BytesIO(content)) as file:
        starts = [packet.pos for packet in file.demux(video=0) if packet.size]
    pieces = [content[a:b] for a, b in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
    done = threading.Event()

    def send():
        with suppress(OSError), server.accept()[0] as client:
            stream.began = time.monotonic()
            for index, piece in enumerate(pieces):
                if done.wait(stream.began + pace * index / RATE - time.monotonic()):
                    return
                client.sendall(piece)
            stream.sent.set()
            if then_silent:
                done.wait()

    with socket.create_server(("127.0.0.1", 0)) as server:
        stream = Broadcast(f"tcp://127.0.0.1:{server.getsockname()[1]}")
        threading.Thread(target=send, daemon=True).start()
        try:
            yield stream
        finally:
            done.set()

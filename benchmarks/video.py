"""The speed and memory of `fewface video`, and of `scan` on videos.

python benchmarks/video.py                 640×480 against OpenCV; 1080p against playing it
python benchmarks/video.py hd [FEWFACE]    1080p, also against another release's command
python benchmarks/video.py scan            `scan` against `video`, on 1080p
python benchmarks/video.py yuv             what cutting faces from YUV planes gains over RGB
python benchmarks/video.py hour            memory and stored faces, for an hour of one person
python benchmarks/video.py memory [30]     memory while that many minutes are read and annotated
python benchmarks/video.py strangers LFW   how often a stranger is named, in a photo and in a clip

ROUNDS in the environment sets how often each command runs; 5 by default.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import av
import numpy as np
import psutil
from harness import CORES, DATA, fewface, print_machine, print_table, write_list
from PIL import Image

from fewface import Recognizer
from fewface.collection import Collection
from fewface.video import Video

CLIPS = sorted((DATA / "video").glob("*.mkv"))
RATE, SECONDS = 30, 60
# The 1080p clip repeats its first 5 seconds.
HD_SECONDS, HD_LOOP = 30, 5
ROUNDS = int(os.environ.get("ROUNDS", 5))
FEWFACE = [sys.executable, "-m", "fewface"]
# fewface, with each frame converted to RGB as it is decoded.
IN_RGB = """
from PIL import Image
from fewface.cli import main
from fewface.images.picture import Picture
from fewface.video import decoding

def picture(pixels, size, orientation, converter, longest_side):
    [rgb] = converter.reformat(pixels, format="rgb0", threads=1).planes
    image = Image.frombytes("RGB", size, memoryview(rgb), "raw", "RGBX", rgb.line_size)
    return Picture(image, size)

decoding.YuvPicture = picture
main()
"""


def measure() -> list[tuple[str, str, float, float]]:
    """Rows of work, peer, our seconds and theirs. Ours include the command's start."""
    with _looped(_in_turn(), SECONDS) as clip:
        command = _command(clip)
        ours = median(_seconds(command, SECONDS)[0] for _ in range(ROUNDS))
        with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
            theirs = max(pool.map(_opencv, [clip] * CORES, [RATE * SECONDS // CORES] * CORES))
    work = "`video` on the 640×480 clips, looped to a minute"
    return [
        (work, f"OpenCV on every frame, in floats, in {CORES} processes", ours, theirs),
        (work, "Playing the clip", ours, SECONDS),
    ]


def measure_hd():
    """The same rows for 1080p with three faces."""
    with _looped(_side_by_side(), HD_SECONDS) as clip:
        command, work = _command(clip), f"`video` on {HD_SECONDS} s of 1080p with three faces"
        runs = {work: command, f"{work}, with `-o`": [*command, *_copying(clip)]}
        taken = _in_turns({name: partial(_seconds, each) for name, each in runs.items()})
    return [
        (name, "Playing the clip", median(each[:, 0]), HD_SECONDS) for name, each in taken.items()
    ]


def hd(other=None):
    with _looped(_side_by_side(), HD_SECONDS) as clip:
        ours = _command(clip)
        pairs = {"on one core": ([*ours, "--jobs", "1"], ours)}
        if other:
            theirs = _command(clip, [other], "other.fewface")
            copying = [[*each, *_copying(clip)] for each in (theirs, ours)]
            pairs = {"the other release": (theirs, ours), "the same, with `-o`": copying}
        _compare({name: [partial(_seconds, each) for each in pair] for name, pair in pairs.items()})


def scan():
    """Phones make a keyframe every second. Between rarer ones, most frames must be decoded."""
    pairs = {}
    with ExitStack() as stack:
        for name, codec in {
            "`video`, with a keyframe a second": {"g": str(RATE)},
            "`video`, with x264's own keyframes and B-frames": {"bf": "3"},
        }.items():
            clip = stack.enter_context(_looped(_side_by_side(), SECONDS, codec))
            pairs[name] = partial(_seconds, _command(clip), 3 * SECONDS), partial(_scan, clip)
        _compare(pairs)


def yuv():
    with _looped(_side_by_side(), HD_SECONDS) as clip:
        commands = _command(clip, [sys.executable, "-c", IN_RGB], "rgb.fewface"), _command(clip)
        _compare({"frames in RGB": [partial(_seconds, each) for each in commands]})


def hour():
    rows = []
    for minutes in 5, 60:
        with _looped(frames_of(CLIPS[0]), 60 * minutes, {"g": str(RATE)}) as clip:
            run = fewface("scan", gallery := clip.with_name("g.fewface"), clip.parent)
            rows.append(
                (
                    minutes,
                    f"{run.peak_mib:.0f} MiB",
                    Collection(Recognizer(gallery)).summary().faces,
                )
            )
    print_table(["Minutes", "Peak memory of `scan`", "Faces stored"], rows)


def _compare(pairs):
    """Each pair is theirs and ours. Processor time means something on a busy machine too."""
    rows = []
    for name, pair in pairs.items():
        theirs, ours = _in_turns(dict(enumerate(pair))).values()
        times = [
            f"{median(t[:, 0]):.1f} s ({min(t[:, 0]):.1f}–{max(t[:, 0]):.1f})"
            for t in (ours, theirs)
        ]
        rows.append(
            (name, *times, *(f"{median(theirs[:, i]) / median(ours[:, i]):.2f}×" for i in (0, 1)))
        )
    print_table(["Against", "Ours", "Theirs", "As fast", "In processor time"], rows)


def _in_turns(runs):
    rounds = [[run() for run in runs.values()] for _ in range(ROUNDS)]
    return dict(zip(runs, np.swapaxes(rounds, 0, 1), strict=True))


def memory(minutes=30):
    """The command's resident memory over its run."""
    with _looped(_in_turn(), 60 * float(minutes)) as clip:
        output = ["-o", clip.with_name("annotated.mp4")]
        process = psutil.Popen([*_command(clip), *output], stdout=subprocess.DEVNULL)
        sizes = []
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 2**20)
            time.sleep(0.5)
    if process.returncode:
        sys.exit("The command failed.")
    print(f"Peak memory in each tenth of the run, over {minutes} minutes of video:")
    tenths = [sizes[i * len(sizes) // 10 : (i + 1) * len(sizes) // 10 + 1] for i in range(10)]
    print("  ".join(f"{max(tenth):.0f}" for tenth in tenths), "MiB")


def strangers(lfw, rate=0.05):
    """Each stranger's clip shows 8 to 20 of their photos: more varied than any real video.

    The rate is high so that the 131 such people among the names A–L can show a difference.
    """
    people = [sorted(folder.glob("*.jpg")) for folder in sorted(Path(lfw).glob("[A-L]*"))]
    counts = []
    with tempfile.TemporaryDirectory() as name:
        gallery, clip = Path(name, "g.fewface"), Path(name, "clip.mp4")
        enrolled = [photos[0] for photos in people if len(photos) == 1][::20][:100]
        Recognizer.train(write_list(Path(name, "list.csv"), enrolled), gallery, method="sface")
        recognizer = Recognizer(gallery, false_match_rate=rate)
        for photos in (photos[:20] for photos in people if len(photos) >= 8):
            encode(clip, (av.VideoFrame.from_image(Image.open(each)) for each in photos), rate=5)
            found = recognizer.identify_all(frame.to_image() for frame in frames_of(clip))
            named = [any(map(_is_named_subject, matches)) for matches in found]
            in_clip = any(map(_is_named_subject, Video(recognizer, clip)))
            counts.append((sum(named) / len(named), any(named), in_clip))
    print(f"Of {len(counts)} strangers to {len(enrolled)} people, at a rate of {rate:.0%}:")
    places = ("one photo", "any of their photos", "any row of their clip")
    for place, column in zip(places, zip(*counts, strict=True), strict=True):
        print(f"{sum(column) / len(column):.1%} are named in {place}")


def _is_named_subject(match):
    """LFW's subject covers the middle of the photo. Other faces are bystanders'."""
    x, y, width, height = match.box
    return match.label is not None and x < 125 < x + width and y < 125 < y + height


def _command(clip, program=FEWFACE, name="g.fewface"):
    """The command that reads a clip, with two of its three people enrolled."""
    (photos := clip.parent.parent / "photos").mkdir(exist_ok=True)
    for path in CLIPS[:2]:
        next(frames_of(path)).to_image().save(photos / f"{path.stem}.png")
    _timed([*program, "train", photos, "-o", photos.with_name(name), "--method", "sface"])
    return [*program, "video", photos.with_name(name), clip, "--format", "jsonl"]


def _copying(clip):
    return ["-o", clip.parent.with_name("copy.mp4"), "--force"]


def _timed(command):
    """Seconds on the clock and of processor time, and the output."""
    began, before = time.perf_counter(), os.times()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return (time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])), output


def _check(output, face_seconds):
    """A run counts only if it names the two, and covers the time that their faces are seen."""
    rows = list(map(json.loads, output.splitlines()))
    names, seen = {row["label"] for row in rows}, sum(row["end"] - row["start"] for row in rows)
    if not names >= {CLIPS[0].stem, CLIPS[1].stem} or seen < 0.98 * face_seconds:
        sys.exit(f"The rows name {names}, and cover {seen:.1f} s of {face_seconds} s.")


def _seconds(command, face_seconds=3 * HD_SECONDS):
    taken, output = _timed(command)
    _check(output, face_seconds)
    if "-o" in command and _count_frames(command[-2]) != RATE * HD_SECONDS:
        sys.exit("The copy lacks frames.")
    return taken


def _scan(clip):
    with tempfile.TemporaryDirectory() as name:
        gallery = shutil.copy(clip.parent.with_name("g.fewface"), name)
        taken, _ = _timed([*FEWFACE, "scan", gallery, clip.parent])
        for person in CLIPS[:2]:
            if (
                sum(
                    face.end - face.start
                    for face in Collection(Recognizer(gallery)).album(person.stem)
                )
                < SECONDS - 2
            ):
                sys.exit(f"`scan` did not find {person.stem} throughout.")
    return taken


def _in_turn():
    return (frame for path in CLIPS for frame in frames_of(path))


def _side_by_side():
    clips = [cycle([frame.to_image() for frame in frames_of(path)]) for path in CLIPS]
    for images in islice(zip(*clips, strict=True), HD_LOOP * RATE):
        canvas = Image.new("RGB", (1920, 1080))
        for place, image in enumerate(images):
            canvas.paste(image, (640 * place, 300))
        yield av.VideoFrame.from_image(canvas)


@contextmanager
def _looped(frames, seconds, codec=None):
    if not CLIPS:
        sys.exit(f"The clips are not in {DATA / 'video'}.")
    with tempfile.TemporaryDirectory() as name:
        once, clip = Path(name, "once.mp4"), Path(name, "clips/loop.mp4")
        clip.parent.mkdir()
        encode(once, frames, RATE, codec)
        _repeat(once, clip, round(seconds * RATE))
        yield clip


def _count_frames(path):
    with av.open(str(path)) as file:
        return file.streams.video[0].frames


def frames_of(path):
    with av.open(str(path)) as file:
        yield from file.decode(video=0)


def encode(path, frames, rate, codec=None):
    with av.open(str(path), "w") as file:
        options = {"preset": "veryfast", "crf": "20", "bf": "0"} | (codec or {})
        stream = file.add_stream("libx264", rate, options)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, rate), 0
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def _repeat(source, path, count):
    with av.open(str(source)) as original, av.open(str(path), "w") as file:
        stream = file.add_stream_from_template(original.streams.video[0])
        tick = original.streams.video[0].time_base * RATE
        packets = [p for p in original.demux() if p.size]
        for index, old in zip(range(count), cycle(packets)):
            packet, begun = av.Packet(bytes(old)), index - index % len(packets)
            packet.stream, packet.time_base = stream, Fraction(1, RATE)
            packet.pts, packet.dts = (begun + round(stamp * tick) for stamp in (old.pts, old.dts))
            packet.duration, packet.is_keyframe = 1, old.is_keyframe
            file.mux(packet)


def _opencv(clip, count):
    """Seconds for one process's share of the frames, with the models loaded."""
    import cv2
    from peers import opencv_pair

    from fewface.detection.yunet import MIN_SCORE

    cv2.setNumThreads(1)
    detector, recognizer = opencv_pair(MIN_SCORE)
    detector.setInputSize((640, 480))
    began, capture = time.perf_counter(), cv2.VideoCapture(str(clip))
    for _ in range(count):
        _, image = capture.read()
        faces = detector.detect(image)[1]
        for face in [] if faces is None else faces:
            recognizer.feature(recognizer.alignCrop(image, face))
    return time.perf_counter() - began


if __name__ == "__main__":
    print_machine()
    if sys.argv[1:]:
        parts = hd, scan, yuv, hour, memory, strangers
        {part.__name__: part for part in parts}[sys.argv[1]](*sys.argv[2:])
    else:
        rows = [*measure(), *measure_hd()]
        print_table(
            ["Work", "Against", "Ours", "Theirs", "Ratio"],
            [(*words, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.2f}×") for *words, a, b in rows],
        )

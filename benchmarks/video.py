"""`fewface video` beside OpenCV, and beside an earlier checkout of fewface.

python benchmarks/video.py [CHECKOUT]      640×480 against OpenCV; 1080p against that checkout
python benchmarks/video.py memory [30]     memory while that many minutes are read and annotated
python benchmarks/video.py strangers LFW   how often a stranger is named, in a photo and in a clip
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import av
import psutil
from harness import CORES, DATA, print_machine, print_table, write_list
from PIL import Image

CLIPS = sorted((DATA / "video").glob("*.mkv"))
RATE, SECONDS = 30, 60
# The 1080p clip repeats its first 5 seconds.
HD_SECONDS, HD_LOOP = 30, 5
ROUNDS = 5


def measure() -> list[tuple[str, str, float, float]]:
    """Rows of work, peer, our seconds and theirs. Ours include the command's start."""
    with _looped(_in_turn(), SECONDS) as clip:
        command = _command(clip)
        ours = median(_seconds(command, SECONDS) for _ in range(ROUNDS))
        with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
            theirs = max(pool.map(_opencv, [clip] * CORES, [RATE * SECONDS // CORES] * CORES))
    work = "`video` on the 640×480 clips, looped to a minute"
    return [
        (work, f"OpenCV on every frame, in floats, in {CORES} processes", ours, theirs),
        (work, "Playing the clip", ours, SECONDS),
    ]


def measure_hd(checkout=None):
    """The same rows for 1080p with three faces. Commands take turns, and the median counts."""
    with _looped(_side_by_side(), HD_SECONDS) as clip:
        command, copy = _command(clip), clip.with_name("copy.mp4")
        runs = {"now": (command, {}), "-o": ([*command, "-o", copy, "--force"], {})}
        if hasattr(os, "sched_setaffinity"):
            core = {min(os.sched_getaffinity(0))}
            runs["one core"] = command, {"preexec_fn": lambda: os.sched_setaffinity(0, core)}
        if checkout:
            there = {"env": os.environ | {"PYTHONPATH": str(_source_of(checkout))}}
            old = _command(clip, "old.fewface", **there)
            runs |= {"old": (old, there), "old -o": ([*old, "-o", copy, "--force"], there)}
        times = {name: [] for name in runs}
        for _ in range(ROUNDS):
            for name, (arguments, how) in runs.items():
                times[name].append(_seconds(arguments, 3 * HD_SECONDS, **how))
                if copy in arguments and _count_frames(copy) != RATE * HD_SECONDS:
                    sys.exit("The copy lacks frames.")
    taken = {name: median(each) for name, each in times.items()} | {"playing": HD_SECONDS}
    work = f"`video` on {HD_SECONDS} s of 1080p with three faces"
    rows = [
        (work, "Playing the clip", "now", "playing"),
        (work, "The earlier checkout", "now", "old"),
        (work, "Itself on one core", "now", "one core"),
        (f"{work}, with `-o`", "Playing the clip", "-o", "playing"),
        (f"{work}, with `-o`", "The earlier checkout", "-o", "old -o"),
    ]
    return [(*words, taken[ours], taken[other]) for *words, ours, other in rows if other in taken]


def memory(minutes):
    """The command's resident memory over its run, whose first part tracks and second draws."""
    with _looped(_in_turn(), 60 * minutes) as clip:
        output = ["-o", clip.with_name("annotated.mp4")]
        process = psutil.Popen([*_command(clip), *output], stdout=subprocess.DEVNULL)
        sizes = []
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 2**20)
            time.sleep(0.5)
    if process.returncode:
        sys.exit("The command failed.")
    print(f"Peak memory in each tenth of the run, over {minutes:g} minutes of video:")
    tenths = [sizes[i * len(sizes) // 10 : (i + 1) * len(sizes) // 10 + 1] for i in range(10)]
    print("  ".join(f"{max(tenth):.0f}" for tenth in tenths), "MiB")


def strangers(lfw, rate=0.05):
    """Each stranger's clip shows 8 to 20 of their photos: more varied than any real video.

    The rate is high so that the 131 such people among the names A–L can show a difference.
    """
    from fewface import Recognizer
    from fewface.video import Video

    people = [sorted(folder.glob("*.jpg")) for folder in sorted(lfw.glob("[A-L]*"))]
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


def _source_of(checkout):
    if not (Path(checkout) / "src/fewface").is_dir():
        sys.exit(f"{checkout} is no checkout of fewface.")
    return Path(checkout).resolve() / "src"


def _command(clip, name="g.fewface", **how):
    """The command that reads a clip, with two of its three people enrolled."""
    fewface, photos = [sys.executable, "-m", "fewface"], clip.with_name("photos")
    photos.mkdir(exist_ok=True)
    for path in CLIPS[:2]:
        next(frames_of(path)).to_image().save(photos / f"{path.stem}.png")
    train = [*fewface, "train", photos, "-o", clip.with_name(name), "--method", "sface"]
    subprocess.run(train, capture_output=True, check=True, **how)
    return [*fewface, "video", clip.with_name(name), clip, "--format", "jsonl"]


def _seconds(command, face_seconds, **how):
    """A run counts only if it succeeds, names the two, and covers the time that faces are seen."""
    began = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, **how).stdout
    seconds, rows = time.perf_counter() - began, list(map(json.loads, output.splitlines()))
    names, seen = {row["label"] for row in rows}, sum(row["end"] - row["start"] for row in rows)
    if not names >= {CLIPS[0].stem, CLIPS[1].stem} or seen < 0.98 * face_seconds:
        sys.exit(f"The rows name {names}, and cover {seen:.1f} s of {face_seconds} s.")
    return seconds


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
def _looped(frames, seconds):
    if not CLIPS:
        sys.exit(f"The clips are not in {DATA / 'video'}.")
    with tempfile.TemporaryDirectory() as name:
        once, clip = Path(name, "once.mp4"), Path(name, "loop.mp4")
        encode(once, frames, RATE)
        _repeat(once, clip, round(seconds * RATE))
        yield clip


def _count_frames(path):
    with av.open(str(path)) as file:
        return file.streams.video[0].frames


def frames_of(path):
    with av.open(str(path)) as file:
        yield from file.decode(video=0)


def encode(path, frames, rate):
    with av.open(str(path), "w") as file:
        # Without frames that refer ahead, a loop can end at any packet.
        stream = file.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20", "bf": "0"})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, rate), 0
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def _repeat(source, path, count):
    with av.open(str(source)) as original, av.open(str(path), "w") as file:
        stream = file.add_stream_from_template(original.streams.video[0])
        packets = [(bytes(p), p.is_keyframe) for p in original.demux() if p.size]
        for index, (content, is_keyframe) in zip(range(count), cycle(packets)):
            packet = av.Packet(content)
            packet.stream, packet.time_base = stream, Fraction(1, RATE)
            packet.pts = packet.dts = index
            packet.duration, packet.is_keyframe = 1, is_keyframe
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
    if sys.argv[1:2] == ["memory"]:
        memory(float(sys.argv[2]) if sys.argv[2:] else 30)
    elif sys.argv[1:2] == ["strangers"]:
        strangers(Path(sys.argv[2]))
    else:
        print_machine()
        rows = [*measure(), *measure_hd(*sys.argv[1:2])]
        print_table(
            ["Work", "Against", "Ours", "Theirs", "Ratio"],
            [(*words, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.2f}×") for *words, a, b in rows],
        )

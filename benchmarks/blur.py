"""Whether `--blur` leaves anyone recognisable, and what else it spoils.

python benchmarks/blur.py photos LFW CFP             who is still named in a copy
python benchmarks/blur.py faceless LFW [FEWFACE]     the area hidden, also by another release
python benchmarks/blur.py only LFW CFP               whom `--only` hides
python benchmarks/blur.py videos LFW [FOLDER]        FOLDER keeps the clips and their copies

Faces are those of LFW's names M–Z and CFP's people 251–500.
"""

import logging
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
import skimage
import sklearn
from harness import DATA, fewface, print_table
from PIL import Image, ImageFilter
from video import CLIPS, encode, frames_of

from fewface import Recognizer, detect
from fewface.concealment import BLUR_RATE, Concealment
from fewface.video import Video

RATE, SIZE = 25, (640, 360)
# A face counts as clear if it differs from the original by fewer grey levels than this, on average.
CLEAR = 5


def photos(scratch, lfw, cfp):
    Recognizer.create(nobody := scratch / "nobody.fewface")
    rows = []
    sets = {
        "LFW": [each[0] for each in _lfw(lfw)[::12][:200]],
        "CFP's profiles": _cfp(cfp, "profile"),
    }
    for name, files in sets.items():
        originals = _as_people(scratch / name, files)
        people = Recognizer.train(originals, scratch / f"{name}.fewface")
        fewface("identify", nobody, originals, "--blur", copies := scratch / f"{name} copies")
        rows.append((name, len(files), _named(people, originals), _named(people, copies)))
    print_table(["Enrolled from these very photos", "Photos", "Named", "Named in the copy"], rows)


def faceless(scratch, lfw, *other):
    rows = []
    for name, images in _faceless(lfw).items():
        (folder := scratch / name).mkdir()
        for number, image in enumerate(images):
            image.convert("RGB").save(folder / f"{number}.png", compress_level=1)
        commands = [[sys.executable, "-m", "fewface"], *([each] for each in other)]
        rows.append((name, len(images), *(_spoilt(command, folder) for command in commands)))
    print_table(["No face", "Photos", "Area hidden", *["By the other release"] * len(other)], rows)


def only(scratch, lfw, cfp):
    """50 people are enrolled, and each is hidden in turn."""
    frontal, profiles = _cfp(cfp, "frontal")[:500], _cfp(cfp, "profile")[:200]
    (listed := scratch / "list.csv").write_text(
        "path,label\n" + "".join(f"{f},{f.parts[-3]}\n" for f in frontal if f.stem <= "03")
    )
    people = Recognizer(Recognizer.train(listed, scratch / "g").path, false_match_rate=BLUR_RATE)
    rules = {name: Concealment(people.gallery.snapshot(), False, [name]) for name in people.labels}

    def hidden(files, is_own):
        found = zip(files, people.identify_all(files), strict=True)
        faces = [(file.parts[-3], matches[0]) for file, matches in found if matches]
        pairs = ((name, rule, *face) for name, rule in rules.items() for face in faces)
        return (
            f"{np.mean([r.hides(m) for name, r, who, m in pairs if (who == name) == is_own]):.1%}"
        )

    others = [file for file in frontal if file.stem > "03"]
    rows = [
        ("That person, from the front", hidden(others, True)),
        ("That person, in profile", hidden(profiles, True)),
        ("Other enrolled people, from the front", hidden(others, False)),
        ("Strangers", hidden([each[0] for each in _lfw(lfw)[::8]], False)),
    ]
    print_table(["Faces", "Hidden by `--only`"], rows)


def videos(scratch, lfw, folder=None):
    """The hidden people's gallery is made from the clip's own frames."""
    folder = Path(folder or scratch)
    folder.mkdir(exist_ok=True)
    cast = random.Random(0).sample([each for each in _lfw(lfw) if len(each) >= 4], 24)
    rows = []
    for number, (name, make) in enumerate(SCENES.items()):
        known, *strangers = cast[4 * number : 4 * number + 4]
        people = Recognizer.create(scratch / f"{name}.fewface")
        people.enroll("known", *known[1:4])
        heads = [Image.open(each[0]).crop((55, 40, 195, 210)) for each in (known, *strangers)]
        encode(clip := folder / f"{name}.mp4", map(av.VideoFrame.from_image, make(*heads)), RATE)
        rows.append((name, *_try_clip(people, clip, folder, scratch)))
    for clip in [*CLIPS, *sorted((DATA / "video").glob("*.gif"))]:
        people, first = Recognizer.create(scratch / f"{clip.name}.fewface"), next(frames_of(clip))
        if len(faces := people.identify(first.to_image())) > 1:
            people.enroll("known", first.to_image(), box=faces[0].box)
        rows.append((clip.name, *_try_clip(people, clip, folder, scratch)))
    titles = ["Clip", "Frames", "Hidden people named in it", "In the copy", "Named person clear"]
    print_table(titles, rows)


def _try_clip(people, clip, folder, scratch):
    list(Video(people, clip, copy := folder / f"{clip.stem}-blurred.mp4", blur=True, force=True))
    before, after = ([frame.to_image() for frame in frames_of(each)] for each in (clip, copy))
    found, hidden = (
        list(people.identify_all(before)),
        Recognizer.create(scratch / f"{clip.name}.all"),
    )
    for image, matches in list(zip(before, found, strict=True))[::6]:
        for match in (m for m in matches if not m.label and m.quality > 0.6):
            [same] = hidden.identify(image, boxes=[match.box])
            hidden.enroll(same.label or f"person {len(hidden.labels)}", image, box=match.box)
    named = [
        sum(any(m.label for m in ms) for ms in hidden.identify_all(f)) for f in (before, after)
    ]
    clear = [
        _difference(old, new, match.box) < CLEAR
        for old, new, matches in zip(before, after, found, strict=True)
        for match in matches
        if match.label
    ]
    return len(after), *named, f"{np.mean(clear):.1%} of {len(clear)}" if clear else ""


def _difference(first, second, box):
    x, y, width, height = box
    part = x + width // 8, y + height // 8, x + 7 * width // 8, y + 7 * height // 8
    return np.abs(np.asarray(first.crop(part), int) - second.crop(part)).mean()


def _scene(*placed, wall="coffee"):
    frame = Image.fromarray(getattr(skimage.data, wall)()).convert("RGB").resize(SIZE)
    for head, x, y in placed:
        frame.paste(head, (round(x), round(y)))
    return frame


def _entries(known, first, second, third):
    for i in range(75):
        visitors = (first, -150 + 5 * i, 180), (second, 760 - 14 * min(i, 14), 10 + i)
        yield _scene((known, 330, 20), *visitors, (third, 400, 400 - 12 * (20 - abs(i - 50))))


def _crossings(known, first, second, _):
    for i in range(75):
        yield _scene((first, 500 - 6 * i, 80), (known, 30 + 6 * i, 100), (second, 560 - 9 * i, 190))


def _cuts(known, *strangers):
    shots = [(strangers[0], 12), (known, 20), (strangers[1], 1), (known, 20), (strangers[2], 8)]
    for number, (head, length) in enumerate(shots):
        for i in range(length):
            yield _scene((head, 250 + i % 3, 90), wall="rocket" if number in (0, 4) else "coffee")


def _small(known, *strangers):
    for i in range(50):
        sizes = zip(strangers, (0.2, 0.28, 0.4), strict=True)
        small = [head.resize((round(140 * by), round(170 * by))) for head, by in sizes]
        yield _scene(
            (known, 480, 100), *((h, 20 + 4 * i + 60 * n, 40 + 90 * n) for n, h in enumerate(small))
        )


def _turns(known, first, second, _):
    bar = Image.new("RGB", (60, 360), "tan")
    for i in range(60):
        shaken = second.filter(ImageFilter.GaussianBlur(max(9 - abs(i - 30), 0)))
        yield _scene(
            (known, 480, 100), (first.rotate(6 * i), 20, 60), (shaken, 250, 120), (bar, 6 * i, 0)
        )


SCENES = {
    "entries": _entries,
    "crossings": _crossings,
    "cuts": _cuts,
    "small faces": _small,
    "turned and covered": _turns,
}


def _lfw(lfw):
    return [sorted(folder.iterdir()) for folder in sorted(Path(lfw).glob("[M-Z]*"))]


def _cfp(cfp, pose):
    files = sorted(Path(cfp).resolve().glob(f"**/{pose}/*.jpg"), key=lambda file: file.parts[-3:])
    return [file for file in files if file.parts[-3] > "250"]


def _as_people(folder, files):
    """Each photo is a person of its own."""
    for number, file in enumerate(files):
        (folder / f"p{number}").mkdir(parents=True)
        (folder / f"p{number}" / file.name).symlink_to(file.resolve())
    return folder


def _named(people, folder):
    files = sorted(folder.glob("*/*"))
    found = zip(files, people.identify_all(files), strict=True)
    return sum(any(match.label == file.parent.name for match in matches) for file, matches in found)


def _faceless(lfw):
    folders = Path(skimage.__file__).with_name("data"), Path(sklearn.__file__).with_name("datasets")
    files = [
        f for folder in folders for f in sorted(folder.rglob("*")) if f.suffix in {".png", ".jpg"}
    ]
    chests = [
        Image.open(each[0]).crop((0, 205, 250, 250)).resize((500, 90)) for each in _lfw(lfw)[:300]
    ]
    hands = [frame.to_image() for clip in CLIPS for frame in list(frames_of(clip))[3::6]]
    for image in hands:
        x, y, width, height = detect(image)[0].box
        image.paste("grey", (x - 15, y - 15, x + width + 15, y + height + 5))
    return {
        "Things and places": [
            Image.open(f) for f in files if f.stem not in {"astronaut", "camera"}
        ],
        "Shirts": [Image.fromarray(np.vstack(chests[i : i + 5])) for i in range(0, 300, 5)],
        "Hands": hands,
    }


def _spoilt(command, folder):
    with tempfile.TemporaryDirectory() as name:
        gallery, copies = Path(name, "g.fewface"), Path(name, "copies")
        for words in (
            ["enroll", gallery, "Ann", DATA / "groups/astronaut.png"],
            ["identify", gallery, folder, "--blur", copies],
        ):
            subprocess.run([*command, *words], check=True, capture_output=True)
        pairs = ((Image.open(file), Image.open(copies / file.name)) for file in folder.iterdir())
        changed = [
            np.any(np.asarray(old) != new.convert("RGB"), axis=2).mean() for old, new in pairs
        ]
    return f"{np.mean(changed):.2%}"


if __name__ == "__main__":
    logging.getLogger("fewface").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        {"photos": photos, "faceless": faceless, "only": only, "videos": videos}[sys.argv[1]](
            Path(name), *sys.argv[2:]
        )

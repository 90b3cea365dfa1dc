"""What speed.py times: each feature's steps, their inputs, and their peers or floors.

A feature yields its steps in an empty folder, once for each interface. Its gallery is `g`.
"""

import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache, partial, wraps
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import peers
import phone_photos
import pillow_heif
from harness import CORES, DATA, linked, orl_files, python, write_list
from PIL import Image, ImageOps

import fewface
from fewface import Recognizer
from fewface.collection import Collection, open_or_create
from fewface.evaluation import evaluate
from fewface.export import export
from fewface.video import Video

LARGER, FRAME_RATE = 10, 30
PEERS = Path(__file__).resolve().with_name("peers.py")


class Step(NamedTuple):
    work: str
    command: str
    against: tuple[str, Callable]
    python: Callable | None = None
    http: Callable | None = None
    """It is given a client of the server."""
    may_skip: bool = False


def kept(make):
    """An input that is made once, at a path that its arguments give."""

    @wraps(make)
    def made(self, *arguments):
        path = self.folder / "-".join(map(str, [make.__name__, *arguments]))
        if not path.exists():
            make(self, path, *arguments)
        return path

    return made


class Inputs:
    """All but `all_over_lfw` are of LFW's names M–Z, on which nothing was tuned."""

    def __init__(self, lfw, folder):
        self.lfw, self.folder = lfw, folder
        folder.mkdir(parents=True, exist_ok=True)
        self.albums = [sorted(each.glob("*.jpg")) for each in sorted(lfw.glob("[M-Z]*"))]

    @kept
    def all_over_lfw(self, path, count):
        linked(path, sorted(self.lfw.rglob("*.jpg"))[::13][:count])

    @kept
    def portraits(self, path, count):
        write_list(path, [album[0] for album in self.albums[::4][:count]])

    @kept
    def photos(self, path, count):
        """Five each, of people who have as many."""
        linked(path, [file for each in self.albums if len(each) >= 5 for file in each[:5]][:count])

    @kept
    def collages(self, path):
        phone_photos.write(self.lfw, path)

    @kept
    def phone_photos(self, path, suffix, count):
        files = sorted(self.collages().iterdir())
        if suffix == "heic":
            files = [self.heic(f"{file.stem}.heic") for file in files[:8]]
        linked(path, files[:count], -(-count // len(files)))

    @kept
    def heic(self, path, name):
        """In tiles of 512 px, as an iPhone stores it, and about as large."""
        with Image.open((self.collages() / name).with_suffix(".jpg")) as photo:
            pixels, exif = (
                pillow_heif.from_bytes("RGB", photo.size, photo.tobytes()),
                photo.getexif(),
            )
        quick = {"preset": "ultrafast"}
        pixels.save(path, quality=50, tile_size=512, exif=exif.tobytes(), enc_params=quick)

    @kept
    def orl(self, path, people):
        write_list(path, orl_files(range(1, 11), range(1, people + 1)))

    @kept
    def clip(self, path, seconds):
        """The three sample clips in turn, at 640×480."""
        with av.open(str(path), "w", "mp4") as file:
            stream = file.add_stream("libx264", FRAME_RATE, {"preset": "veryfast"})
            frames = (f for each in cycle(_clips()) for f in av.open(str(each)).decode(video=0))
            for number, frame in enumerate(islice(frames, seconds * FRAME_RATE)):
                frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, FRAME_RATE), 0
                file.mux(stream.encode(frame))
            file.mux(stream.encode(None))

    @kept
    def people(self, path, count):
        Recognizer.train(self.portraits(count), path)

    @kept
    def crowd(self, path, count):
        """A gallery of people with random vectors, each with a real crop of the usual size."""
        from fewface.gallery.enrolment import Sample
        from fewface.gallery.file import GalleryFile
        from fewface.gallery.training import write
        from fewface.images.reading import read_picture
        from fewface.pipeline.bulk import for_storing
        from fewface.pipeline.face_pipeline import FacePipeline
        from fewface.pipeline.planning import default_recipe

        pipeline, picture = FacePipeline(default_recipe()), read_picture(self.albums[0][0])
        face = for_storing(pipeline, picture, pipeline.faces(picture)[0])
        vectors = np.random.default_rng(0).normal(size=(count, 1, face.views.shape[1]))
        vectors = (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).repeat(2, axis=1)
        samples = [
            Sample(f"p{n}", "made up", face._replace(views=v)) for n, v in enumerate(vectors)
        ]
        write(GalleryFile(path), pipeline.recipe, samples, jobs=CORES)


def _clips():
    return sorted((DATA / "video").glob("*.mkv"))


def _peer(*arguments):
    return int(python(PEERS, *arguments).output)


def opencv(folder):
    arguments = "opencv", CORES, folder, *peers.opencv_arguments()
    return f"OpenCV in {CORES} processes", partial(_peer, *arguments)


def floor(folder):
    return "The floor: one scan, and one embedding a face", partial(_peer, "floor", CORES, folder)


def dlib(folder):
    return f"dlib in {CORES} processes", partial(_peer, "dlib", CORES, folder)


STARTING = (
    "Importing onnxruntime, NumPy and Pillow",
    partial(python, "-c", "import onnxruntime, numpy, PIL.Image"),
)


def post_each(route, files, client):
    """Two requests a core are under way at any time."""
    with ThreadPoolExecutor(2 * CORES) as pool:
        list(pool.map(lambda file: client.post(route, files={"image": file.read_bytes()}), files))


def post(route, client, **fields):
    return client.post(route, data=fields)


def learning(inputs, size):
    folder, data = inputs.photos(size), inputs.portraits(size)
    files = [Path(row.split(",")[0]) for row in data.read_text().splitlines()[1:]]
    yield Step(
        f"`train`, {size} people",
        f"train {data} -o g",
        opencv(linked(Path("portraits"), files)),
        lambda: Recognizer.train(data, "g"),
        may_skip=True,
    )
    if not Path("g").exists():
        shutil.copy(inputs.people(size), "g")
    photo = min(folder.iterdir())
    yield Step(
        f"`enroll` one more among {size}",
        f"enroll g New {photo}",
        STARTING,
        lambda: Recognizer("g").enroll("New", photo),
        lambda client: client.post(
            "enroll", data={"name": "New"}, files={"image": photo.read_bytes()}
        ),
    )
    yield Step(
        f"`export`, {size} people", "export g -o g.onnx", STARTING, lambda: export("g", "g.onnx")
    )


def naming(inputs, size):
    shutil.copy(inputs.people(100), "g")
    files = sorted((folder := inputs.photos(size)).iterdir())
    peer = opencv(folder)
    yield Step(
        f"`identify`, {size} photos",
        f"identify g {folder}",
        peer,
        lambda: list(Recognizer("g").identify_all(files)),
        partial(post_each, "identify", files),
    )
    yield Step(
        f"`identify --expression`, {size} photos",
        f"identify g {folder} --expression builtin",
        peer,
        lambda: list(Recognizer("g", expression="builtin").identify_all(files)),
    )
    yield Step(f"`identify --draw`, {size} photos", f"identify g {folder} --draw out", peer)
    yield Step(f"`identify --blur`, {size} photos", f"identify g {folder} --blur hidden", peer)
    yield Step(
        f"`detect`, {size} photos (Python on one core)",
        f"detect {folder}",
        peer,
        lambda: list(map(fewface.detect, files)),
        partial(post_each, "detect", files),
    )


def verifying(inputs, size):
    """`size` is in hundreds of kilopixels."""
    side = round((size * 10**5) ** 0.5)
    Path("pair").mkdir()
    for name, file in zip("ab", inputs.albums[0] + inputs.albums[1], strict=False):
        ImageOps.fit(Image.open(file), (side, side)).save(f"pair/{name}.jpg")
    shutil.copy(inputs.people(100), "g")
    pair = {"first": Path("pair/a.jpg").read_bytes(), "second": Path("pair/b.jpg").read_bytes()}
    yield Step(
        f"`verify`, two photos of {size / 10:g} megapixels",
        "verify pair/a.jpg pair/b.jpg",
        opencv(Path("pair").resolve()),
        lambda: Recognizer.verify(*pair.values()),
        lambda client: client.post("verify", files=pair),
        may_skip=True,
    )


def large_gallery(inputs, size):
    shutil.copy(inputs.crowd(size), "g")
    photo = inputs.albums[1][0]
    yield Step(
        f"`identify`, one photo, {size:,} enrolled",
        f"identify g {photo}",
        STARTING,
        lambda: Recognizer("g").identify(photo),
        partial(post_each, "identify", [photo]),
    )
    for command, route, call, fields in [
        ("rename g p1 Ann", "rename", Recognizer.rename, {"name": "p1", "new_name": "Ann"}),
        ("forget g p2", "forget", Recognizer.forget, {"name": "p2"}),
    ]:
        yield Step(
            f"`{route}`, {size:,} enrolled",
            command,
            STARTING,
            lambda call=call, fields=fields: call(Recognizer("g"), *fields.values()),
            partial(post, route, **fields),
        )


def library(inputs, size):
    files = sorted(shutil.copytree(inputs.photos(size), Path("photos").resolve()).iterdir())
    photos = cache(lambda: Collection(open_or_create("g")))

    def step(work, command, call, http=None, against=STARTING):
        return Step(f"{work}, {size} photos", command, against, lambda: call(photos()), http)

    scan = "scan g photos", lambda each: each.scan("photos")
    yield step("`scan`", *scan, against=opencv(files[0].parent))
    if not Path("g").exists():
        shutil.copy(_scanned(inputs, size), "g")
        shutil.copy(f"{_scanned(inputs, size)}.index", "g.index")
    yield step("`scan` with nothing new", *scan)
    yield step("`groups`", "groups g", Collection.groups, lambda client: client.get("groups"))
    yield step(
        "`enroll --group`",
        "enroll g Ann --group 1",
        lambda each: each.enroll("Ann", 1),
        partial(post, "groups/1/enroll", name="Ann"),
    )
    search = partial(post, "search", name="Ann")
    yield step("`search`", "search g Ann", lambda each: each.search("Ann"), search)
    yield step("`suggest`", "suggest g", Collection.suggest, partial(post, "suggestions"))
    yield step("`groups --sheet`", "groups g --sheet s.jpg", None)._replace(python=None)
    forget = partial(post, "forget", name="Ann")
    yield step("`forget`", "forget g Ann", lambda each: each.recognizer.forget("Ann"), forget)


@cache
def _scanned(inputs, size):
    gallery = inputs.folder / f"scanned-{size}"
    Collection(open_or_create(gallery)).scan(inputs.photos(size))
    return gallery


def tagging(inputs, size):
    shutil.copytree(inputs.photos(size), "photos")
    shutil.copy(_named(inputs, size), "g")
    shutil.copy(f"{_named(inputs, size)}.index", "g.index")
    (photos := Collection(Recognizer("g"))).scan("photos")
    photos.drop(inputs.photos(size))
    copying = ["exiftool", "-q", "-PersonInImage=Ann", "-o", "%d%f.%e.xmp", "photos"]
    exiftool = "ExifTool writing as many sidecars", partial(subprocess.run, copying, check=True)
    yield Step(f"`tag`, {size} photos", "tag g", exiftool, photos.tag)
    yield Step(
        f"`scan --learn-tags`, {size} photos",
        "scan g photos --learn-tags",
        (
            "ExifTool reading them",
            partial(subprocess.check_output, ["exiftool", "-XMP:all", "photos"]),
        ),
        lambda: photos.scan("photos", learn_tags=True),
    )


@cache
def _named(inputs, size):
    gallery = inputs.folder / f"named-{size}"
    for suffix in ("", ".index"):
        shutil.copy(f"{_scanned(inputs, size)}{suffix}", f"{gallery}{suffix}")
    photos = Collection(Recognizer(gallery))
    for group in photos.groups():
        photos.enroll(f"Person {group.id}", group.id)
    return gallery


def videos(inputs, size):
    Path("clips").mkdir()
    clip = Path(shutil.copy(inputs.clip(size), "clips/a.mp4")).resolve()
    people = Recognizer.create("g")
    for each in _clips()[:2]:
        people.enroll(each.stem, next(av.open(str(each)).decode(video=0)).to_image())
    frames = "opencv-video", CORES, clip, *peers.opencv_arguments()
    playing = "Decoding it", lambda: sum(1 for _ in av.open(str(clip)).decode(video=0))
    work = f"{size} s of 640×480"
    yield Step(
        f"`video`, {work}",
        f"video g {clip}",
        (f"OpenCV on every frame, in {CORES} processes", partial(_peer, *frames)),
        lambda: list(Video(people, clip)),
    )
    yield Step(
        f"`video -o`, {work}",
        f"video g {clip} -o a.mp4",
        playing,
        lambda: list(Video(people, clip, "a.mp4")),
    )
    yield Step(f"`video --blur`, {work}", f"video g {clip} --blur -o b.mp4", playing)
    yield Step(f"`video --timeline`, {work}", f"video builtin {clip} --timeline", playing)
    yield Step(f"`scan`, {work}", "scan g clips", playing, lambda: Collection(people).scan("clips"))


def studying(inputs, size):
    data = inputs.orl(size)
    by_hand = "The same in scikit-learn", partial(_peer, "eigenfaces", data)
    yield Step(
        f"`evaluate` eigenfaces, {size} of ORL's people",
        f"evaluate {data} --method eigenfaces --protocol first:5",
        by_hand,
        lambda: evaluate(data, ["eigenfaces"], protocol="first:5"),
    )
    yield Step(
        f"`train --method fusion`, {size} of ORL's people",
        f"train {data} -o g --method fusion",
        ("Importing scikit-learn", partial(python, "-c", "import sklearn.svm")),
        lambda: Recognizer.train(data, "g", method="fusion"),
    )


# Each feature's steps, and the size of its smaller input.
FEATURES = {
    "learning": (learning, 20),
    "naming": (naming, 20),
    "verifying": (verifying, 10),
    "gallery": (large_gallery, 3000),
    "library": (library, 40),
    "tagging": (tagging, 40),
    "video": (videos, 2),
    "studying": (studying, 4),
}

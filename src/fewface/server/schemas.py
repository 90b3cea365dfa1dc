"""The shapes of the API's answers, from which its OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Box = Annotated[
    tuple[int, int, int, int],
    Field(description="x, y, width and height, in the upright picture's pixels."),
]


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Shape):
    error: str
    """A sentence that names the cause and the remedy."""


class Health(Shape):
    status: Literal["ok"]


class Candidate(Shape):
    label: str
    score: float
    """Higher is more alike."""


class Expression(Shape):
    label: str | None
    score: float
    unsure: bool
    reason: str | None
    """Why it is unsure: `low_score`, `poor_quality` or `no_face`."""
    candidates: list[Candidate]


class Found(Shape):
    file: str
    box: Box
    landmarks: list[tuple[float, float]] | None
    """The eyes, the nose and the mouth's corners. Null when the picture is a ready-made crop."""
    quality: float
    """How recognisable the face is, from 0 to 1."""
    expression: Expression | None = None
    """Present when the server runs with `--expression`."""


class Face(Found):
    """A line of `fewface detect --format jsonl`."""

    status: Literal["face"]
    score: float
    """The detector's confidence, from 0 to 1."""
    vector: list[float] | None = None
    """Of unit length. Present when it was asked for."""
    model: str | None = None
    """Comes with the vector, and says which network gave it."""


class Match(Found):
    """A line of `fewface identify --format jsonl`."""

    status: Literal["match", "unknown"]
    label: str | None
    reason: str | None
    """Why the face is unknown: `stranger`, `look_alike`, `crowded` or `poor_quality`."""
    score: float
    threshold: float | None
    """The score that this face needs for the first candidate's name."""
    candidates: list[Candidate]
    """The nearest people, best first."""


class Detected(Shape):
    faces: list[Face]
    """Largest first. Empty when the picture shows no face."""


class Preview(Shape):
    size: tuple[int, int]
    """The width and height of the upright original, to which the boxes refer."""
    uri: str
    """The upright picture, perhaps scaled down, as the data URI of a JPEG."""


class Identified(Shape):
    faces: list[Match]
    """Largest first. Empty when the picture shows no face."""
    preview: Preview | None = None
    """Present when it was asked for."""
    enrolled: list[int | None] | None = None
    """For each face, the id of the enrolled photo that is this very face, or null. On request."""


class Verified(Shape):
    same: bool
    score: float
    threshold: float
    reason: str | None
    """Why they are not called the same, as for an unknown face."""
    faces: list[int]
    """How many faces each picture shows."""
    boxes: list[list[int]]
    """The face that was taken from each picture."""
    qualities: list[float]


class Photo(Shape):
    id: int
    source: str
    """The name of the file that it came from."""


class Person(Shape):
    label: str
    photos: list[Photo]


class People(Shape):
    people: list[Person]


class Names(Shape):
    known: str | None
    """The person who would get a photo that is enrolled under this name. Null if it is new."""
    found: list[str]
    """Everyone whose name holds the words, whatever the case, accents and punctuation."""


class Scanned(Shape):
    identity: str | None
    """Stays the same for as long as the index does. Ids mean nothing in another."""
    files: int
    faces: int
    finished: bool
    """False while a scan runs, and after one was stopped."""


class Scan(Shape):
    running: bool = True
    done: int = 0
    total: int | None = None
    """How many files are to be read. Null until that is known."""
    problems: list[str] = []
    """Why files or folders were passed over, for the first hundred."""
    problem_count: int = 0
    error: str | None = None
    """Why the scan stopped early."""


class Gallery(Shape):
    file: str
    revision: str
    """Changes whenever the gallery does."""
    method: str
    threshold: float | None
    """The score that a sharp face needs for a typical person's name."""
    false_match_rate: float
    caution: str | None
    """Why the threshold is stricter than it might be."""
    max_upload: int
    """The most bytes that a request may have."""
    suffixes: list[str]
    """How the names of picture files end."""
    index: str | None
    """Changes whenever the index of scanned photos does. Null if there is no index."""
    scanned: Scanned | None
    """What the index holds. Null if there is none, or if it cannot be read."""
    undoable: list[str]
    """The steps that can be undone, starting with the last."""
    scan: Scan | None
    """The scan that `--scan` started."""


class Doubt(Shape):
    message: str
    label: str
    photo: int | None
    """Null when the doubt is about the whole person."""
    other: str | None
    """Who it looks like."""


class Doubts(Shape):
    doubts: list[Doubt]


class Skipped(Shape):
    file: str
    reason: str


class Moved(Shape):
    id: int
    label: str
    """The name that the photo had before."""


class Enrolment(Shape):
    added: list[int]
    """The ids of the new photos."""
    repeated: int
    """How many pictures were enrolled already."""
    moved: list[Moved]
    """The photos of these very faces that were enrolled under another name."""
    skipped: list[Skipped]
    doubts: list[Doubt]
    error: str | None = None
    """Present, with status 422, when every picture was skipped."""


class Naming(Enrolment):
    """A few of the faces are also enrolled, and the other fields tell of those."""

    label: str
    """The name as it is stored."""
    faces: int
    """How many faces were given the name."""


class Settled(Shape):
    answer: dict[str, Any] | None
    """What the change answered, or null if it was not made."""


class Done(Shape):
    """An empty object."""


class Named(Shape):
    label: str
    """The name as it is stored."""


class Erased(Shape):
    erased: int
    """How many photos went."""
    unreached: list[str] = []
    """Present if files may still hold the name. Forgetting the name again finishes the job."""


class IndexedFace(Shape):
    id: int
    file: str
    """The name of the photo's file, without its folders."""
    box: Box
    size: tuple[int, int]
    """The width and height of the upright photo."""
    label: str | None
    confirmed: bool
    """Whether the user gave the name. If not, it is a guess."""
    group: int | None
    start: float | None
    """In a video, the second at which the face comes into view. Null in a photo."""
    end: float | None
    time: float | None
    """In a video, the second of the frame to which the box refers."""


class IndexedFaces(Shape):
    faces: list[IndexedFace]


class Album(Shape):
    photos: int
    """How many files `fewface search` finds. Copies of a picture are one face, but count here."""
    faces: list[IndexedFace]
    """The confirmed ones, and then the guesses, the most certain first."""
    taken_out: list[IndexedFace]


class Beside(IndexedFaces):
    folder: str


class Link(Shape):
    address: str
    """Relative to the page."""


class Question(Shape):
    face: IndexedFace
    label: str
    score: float
    group: int | None
    """The group that the face stands for, if the question is about a whole one."""
    size: int


class Questions(Shape):
    questions: list[Question]


class Answered(Shape):
    named: int
    """How many faces got a name."""
    refused: int
    """How many questions got a no."""


class Group(Shape):
    id: int
    size: int
    """How many faces it has."""
    hidden: bool
    digest: str
    """Changes whenever a face joins or leaves the group, or gets another name."""
    faces: list[IndexedFace]
    """The most typical first."""
    taken_out: list[IndexedFace] = []
    """Left out of the list of groups."""


class Groups(Shape):
    groups: list[Group]

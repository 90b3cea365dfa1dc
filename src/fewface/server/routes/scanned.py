"""Routes that read the index of scanned photos. A photo is reached by a face's id, not a path."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response
from fastapi.responses import FileResponse

from fewface.collection import Collection, Group, IndexedFace
from fewface.core.errors import NotEnrolledError, StaleError
from fewface.core.text import printable
from fewface.server import schemas
from fewface.server.routes import PICTURE_ANSWER, Name, new_router
from fewface.server.workers import Lane

SAMPLE_FACES = 4
Identity = Annotated[
    str | None,
    Query(description="The index's `identity`. If it was made anew since, the status is 412."),
]


def summary_of(collection: Collection) -> schemas.Scanned:
    return _summary(collection, collection.revision)


@lru_cache(maxsize=1)
def _summary(collection: Collection, revision: str | None) -> schemas.Scanned:
    """Counting the faces for every poll and thumbnail would cost a pass over the index each."""
    return schemas.Scanned(**collection.summary()._asdict())


def router_for(collection: Collection, tag: str) -> APIRouter:
    def same_index(index: Identity = None) -> None:
        if index and index != (summary_of(collection).identity or "none"):
            raise StaleError("The index was made anew, and its ids mean other faces; look again.")

    return new_router(tag, Depends(same_index))


def routes(collection: Collection, sign: Callable[[str], str]) -> APIRouter:
    """`sign` makes an address usable without the token."""
    router = router_for(collection, "Scanned photos")
    # Thumbnails do not wait behind a list of every face.
    lists, thumbnails = Lane(2), Lane(2)

    @router.get("/groups", response_model_exclude_unset=True)
    @lists
    def groups() -> schemas.Groups:
        """The unnamed people who recur, largest group first, each with a few of its faces."""
        both = [*collection.groups(), *collection.groups(hidden=True)]
        return schemas.Groups(groups=[_group(each, SAMPLE_FACES) for each in both])

    @router.get("/groups/{id}")
    @lists
    def group(id: int) -> schemas.Group:
        """A group with all its faces, whether or not it has a name."""
        answer = _group(collection.group(id))
        answer.taken_out = list(map(_face, collection.taken_out(group=id)))
        return answer

    @router.post("/search")
    @lists
    def search(name: Name) -> schemas.IndexedFaces:
        """A person's faces in the scanned photos."""
        # Copies of one picture share their faces.
        faces = {face.id: face for hit in collection.search(name) for face in hit.faces}
        return schemas.IndexedFaces(faces=list(map(_face, faces.values())))

    @router.post("/album")
    @lists
    def album(name: Name) -> schemas.Album:
        """A person's confirmed and guessed faces, and those that were taken out."""
        faces = collection.album(name)
        return schemas.Album(
            photos=collection.people().get(faces[0].label or "", 0) if faces else 0,
            faces=list(map(_face, faces)),
            taken_out=list(map(_face, collection.taken_out(name))),
        )

    @router.post("/suggestions")
    @lists
    def suggestions(
        name: Annotated[str | None, Form(description="Ask only about this person.")] = None,
        limit: Annotated[int | None, Form(ge=1, description="The most questions.")] = None,
    ) -> schemas.Questions:
        """Faces and groups that are probably someone known, the likeliest first."""
        questions = [
            schemas.Question(
                face=_face(each.face),
                label=each.label,
                score=round(each.score, 4),
                group=each.group,
                size=each.size,
            )
            for each in collection.suggest(name, limit)
        ]
        return schemas.Questions(questions=questions)

    @router.get("/faces/{id}", response_class=Response, responses=PICTURE_ANSWER)
    @thumbnails
    def face(id: int) -> Response:
        """A face in the index, as a small JPEG."""
        return Response(collection.thumbnail(id), media_type="image/jpeg")

    @router.get("/faces/{id}/beside")
    @lists
    def beside(id: int) -> schemas.Beside:
        """Every face of the photo or frame that a face is in, and the file's folder."""
        folder = printable(str(collection.face(id).file.parent))
        return schemas.Beside(folder=folder, faces=list(map(_face, collection.faces_beside(id))))

    @router.get("/faces/{id}/photo", response_class=Response, responses=PICTURE_ANSWER)
    @lists
    def whole_photo(id: int) -> Response:
        """The photo or frame that a face is in, upright, scaled down and without its metadata."""
        return Response(collection.photo(id), media_type="image/jpeg")

    @router.get("/faces/{id}/video", response_class=Response)
    @lists
    def video(
        id: int,
        signature: Annotated[str | None, Query(description="From `video-link`.")] = None,
    ) -> Response:
        """The video that a face is in, as it is on disk. It takes a `Range` header."""
        if collection.face(id).start is None:
            raise NotEnrolledError(f"Face {id} is in a photo, and not in a video.")
        return FileResponse(collection.file_of(id))

    @router.get("/faces/{id}/video-link")
    @lists
    def video_link(id: int) -> schemas.Link:
        """An address of a face's video that needs no token for an hour, for a <video> element."""
        address = f"/api/faces/{id}/video?index={summary_of(collection).identity}"
        return schemas.Link(address=sign(address).removeprefix("/"))

    return router


def _face(face: IndexedFace) -> schemas.IndexedFace:
    fields = {name: getattr(face, name) for name in schemas.IndexedFace.model_fields}
    return schemas.IndexedFace.model_validate(fields | {"file": printable(face.file.name)})


def _group(group: Group, most_faces: int | None = None) -> schemas.Group:
    return schemas.Group(
        id=group.id,
        size=len(group.faces),
        hidden=group.hidden,
        digest=digest_of(group),
        faces=list(map(_face, group.faces[:most_faces])),
    )


def digest_of(group: Group) -> str:
    seen = sorted((face.id, face.label) for face in group.faces)
    return hashlib.sha256(ascii(seen).encode()).hexdigest()[:16]

"""Routes over the index of scanned photos. A photo is reached by a face's id, never by a path."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fewface.collection import Collection, Group, IndexedFace
from fewface.core.errors import StaleError
from fewface.core.text import printable
from fewface.server import schemas
from fewface.server.routes import PICTURE_ANSWER, Expect, Name, enrolment_answer, new_router
from fewface.server.workers import Lane

SAMPLE_FACES = 4


def routes(collection: Collection) -> APIRouter:
    router = new_router("Grouping")
    # Thumbnails wait neither behind a list of every face nor behind a change.
    lists, thumbnails, changes = Lane(2), Lane(2), Lane(1)

    @router.get("/groups")
    @lists
    def groups() -> schemas.Groups:
        """The unnamed people who recur, largest group first, each with a few of its faces."""
        both = [*collection.groups(), *collection.groups(hidden=True)]
        return schemas.Groups(groups=[_group(each, SAMPLE_FACES) for each in both])

    @router.get("/groups/{id}")
    @lists
    def group(id: int) -> schemas.Group:
        """A group with all its faces."""
        return _group(collection.group(id))

    @router.post("/search")
    @lists
    def search(name: Name) -> schemas.IndexedFaces:
        """A person's faces in the scanned photos."""
        # Copies of one picture share their faces.
        faces = {face.id: face for hit in collection.search(name) for face in hit.faces}
        return schemas.IndexedFaces(faces=list(map(_face, faces.values())))

    @router.get("/faces/{id}", response_class=Response, responses=PICTURE_ANSWER)
    @thumbnails
    def face(id: int) -> Response:
        """A face in the index, as a small JPEG."""
        return Response(collection.thumbnail(id), media_type="image/jpeg")

    @router.get("/faces/{id}/photo", response_class=Response, responses=PICTURE_ANSWER)
    @lists
    def whole_photo(id: int) -> Response:
        """The photo that a face is in, upright, scaled down and without its metadata."""
        return Response(collection.photo(id), media_type="image/jpeg")

    @router.post("/groups/{id}/enroll", response_model_exclude_unset=True)
    @changes
    def enroll_group(
        id: int,
        name: Name,
        response: Response,
        digest: Annotated[
            str | None, Form(description="The group's `digest`. If it differs, the status is 412.")
        ] = None,
        expect: Expect = None,
    ) -> schemas.Enrolment:
        """Give a group a new or known name, by enrolling a few of its faces."""
        if digest and digest != _digest(collection.group(id)):
            raise StaleError("The group has changed meanwhile; look again, and then repeat.")
        return enrolment_answer(collection.enroll(name, id, expect=expect), response)

    @router.post("/groups/{id}/hide")
    @changes
    def hide(id: int) -> schemas.Done:
        """Set a group aside, along with any faces that join it later."""
        collection.hide(id)
        return schemas.Done()

    @router.post("/groups/{id}/unhide")
    @changes
    def unhide(id: int) -> schemas.Done:
        """Undo `hide`."""
        collection.unhide(id)
        return schemas.Done()

    @router.post("/faces/{id}/take-out")
    @changes
    def take_out(id: int) -> schemas.Done:
        """Say that a face is not the person that it is named as, or else grouped with."""
        collection.take_out(id)
        return schemas.Done()

    @router.post("/faces/{id}/put-back")
    @changes
    def put_back(id: int) -> schemas.Done:
        """Undo `take-out`."""
        collection.put_back(id)
        return schemas.Done()

    return router


def _face(face: IndexedFace) -> schemas.IndexedFace:
    name = printable(face.file.name)
    return schemas.IndexedFace(id=face.id, file=name, box=face.box, size=face.size)


def _group(group: Group, most_faces: int | None = None) -> schemas.Group:
    return schemas.Group(
        id=group.id,
        size=len(group.faces),
        hidden=group.hidden,
        digest=_digest(group),
        faces=list(map(_face, group.faces[:most_faces])),
    )


def _digest(group: Group) -> str:
    return hashlib.sha256(str(sorted(face.id for face in group.faces)).encode()).hexdigest()[:16]

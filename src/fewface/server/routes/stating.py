"""Routes by which the user says who is in the scanned photos."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form

from fewface.collection import Collection
from fewface.core.errors import StaleError, UsageError
from fewface.server import schemas
from fewface.server.routes import Expect, Name, enrolment_answer
from fewface.server.routes.scanned import digest_of, router_for
from fewface.server.steps import Steps

_DIGEST = "A group's `digest`. If its faces have changed since, the status is 412."
_GROUP_CHANGED = "The group has changed meanwhile; look again, and then repeat."


def routes(collection: Collection, steps: Steps) -> APIRouter:
    router = router_for(collection, "Naming scanned photos")

    def check(expect: str | None) -> None:
        if expect not in {None, collection.recognizer.gallery.snapshot().revision}:
            raise StaleError("The gallery has changed meanwhile; look again, and then repeat.")

    def group_asked_about(face: int, size: int) -> int:
        faces = collection.group(group).faces if (group := collection.face(face).group) else []
        if not group or len(faces) != size or faces[0].label:
            raise StaleError(_GROUP_CHANGED)
        return group

    def give(name: str, groups: list[int], faces: list[int], expect: str | None) -> schemas.Naming:
        result = collection.enroll(name, *groups, faces=faces, expect=expect)
        learnt = enrolment_answer(result).model_dump(exclude_unset=True)
        return schemas.Naming(label=result.label, faces=result.faces, **learnt)

    @router.post("/groups/{id}/enroll", response_model_exclude_unset=True)
    @steps
    def enroll_group(
        id: int,
        name: Name,
        digest: Annotated[str | None, Form(description=_DIGEST)] = None,
        expect: Expect = None,
    ) -> schemas.Naming:
        """Give every face of a group a new or known name."""
        if digest and digest != digest_of(collection.group(id)):
            raise StaleError(_GROUP_CHANGED)
        return give(name, [id], [], expect)

    @router.post("/confirm", response_model_exclude_unset=True)
    @steps
    def confirm(
        name: Name,
        face: Annotated[list[int] | None, Form(description="The ids of faces.")] = None,
        group: Annotated[list[int] | None, Form(description="The ids of groups.")] = None,
        expect: Expect = None,
    ) -> schemas.Naming:
        """Give faces and groups a new or known name."""
        if not (face or group):
            raise UsageError("Say who is meant, with the field `face` or `group`.")
        return give(name, group or [], face or [], expect)

    @router.post("/reject")
    @steps
    def reject(
        name: Name,
        face: Annotated[list[int], Form(description="The ids of one or more faces.")],
        expect: Expect = None,
    ) -> schemas.Done:
        """Say that faces are not this person. They are not asked about again."""
        check(expect)
        collection.take_out(*face, name=name)
        return schemas.Done()

    @router.post("/answers")
    @steps
    def answers(
        face: Annotated[list[int], Form(description="Each question's face.")],
        name: Annotated[list[str], Form(description="Each question's label.")],
        size: Annotated[list[int], Form(description="Each question's size.")],
        yes: Annotated[list[bool], Form(description="Each answer.")],
        expect: Expect = None,
    ) -> schemas.Answered:
        """Answer many suggestions at once. If a group's size has changed, the status is 412."""
        if not len(face) == len(name) == len(size) == len(yes):
            raise UsageError("Send one `face`, `name`, `size` and `yes` for each question.")
        check(expect)
        refused, faces, groups = (defaultdict[str, list[int]](list) for _ in range(3))
        for id, label, count, is_yes in zip(face, name, size, yes, strict=True):
            # Whatever can be refused is, before anything is changed.
            collection.recognizer.photos(label)
            if is_yes and count > 1:
                groups[label].append(group_asked_about(id, count))
            else:
                (faces if is_yes else refused)[label].append(collection.face(id).id)
        given = [
            collection.enroll(label, *groups[label], faces=faces[label]).faces
            for label in [*(faces | groups)]
        ]
        denied = [collection.take_out(*ids, name=label) for label, ids in refused.items()]
        return schemas.Answered(named=sum(given), refused=sum(denied))

    @router.post("/faces/{id}/take-out")
    @steps
    def take_out(id: int, expect: Expect = None) -> schemas.Done:
        """Say that a face is not the person that it is named as, or else grouped with."""
        check(expect)
        collection.take_out(id, asked=False)
        return schemas.Done()

    @router.post("/faces/{id}/put-back")
    @steps
    def put_back(id: int, expect: Expect = None) -> schemas.Done:
        """Take back the last `take-out` or `reject` of a face."""
        check(expect)
        collection.put_back(id)
        return schemas.Done()

    @router.post("/groups/{id}/unname")
    @steps
    def unname(id: int, expect: Expect = None) -> schemas.Done:
        """Take a group's name back. Nothing is erased."""
        check(expect)
        collection.unname(id)
        return schemas.Done()

    @router.post("/groups/{id}/hide")
    @steps
    def hide(id: int, expect: Expect = None) -> schemas.Done:
        """Set a group aside, along with any faces that join it later."""
        check(expect)
        collection.hide(id)
        return schemas.Done()

    @router.post("/groups/{id}/unhide")
    @steps
    def unhide(id: int, expect: Expect = None) -> schemas.Done:
        """Undo `hide`."""
        check(expect)
        collection.unhide(id)
        return schemas.Done()

    return router

"""Routes that change the gallery."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile

from fewface.core.errors import NotEnrolledError, UsageError
from fewface.core.faces import Box
from fewface.gallery import Gallery
from fewface.server import schemas
from fewface.server.routes import Expect, Name, enrolment_answer, new_router
from fewface.server.uploads import Upload
from fewface.server.workers import Lane

BoxField = Annotated[
    str | None,
    Form(
        pattern=r"^\[?(-?[0-9]{1,9}, ?){3}[0-9]{1,9}\]?$",
        description="`x,y,width,height` from identify, to choose one face among several.",
    ),
]


def routes(gallery: Gallery) -> APIRouter:
    # The file takes one writer at a time, and recognition goes on while a change waits for it.
    router, lane = new_router("Changing"), Lane(1)

    @router.post("/enroll", response_model_exclude_unset=True)
    @lane
    def enroll(
        name: Name,
        image: Annotated[list[UploadFile], File(description="One or more picture files.")],
        response: Response,
        box: BoxField = None,
        expect: Expect = None,
    ) -> schemas.Enrolment:
        """Add a person, or photos to a person. A face that has another name is moved."""
        chosen = Box(*map(int, box.strip("[]").split(","))) if box else None
        result = gallery.enroll(name, *map(Upload, image), box=chosen, expect=expect)
        return enrolment_answer(result, response)

    @router.post("/rename")
    @lane
    def rename(
        name: Name,
        new_name: Name,
        merge: Annotated[bool, Form(description="Join the two if both are enrolled.")] = False,
        expect: Expect = None,
    ) -> schemas.Named:
        """Change a person's name."""
        return schemas.Named(label=gallery.rename(name, new_name, merge=merge, expect=expect))

    @router.post("/move")
    @lane
    def move(
        photo: Annotated[list[int], Form(description="The ids of one or more photos.")],
        name: Name,
        expect: Expect = None,
    ) -> schemas.Named:
        """Give photos to another person, known or new."""
        return schemas.Named(label=gallery.move(photo, name, expect=expect))

    @router.post("/dismiss")
    @lane
    def dismiss(
        name: Name,
        photo: Annotated[int | None, Form(description="A photo that is rightly named.")] = None,
        other: Annotated[str | None, Form(description="Or someone who is another person.")] = None,
        expect: Expect = None,
    ) -> schemas.Done:
        """Stop raising a doubt, given as its `label`, `photo` and `other`."""
        if photo is None and other is None:
            raise UsageError("Say which doubt is meant, with the field `photo` or `other`.")
        if photo is not None and photo not in {each.id for each in gallery.photos(name)}:
            raise NotEnrolledError(f"{name} has no photo {photo}.")
        gallery.dismiss(name, photo, other, expect=expect)
        return schemas.Done()

    @router.post("/forget")
    @lane
    def forget(name: Name, expect: Expect = None) -> schemas.Erased:
        """Erase a person, and all that was learnt from them."""
        return schemas.Erased(erased=gallery.forget(name, expect=expect))

    @router.delete("/photos/{id}")
    @lane
    def remove(id: int, expect: Expect = None) -> schemas.Erased:
        """Erase one photo. A person's last photo takes their name along."""
        gallery.remove(id, expect=expect)
        return schemas.Erased(erased=1)

    return router

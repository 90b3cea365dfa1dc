"""Routes that change the gallery."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile

from fewface.core.errors import NotEnrolledError, UnfinishedError, UsageError
from fewface.core.faces import Box
from fewface.core.text import printable
from fewface.gallery import Gallery
from fewface.gallery.follower import index_path
from fewface.server import schemas
from fewface.server.routes import Expect, Name, enrolment_answer, new_router
from fewface.server.steps import Steps
from fewface.server.uploads import Upload

BoxField = Annotated[
    str | None,
    Form(
        pattern=r"^\[?(-?[0-9]{1,9}, ?){3}[0-9]{1,9}\]?$",
        description="`x,y,width,height` from identify, to choose one face among several.",
    ),
]


def routes(gallery: Gallery, steps: Steps) -> APIRouter:
    router = new_router("Changing")

    def erase(person: Callable[[], int]) -> schemas.Erased:
        before = len(gallery.photos())
        try:
            erased, unreached = person(), []
        except UnfinishedError as error:
            erased, unreached = before - len(gallery.photos()), error.problems
        steps.clear()
        return schemas.Erased(erased=erased, unreached=[printable(str(each)) for each in unreached])

    @router.post("/enroll", response_model_exclude_unset=True)
    @steps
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
        if (answer := enrolment_answer(result)).error:
            response.status_code = 422
        return answer

    @router.post("/rename")
    @steps
    def rename(
        name: Name,
        new_name: Name,
        merge: Annotated[bool, Form(description="Join the two if both are enrolled.")] = False,
        expect: Expect = None,
    ) -> schemas.Named:
        """Change a person's name."""
        return schemas.Named(label=gallery.rename(name, new_name, merge=merge, expect=expect))

    @router.post("/move")
    @steps
    def move(
        photo: Annotated[list[int], Form(description="The ids of one or more photos.")],
        name: Name,
        expect: Expect = None,
    ) -> schemas.Named:
        """Give photos to another person, known or new."""
        return schemas.Named(label=gallery.move(photo, name, expect=expect))

    @router.post("/dismiss")
    @steps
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

    @router.post("/forget", response_model_exclude_defaults=True)
    @steps
    def forget(name: Name, expect: Expect = None) -> schemas.Erased:
        """Erase a person, and all that was learnt from them."""
        return erase(lambda: gallery.forget(name, expect=expect))

    @router.delete("/photos/{id}", response_model_exclude_defaults=True)
    @steps
    def remove(id: int, expect: Expect = None) -> schemas.Erased:
        """Erase one photo. A person's last photo takes their name along."""

        def remove_it() -> int:
            gallery.remove(id, expect=expect)
            return 1

        labels = {photo.id: photo.label for photo in gallery.photos()}
        is_last = list(labels.values()).count(labels.get(id, "")) == 1
        # With an index, that reaches into sidecars, which no undo could restore.
        if is_last and index_path(gallery.path).exists():
            return erase(remove_it)
        return schemas.Erased(erased=remove_it())

    @router.post("/steps/{id}/settle")
    @steps.lane
    def settle(id: str, part: Annotated[int, Form()] = 0) -> schemas.Settled:
        """Learn what became of a change whose answer was lost. If it has not come, it is void."""
        answer = steps.settle(id, part)
        return schemas.Settled(answer=answer.model_dump(exclude_unset=True) if answer else None)

    @router.post("/steps/{id}/undo")
    @steps.lane
    def undo(id: str) -> schemas.Done:
        """Undo all that a step did. If anything else has changed since, the status is 412."""
        steps.undo(id)
        return schemas.Done()

    return router

"""The changes that clients have made: what each answered, and how to undo it.

A client that gives a change a `step` id can ask what became of it when its answer is lost, and
can undo it until something else changes the same files.
"""

import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Query
from pydantic import BaseModel

from fewface.core.errors import StaleError
from fewface.gallery import history
from fewface.server.workers import Lane

R = TypeVar("R", bound=BaseModel)

MOST_STEPS = 50
_STEP = Query(max_length=64, description="An id of your choice, by which to settle or undo this.")
_PART = Query(description="Counts the requests of a step that has several.")
_PARAMETERS = [
    Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, default, annotation in [
        ("step", None, Annotated[str | None, _STEP]),
        ("part", 0, Annotated[int, _PART]),
    ]
]


@dataclass
class _Step:
    answers: dict[int, BaseModel | None] = field(default_factory=dict)
    """By part. None is for one that was settled before it arrived, and must not be done now."""
    edits: list[history.Edit] = field(default_factory=list)
    is_undone: bool = False


class Steps:
    """A decorator for the routes that change something. They run one at a time, in `lane`."""

    def __init__(self) -> None:
        self.lane = Lane(1)
        self._steps: dict[str, _Step] = {}
        self._changing = threading.RLock()
        self._undoable: list[str] = []

    def __call__(self, route: Callable[..., R]) -> Callable[..., Awaitable[R]]:
        @wraps(route)
        def recorded(*, step: str | None, part: int, **fields: Any) -> R:
            with self._changing:
                if step is None:
                    return route(**fields)
                if part in self._step(step).answers:
                    raise StaleError("That step was done or settled already; use a new id.")
                try:
                    with history.recording(self._step(step).edits):
                        answer = route(**fields)
                    # Looked up anew, since the route may have cleared the steps.
                    self._step(step).answers[part] = answer
                finally:
                    self.undoable()
                return answer

        own = signature(route)
        wider = own.replace(parameters=[*own.parameters.values(), *_PARAMETERS])
        recorded.__signature__ = wider  # type: ignore[attr-defined]
        return self.lane(recorded)

    def settle(self, step: str, part: int) -> BaseModel | None:
        """The answer of a change that was made. One that was not made never will be."""
        with self._changing:
            return self._step(step).answers.setdefault(part, None)

    def undo(self, step: str) -> None:
        with self._changing:
            found = self._steps.get(step, _Step())
            if not (found.edits or found.is_undone):
                raise StaleError("That step cannot be undone any more.")
            history.undo(found.edits)
            found.edits, found.is_undone = [], True

    def clear(self) -> None:
        """For a change that erases someone: no name or face of theirs may stay, or come back."""
        self._steps = {}

    def undoable(self) -> list[str]:
        """The steps that can be undone, starting with the last. The others' rows are let go."""
        # In the middle of a change the files fit no step, so the last finding stands.
        if self._changing.acquire(blocking=False):
            try:
                states: dict[Path, history.State] = {}
                undoable, is_reachable = [], True
                for name, step in reversed(self._steps.items()):
                    is_reachable = is_reachable and history.rewind(step.edits, states)
                    if not is_reachable:
                        step.edits = []
                    undoable += [name] if step.edits else []
                self._undoable = undoable
            finally:
                self._changing.release()
        return self._undoable

    def _step(self, name: str) -> _Step:
        if name not in self._steps and len(self._steps) == MOST_STEPS:
            del self._steps[next(iter(self._steps))]
        return self._steps.setdefault(name, _Step())

"""Errors that a user can cause. Each message is a sentence that names the cause and the remedy."""

from collections.abc import Collection


class FewfaceError(Exception):
    """Base of every error that fewface raises on purpose."""


class UsageError(FewfaceError, ValueError):
    """The call itself is wrong: an unknown method, a bad setting, a missing extra."""


class PictureError(FewfaceError):
    """A picture or video cannot be read, or holds no usable face."""


class DataError(FewfaceError):
    """A data set cannot be read, or cannot support what was asked of it."""


class GalleryError(FewfaceError):
    """A gallery is missing, damaged, foreign, or cannot be changed as asked."""


class NotEnrolledError(GalleryError):
    """A gallery has no such person or photo."""


class NameTakenError(GalleryError):
    """A gallery has another person of that name."""


class StaleError(GalleryError):
    """A gallery has changed since the revision on which a change was decided."""


class UnfinishedError(GalleryError):
    """A person is forgotten, but some files still hold a trace. `problems` has a sentence each."""

    def __init__(self, message: str, problems: Collection[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class WeightsError(FewfaceError):
    """A network's weights or another download cannot be had, or fail their hash."""


def check_choice(what: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        listed = ", ".join(choice or "none" for choice in choices)
        raise UsageError(f"There is no {what} “{value}”; choose from {listed}.")

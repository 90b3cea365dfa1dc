"""Where fewface caches things, and how it writes a file privately, and whole or not at all."""

import ctypes
import logging
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from fewface.core.errors import FewfaceError

log = logging.getLogger("fewface")

_SCRATCH_PREFIX = ".fewface-scratch-"
_LOCK_NAME = ".fewface-lock"
# A writer takes its lock at once, so a folder that is this old and has none is abandoned.
_SECONDS_TO_LOCK = 3600
# In Windows' notation: inherit nothing, and allow only the owner, the system and administrators.
_PRIVATE_ACCESS_LIST = "D:P(A;;FA;;;OW)(A;;FA;;;SY)(A;;FA;;;BA)"


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("fewface", appauthor=False)


def make_private(path: Path) -> None:
    """Let only its owner use an existing file. Warn if its disk cannot do that, as FAT cannot."""
    try:
        if sys.platform == "win32":
            _set_access_list(path, _PRIVATE_ACCESS_LIST)
        else:
            path.chmod(0o600)
    except FileNotFoundError:
        raise
    except OSError as error:
        log.warning("Cannot make %s private (%s); others may read it.", path.name, error.strerror)


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds.

    The new file is private if asked, and otherwise has the mode of the file that it replaces.
    What a killed process leaves behind is deleted by the next one that writes to that folder, so
    never keep here the only copy of something, such as a live recording.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_scratch(path.parent.absolute())
    # Not `tempfile`: on Windows a file would keep the access list of its private folders.
    folder = path.parent / f"{_SCRATCH_PREFIX}{secrets.token_hex(4)}"
    folder.mkdir(0o700 if private else 0o777)
    try:
        with (folder / _LOCK_NAME).open("wb") as lock:
            # Some network disks have no locks.
            with suppress(OSError):
                _lock(lock)
                lock.truncate(1)
            scratch = folder / path.name
            yield scratch
            if private:
                make_private(scratch)
            else:
                with suppress(OSError):
                    shutil.copymode(path, scratch)
            scratch.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_file(path: Path, content: bytes, private: bool = False) -> None:
    """`replacing` for a file that the user asked for, whose name an error then gives."""
    try:
        with replacing(path, private) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise FewfaceError(
            f"Cannot write {path} ({error.strerror}); "
            "check the disk's free space and the permissions."
        ) from error


@cache
def _remove_abandoned_scratch(parent: Path) -> None:
    """Runs once for each folder, since a folder of 20,000 copies is slow to list."""
    for folder in parent.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):
            if not folder.is_symlink() and _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    """Raises OSError while the folder's writer lives. A lock file is empty until it is locked."""
    path = folder / _LOCK_NAME
    if not path.exists() or not path.stat().st_size:
        return time.time() - folder.stat().st_mtime > _SECONDS_TO_LOCK and not any(
            each != path for each in folder.iterdir()
        )
    with path.open("r+b") as lock:
        _lock(lock)
    return True


def _lock(file: IO[bytes]) -> None:
    """Take a lock that the system releases when the file is closed or the process dies."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _set_access_list(path: Path, access_list: str) -> None:
    # Type checkers know these parts of ctypes only on Windows.
    windows: Any = ctypes
    security = windows.WinDLL("advapi32", use_last_error=True)
    revision, only_the_access_list = 1, 4
    descriptor = ctypes.c_void_p()
    parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    try:
        if not (
            parse(access_list, revision, ctypes.byref(descriptor), None)
            and security.SetFileSecurityW(str(path), only_the_access_list, descriptor)
        ):
            raise windows.WinError(windows.get_last_error())
    finally:
        windows.WinDLL("kernel32").LocalFree(descriptor)

"""Downloads that are checked by hash. A failure is remembered, so that its wait is paid once."""

import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from pathlib import Path

from fewface.core.errors import WeightsError
from fewface.core.files import cache_folder, replacing

log = logging.getLogger("fewface")

MAX_BYTES = 256 * 2**20
# A source is given up when this long passes without this many bytes, which a modem would bring.
PATIENCE_SECONDS, MIN_BYTES = 9.0, 40_000
# How long to leave a source alone after a failure that was quick, and after one that was slow.
SHORT_PAUSE, LONG_PAUSE = 60, 3600

# Each failure's time of expiry and cause, kept in memory too, since the cache may be read-only.
_failures: dict[Path, tuple[float, str]] = {}


class UnavailableError(WeightsError):
    """A file is absent and cannot be downloaded, as opposed to present and wrong."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


def offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in {"1", "ON", "YES", "TRUE"}


def sha256_of(path: Path) -> str:
    status = path.stat()
    return _sha256(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _sha256(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(
    urls: Sequence[str],
    sha256: str,
    folder: Path | None = None,
    *,
    remedy: str = "fetch it another way and give its path",
    retry: bool = False,
) -> Path:
    """The copy in `folder` or the cache, fetched if need be from the first of `urls` that has it.

    A source that failed recently is not tried again, unless `retry` is set.
    """
    path = (folder or cache_folder()) / urls[0].rpartition("/")[2]
    if path.is_file() and sha256_of(path) == sha256:
        return path
    try:
        if offline():
            raise _SourceError("HF_HUB_OFFLINE is set")
        with replacing(path) as scratch:
            scratch.write_bytes(_from_any(urls, sha256, retry))
        return path
    except _SourceError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{path.parent} cannot be written ({error.strerror})"
    raise UnavailableError(f"Cannot download {path.name}: {cause}; {remedy}.", cause)


class _SourceError(Exception):
    """Its text is the cause, as a clause."""


def _from_any(urls: Sequence[str], sha256: str, retry: bool) -> bytes:
    causes = []
    for url in urls:
        host = url.split("://", 1)[-1].split("/")[0].rpartition("@")[2]
        if not retry and (cause := _recall(host) or _recall(url)):
            causes.append(f"{host} {cause} at the last try")
            continue
        log.warning("Downloading %s from %s.", url.rpartition("/")[2], host)
        started = time.monotonic()
        try:
            if hashlib.sha256(content := _get(url)).hexdigest() != sha256:
                raise _SourceError("sent a file with the wrong SHA-256 hash")
        except _SourceError as error:
            slow = time.monotonic() - started > PATIENCE_SECONDS / 4
            _remember(host if slow else url, str(error), LONG_PAUSE if slow else SHORT_PAUSE)
            causes.append(f"{host} {error}")
        else:
            _remember(host, "", 0)
            return content
    raise _SourceError(", and ".join(causes))


def _get(url: str) -> bytes:
    # This is slow to import, and most commands never need it.
    import requests

    content, outcome = bytearray(), Future[None]()

    def receive() -> None:
        certificates = os.environ.get("SSL_CERT_FILE") or True
        try:
            with requests.get(url, stream=True, timeout=60, verify=certificates) as response:
                if not response.ok:
                    raise _SourceError(f"answered {response.status_code} {response.reason}")
                for chunk in response.iter_content(2**13):
                    content.extend(chunk)
                    if len(content) > MAX_BYTES:
                        break
            outcome.set_result(None)
        except Exception as error:  # noqa: BLE001 (the waiting thread reports it)
            outcome.set_exception(error)

    # A socket's timeout misses the name look-up, and starts again for each address and each byte.
    threading.Thread(target=receive, daemon=True).start()
    received = 0
    while not wait([outcome], PATIENCE_SECONDS).done:
        if len(content) < received + MIN_BYTES:
            raise _SourceError(f"sent next to nothing for {PATIENCE_SECONDS:g} seconds")
        log.info("  %.1f MB so far", (received := len(content)) / 1e6)
    if error := outcome.exception():
        if isinstance(error, _SourceError):
            raise error
        # The innermost error is the plain one, and quotes no address that could hold a password.
        while inner := error.__cause__ or error.__context__:
            error = inner
        raise _SourceError(f"could not be read ({getattr(error, 'strerror', None) or error})")
    return bytes(content)


def _record(source: str) -> Path:
    name = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
    return cache_folder() / "failed-downloads" / f"{name}.json"


def _remember(source: str, cause: str, seconds: float) -> None:
    _failures[record := _record(source)] = time.time() + seconds, cause
    with suppress(OSError), replacing(record) as scratch:
        scratch.write_text(json.dumps(_failures[record]))


def _recall(source: str) -> str | None:
    """The cause of a failure that is still remembered."""
    with suppress(OSError, ValueError, TypeError):
        until, cause = _failures.get(record := _record(source)) or json.loads(record.read_text())
        if time.time() < until:
            return cause
    return None

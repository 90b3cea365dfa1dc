"""Scans, follows and embeds, with each stage some frames ahead of the next to keep threads busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple, TypeVar

from fewface.core.faces import Detection
from fewface.core.parallel import blas_threads
from fewface.pipeline import FacePipeline
from fewface.video.following import Follower, Link, Map
from fewface.video.frames import Frame
from fewface.video.motion import Pace, ScanPlan, ScanPlanner
from fewface.video.reidentification import Probe, Reidentifier

T = TypeVar("T")

# A scan waits for the next one for at most this many frames, which are all held meanwhile.
MOST_WAITING = 16


class Sighted(NamedTuple):
    """A frame's faces, with a probe of each one that is in doubt."""

    frame: Frame
    is_cut: bool
    links: list[Link]
    probes: Iterable[Probe]


class _Scan(NamedTuple):
    frame: Frame
    plan: ScanPlan
    faces: Callable[[], list[Detection]]
    later: "_Scan | None" = None
    """The one that shows whether this one is needed."""


@contextmanager
def threads(jobs: int) -> Iterator[Map]:
    """A `map` that starts its work at once, on `jobs` threads, and returns without waiting."""
    pool = ThreadPoolExecutor(jobs)
    try:
        with blas_threads(1):
            yield pool.map if jobs > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)


def sight(
    frames: Iterable[Frame],
    pipeline: FacePipeline,
    reidentifier: Reidentifier,
    pace: Pace,
    start: Map,
    ahead: int,
    can_wait: bool = False,
) -> Iterator[Sighted]:
    """If frames `can_wait`, every other scan is made only when the next one finds someone new."""
    planner, follower = ScanPlanner(pace, can_wait), Follower(pipeline, pace, start)

    def scan(frame: Frame) -> _Scan:
        plan = planner.plan(frame)
        work = partial(follower.scan, frame.picture)
        found = (map if plan.may_wait else start)(work, [plan] if plan.regions else [])
        return _Scan(frame, plan, cache(lambda: next(iter(found), [])))

    def follow(scan: _Scan) -> Sighted:
        frame, plan, faces, later = scan
        is_needless = later and all(map(follower.is_following, later.faces()))
        links = follower.step(frame, [] if is_needless else faces(), plan.is_cut)
        doubtful = [link.seen.detection for link in links if not link.before]
        probes = start(partial(reidentifier.probe, frame.picture), doubtful)
        return Sighted(frame, plan.is_cut, links, probes)

    return _delayed(map(follow, _delayed(_paired(map(scan, frames)), ahead)), ahead)


def _paired(scans: Iterable[_Scan]) -> Iterator[_Scan]:
    """Gives each scan that may wait its `later` one, unless a cut comes first."""
    held: list[_Scan] = []
    for scan in scans:
        if held and scan.plan.is_due and not scan.plan.is_cut:
            held[0] = held[0]._replace(later=scan)
        held.append(scan)
        is_answered = len(held) > 1 and scan.plan.is_due
        if is_answered or not held[0].plan.may_wait or len(held) > MOST_WAITING:
            yield from held
            held = []
    yield from held


def _delayed(items: Iterable[T], count: int) -> Iterator[T]:
    held: deque[T] = deque()
    for item in items:
        held.append(item)
        if len(held) > count:
            yield held.popleft()
    yield from held

import os
import signal
import subprocess
import sys

import psutil
import pytest

from fewface import Recognizer
from fewface.core import processes
from fewface.core.processes import WorkerError, Workers
from fewface.datasets import Item
from fewface.pipeline import bulk


def answers(results):
    return [
        [m.to_dict() for m in each] if isinstance(each, list) else str(each) for each in results
    ]


def test_workers_give_the_answers_of_one_thread(weights, some_of_orl, orl, tmp_path, monkeypatch):
    Recognizer.train(some_of_orl(3, 1), gallery := tmp_path / "g")
    (tmp_path / "broken.jpg").write_text("no picture")
    monkeypatch.chdir(tmp_path)
    files = ["broken.jpg", "absent.jpg", *sorted(orl.glob("s[124]/[2-5].pgm"))]
    alone, before = answers(Recognizer(gallery, jobs=1).identify_all(files)), _children()
    monkeypatch.setattr(processes, "MANY", len(files))
    # Only a worker can still find faces.
    monkeypatch.setattr("fewface.pipeline.FacePipeline.faces", None)
    assert answers(Recognizer(gallery, jobs=2).identify_all(files)) == alone
    assert _children() == before


def test_small_photos_go_in_batches_and_large_ones_alone(tmp_path):
    sizes = [1] * 5 + [bulk.SMALL_BYTES + 1] * 2 + [1]
    for number, size in enumerate(sizes):
        (tmp_path / str(number)).write_bytes(bytes(size))
    items = [Item(file.name, "", file) for file in sorted(tmp_path.iterdir())]

    def lengths(expected):
        answers = bulk.in_batches(lambda some: [(i, len(some)) for i in some], items, expected, 2)
        given, counts = zip(*answers, strict=True)
        assert list(given) == items
        return counts

    assert lengths(2 * bulk.BATCHES) == (3, 3, 3, 2, 2, 1, 1, 1)
    assert lengths(len(items)) == (1,) * len(items)


def _children():
    return set(psutil.Process().children())


def test_a_job_of_unknown_size_gets_workers_once_it_is_large():
    with Workers(abs, expected=processes.MANY - 2) as workers:
        assert [workers.are_wanted() for _ in range(4)] == [False, False, True, True]


def test_an_error_is_left_to_the_caller_and_a_death_ends_the_use_of_workers():
    before = _children()
    with Workers(os.path.getsize, expected=processes.MANY) as workers:
        with pytest.raises(WorkerError):
            workers.ask("absent")
        assert workers.ask(__file__) == os.path.getsize(__file__)  # noqa: PTH202
        (_children() - before).pop().kill()
        with pytest.raises(WorkerError):
            workers.ask(__file__)
        assert not workers.are_wanted()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_script_needs_no_guard_and_leaves_no_worker(tmp_path, ending):
    (script := tmp_path / "script.py").write_text(
        "from fewface.core.processes import Workers\n"
        "with Workers(abs) as workers:\n"
        "    print(workers.ask(-1), flush=True)\n"
        "    input()\n"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with psutil.Popen([sys.executable, script], **pipes) as parent:
        assert parent.stdout.readline() == b"1\n"
        [worker] = parent.children(recursive=True)
        parent.send_signal(ending)
        parent.wait()
        # Where nothing reaps orphans, it stays as a zombie.
        for left in psutil.wait_procs([worker], timeout=3)[1]:
            assert left.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("more", [[], ["--expression", "builtin"]])
@pytest.mark.parametrize("command", [["identify", "g"], ["detect", "--vectors"]])
def test_a_command_prints_the_same_from_workers(
    weights, cli, some_of_orl, monkeypatch, command, more
):
    monkeypatch.chdir(some_of_orl(2, 3))
    Recognizer.train(".", "g")
    command = [*command, *more, "s1", "s2", "--format", "jsonl", "--jobs"]
    alone = cli(*command, 1)
    monkeypatch.setattr(processes, "MANY", 0)
    monkeypatch.setattr(bulk, "BATCHES", 2)
    monkeypatch.setattr("fewface.pipeline.FacePipeline.faces", None)
    assert cli(*command, 2) == alone and len(alone.out.splitlines()) == 6

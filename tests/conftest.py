import json
import os
import re
import shutil
import signal
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings
from orl_copy import write_orl

from fewface.cli import main
from fewface.runtime.weights import SFACE, YUNET, available

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

# No test, and no process that one starts, reaches the network or sees the user's cache or settings.
SETTINGS = r"(FEWFACE|HF|HUGGINGFACE|DASK|TYPER)_.*|.*_PROXY|(NO|FORCE|PY)_COLORS?|COLUMNS|TTY_.*"
for variable in [name for name in os.environ if re.fullmatch(SETTINGS, name.upper())]:
    del os.environ[variable]
os.environ |= {
    "HF_HUB_OFFLINE": "1",
    "FEWFACE_MODELS": str(SHARED / "models"),
    "XDG_CACHE_HOME": str(ROOT / ".tests_cache"),
    # Tests run side by side, and BLAS's idle threads spin.
    "OMP_NUM_THREADS": "1",
}

# A background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--not-passed", action="store_true", help="Leave out what passed last time.")


def pytest_collection_modifyitems(config, items):
    """CI runs the tests without ../shared, and then with it those that had to skip."""
    if config.getoption("--not-passed"):
        passed = set(config.cache.get("fewface/passed", []))
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        passed = terminalreporter.stats.get("passed", [])
        config.cache.set("fewface/passed", [report.nodeid for report in passed])


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the original data sets are not beside the checkout, in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def weights():
    if not available(YUNET, SFACE):
        pytest.skip("the weights are not beside the checkout, in ../shared/models")


@pytest.fixture(scope="session")
def own_model(weights, tmp_path_factory):
    """A user's calibrated network. It is SFace negated, so its vectors mean nothing to SFace."""
    import onnx

    from fewface.encoders import model
    from fewface.runtime import graphs

    network, facts = (
        graphs.sface(SFACE.fetch()),
        model.described((112, 112), model.sface().calibration),
    )
    output = network.graph.output[0]
    network.graph.node.append(onnx.helper.make_node("Neg", [output.name], ["negated"]))
    output.name = "negated"
    for part, name in (("nuisance", "directions"), ("crowding", "kinds"), ("humanity", "weights")):
        facts["calibration"][part][name] = np.negative(facts["calibration"][part][name]).tolist()
    onnx.helper.set_model_props(network, {model.METADATA_KEY: json.dumps(facts)})
    onnx.save(network, path := tmp_path_factory.mktemp("network") / "own.onnx")
    return path


@pytest.fixture
def no_weights(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("FEWFACE_MODELS", str(tmp_path_factory.mktemp("no-weights")))


@pytest.fixture(scope="session")
def orl(tmp_path_factory):
    """The original ORL folder, or else a nearly exact copy. Never write to it."""
    original = SHARED / "data/orl"
    return original if original.is_dir() else write_orl(tmp_path_factory.mktemp("orl"))


@pytest.fixture(scope="session")
def some_of_orl(orl, tmp_path_factory):
    """Makes a new folder with the first photos of ORL's first people."""

    def make(people, photos):
        folder = tmp_path_factory.mktemp("photos")
        for person in range(1, people + 1):
            (folder / f"s{person}").mkdir()
            for photo in range(1, photos + 1):
                name = f"s{person}/{photo}.pgm"
                shutil.copyfile(orl / name, folder / name)
        return folder

    return make


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return Outcome(int(end.value.code or 0), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def launch_browser():
    """Starts the system's headless Chromium, with any further arguments."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield lambda *more: playwright.chromium.launch(
            executable_path=program, args=[*quiet, *more]
        )


@pytest.fixture(scope="session")
def browser(launch_browser):
    with closing(launch_browser()) as browser:
        yield browser

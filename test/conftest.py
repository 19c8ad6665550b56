import gc
import os
import tempfile

import pytest

# No test may reach the network. Children inherit this.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="")
os.environ.update(ORT_DISABLE_TELEMETRY="1")
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
# By default a tenth of a short run goes into searching torch and Numba for garbage.
gc.set_threshold(50_000)

CORE = [
    f"test_{name}"
    for name in (
        *("arm", "arm_control", "lab_files", "motion", "scenarios", "table"),
        *("timing", "tracking", "wall_clock", "wiring", "launch"),
    )
]


def pytest_addoption(parser):
    parser.addoption("--property-ticks", type=int, default=15_000, help="commands to check")
    parser.addoption("--research", action="store_true", help="also the studies and benchmarks")
    parser.addoption("--core", action="store_true", help="only what package.xml is enough for")


def pytest_configure(config):
    """The workers of one run compile the planar simulator once among them."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        os.environ["NUMBA_CACHE_DIR"] = cache.name
        config.add_cleanup(cache.cleanup)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # The stand-in driver and sensor run in this process. A full collection of all that the other
    # tests have imported would silence them for over a second, which rightly stops an arm.
    if item.path.parent.name == "nodes":
        gc.freeze()
    else:
        gc.unfreeze()
    if item.get_closest_marker("research") and not item.config.getoption("research"):
        pytest.skip("a study or a benchmark: `make test-research` runs it")


def pytest_ignore_collect(collection_path, config):
    name = collection_path.stem
    return (config.getoption("core") and name.startswith("test_") and name not in CORE) or None


@pytest.fixture
def cli(capsys):
    """Run `airhockey` in this process. Returns its exit code, output and error output."""
    from airhockey_policy.cli.main import main

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Run `airhockey`, require one line of error and a failure, and return that line."""

    def run(*words):
        code, _, error = cli(*words)
        assert code != 0
        assert len(error.splitlines()) == 1, error
        return error

    return run

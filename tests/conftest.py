import os
import shutil
from typing import NamedTuple

import pytest
from hypothesis import settings

from devtools.oracles import driver
from spvcfg._base.errors import Error
from spvcfg._cli.main import main
from spvcfg._tools.locate import connect, locate

collect_ignore = [] if os.name == "nt" else ["project/test_windows.py"]
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--bless", action="store_true", help="rewrite the snapshots")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def oracle():
    try:
        tools = connect(locate())
    except Error:
        pytest.skip("SPIRV-Tools is not installed; `make test` fetches it with micromamba or conda")
    if tools.version() != "2026.4":
        pytest.skip(f"the live tests need SPIRV-Tools 2026.4, not {tools.version()}")
    return tools


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture
def lavapipe(monkeypatch):
    if not driver.LAVAPIPE.exists():
        pytest.skip("lavapipe is not installed; `make test` fetches it with micromamba or conda")
    for name, value in driver.environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def no_tools(monkeypatch):
    for name in ("SPVCFG_ORACLE", "VULKAN_SDK", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run

"""What flakesight's plugin does in an experiment. `ExperimentMode` in experimenter.rs describes the kinds."""

from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import sys
from collections import Counter
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, Generator

import pytest

# With these plugins, the tests on a command line do not run in the order in which they are written.
SHUFFLING_PLUGINS = ["dsession", "randomly"]


def read_plan() -> dict[str, Any]:
    plan: dict[str, Any] = json.loads(Path(__file__).with_name("plan.json").read_text("utf-8"))
    return plan


def fork_for_each_plan(waiting: str) -> None:
    """Returns only in a child, once for each experiment.

    Python and pytest have started by now, which takes most of a quick test's time. The project's tests and
    its conftest.py have not been imported, so each child is as fresh as a new process.
    """
    # Import pdb once here, since pytest would import it in each child. Nothing else may be imported early, because
    # a test's outcome may depend on what has been imported.
    importlib.import_module("pdb")
    if sys.dont_write_bytecode and sys.pycache_prefix is None:
        keep_bytecode_in(str(Path(waiting).with_name("bytecode")))
    gc.freeze()
    while (child := os.fork()) != 0:
        os.waitpid(child, 0)
        Path(waiting).touch()
        if not os.read(0, 1):
            os._exit(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # This handler runs after the project's own. It exits at once, which saves the time that Python takes to free
    # everything.
    atexit.register(lambda: (sys.stdout.flush(), sys.stderr.flush(), os._exit(0)))


def keep_bytecode_in(folder: str) -> None:
    """Caches bytecode in `folder` when Python is told to write none.

    Otherwise each child would compile the whole project again.
    """
    read = SourceFileLoader.get_data

    # With a cache prefix Python no longer looks for bytecode beside a source, where libraries have theirs.
    def read_or_beside_source(loader: SourceFileLoader, path: str) -> bytes:
        if path.startswith(folder) and not os.path.exists(path):
            above, name = os.path.split(path[len(folder) :])
            path = os.path.join(above, "__pycache__", name)
        return read(loader, path)

    SourceFileLoader.get_data = read_or_beside_source  # type: ignore[assignment, method-assign]
    sys.dont_write_bytecode, sys.pycache_prefix = False, folder


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    plan = read_plan()
    # An experiment must write no report, and neither read nor change what pytest remembers of earlier runs.
    changed: dict[str, object] = {"xmlpath": None, "report_log": None, "ctrf": None}
    changed.update(dict.fromkeys(["lf", "failedfirst", "newfirst", "stepwise", "usepdb", "trace"], False))
    if plan["experiment"]["kind"] != "asTyped":
        changed.update(maxfail=0, continue_on_collection_errors=True, numprocesses=0, dist="no", tx=[])
    vars(config.option).update(changed)
    config.pluginmanager.register(Experiment(config, plan["only"], plan["experiment"]))
    if plan["waiting"] is not None and (watched := plan["experiment"].get("watched")):
        config.pluginmanager.register(Shortcuts(config, watched))


class Experiment:
    def __init__(self, config: pytest.Config, order: list[str] | None, experiment: dict[str, Any]) -> None:
        self.plugins = config.pluginmanager
        self.kind = experiment["kind"]
        self.order = order or []
        files = [config.rootpath / file for file in experiment.get("groups", [])]
        if files and all(file.suffix == ".py" and file.is_file() for file in files):
            config.args = [str(file) for file in files]

    def pytest_sessionstart(self) -> None:
        for plugin in filter(None, map(self.plugins.get_plugin, ["lfplugin", "nfplugin"])):
            self.plugins.unregister(plugin)
        self.reporter: Any = self.plugins.get_plugin("flakesight-reporter")
        if self.kind == "asTyped" and self.reporter and any(map(self.plugins.has_plugin, SHUFFLING_PLUGINS)):
            self.reporter.emit({"event": "stop", "name": "its order is random"})

    # It wraps the other plugins: they may deselect tests, and we have the last word on the order.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        collected = {item.nodeid: place for place, item in enumerate(items)}
        twice = {nodeid for nodeid, times in Counter(self.order).items() if times > 1}
        items.extend([again for item in items if item.nodeid in twice for again in collected_again(item)])
        yield
        if self.kind == "list":
            for item in sorted(items, key=lambda item: collected.get(item.nodeid, 0)):
                self.reporter.report_as_skipped(item.nodeid)
            items.clear()
        elif self.kind == "inOrder":
            places = {nodeid: place for place, nodeid in enumerate(self.order)}
            items[:] = sorted((item for item in items if item.nodeid in places), key=lambda it: places[it.nodeid])


class Shortcuts:
    """Leaves out work whose result nobody reads."""

    def __init__(self, config: pytest.Config, watched: str) -> None:
        self.option = config.option
        self.option.no_summary = True
        self.watched = watched
        self.style = getattr(self.option, "tbstyle", "auto")

    # pytest's long traceback can take more time than the test did, so only the watched test gets one.
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.option.tbstyle = self.style if nodeid == self.watched else "native"

    # pytest would search all memory for garbage, only to warn of what it finds.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        gc.freeze()


def collected_again(item: pytest.Item) -> list[pytest.Item]:
    """Collects a second item for the same test.

    One item cannot run twice in a row, since pytest would not tear it down in between.
    """
    siblings = item.parent.collect() if isinstance(item.parent, pytest.Collector) else []
    return [other for other in siblings if isinstance(other, pytest.Item) and other.nodeid == item.nodeid]


if hasattr(os, "fork") and (waiting_file := read_plan()["waiting"]) is not None:
    fork_for_each_plan(waiting_file)

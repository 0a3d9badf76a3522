"""flakesight's plugin for pytest 7 and later. It writes the events that events.rs describes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import sys
import traceback
from pathlib import Path
from types import CodeType
from typing import Any, Generator

import pytest

PLAN = json.loads(Path(__file__).with_name("plan.json").read_text("utf-8"))

IS_PARTIAL = PLAN["only"] is not None or PLAN["experiment"] is not None

# A failure's text is cut to this many characters at each end, which is more than flakesight stores.
KEPT = 32 * 1024

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")

# Keep the originals, because tests may mock these functions.
write = os.write
encode = json.JSONEncoder(separators=(",", ":")).encode
quote = json.encoder.encode_basestring_ascii


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A few tests would miss the coverage threshold, and replace the whole run's report.
    if IS_PARTIAL:
        early_config.known_args_namespace.cov_source = []


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    hide_from_coverage()
    if PLAN["runsToTheEnd"]:
        config.option.maxfail = 0
    config.pluginmanager.register(Collection())
    config.pluginmanager.register(SharedFixtures())
    if PLAN["seed"] is not None:
        config.pluginmanager.register(Shuffle(config))
    if PLAN["only"] is not None and PLAN["experiment"] is None:
        config.pluginmanager.register(Selection(config))
    # A worker of xdist sends its reports to the process that started it.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(config), "flakesight-reporter")


def hide_from_coverage() -> None:
    """Makes `coverage run` forget the module that has loaded us, since its report would miss that file.

    coverage.py has no public way to do so. If its internals change, this does nothing.
    """
    with contextlib.suppress(AttributeError, KeyError):
        sys.modules["coverage"].Coverage.current()._collector.data[__file__].clear()


class Collection:
    """Restores the environment variables that flakesight changed, so that the tests see the user's values.

    It waits for the collection, because xdist's workers need our variables to start.
    """

    def __init__(self) -> None:
        self.variables = PLAN["variables"]

    def pytest_collectstart(self) -> None:
        variables, self.variables = self.variables, []
        for name, value in variables:
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Shuffle:
    """Shuffles modules, then classes, then tests, so that shared fixtures are still made once."""

    def __init__(self, config: pytest.Config) -> None:
        if getattr(config.option, "randomly_seed", None) == "default":
            config.option.randomly_seed = PLAN["seed"]

    # This runs first, so that plugins which put certain tests in order can override the shuffle.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def rank(item: pytest.Item) -> list[bytes]:
            nodes = (node for node in item.listchain() if "::" in node.nodeid or isinstance(node, pytest.File))
            return [hashlib.sha256(ascii((PLAN["seed"], node.nodeid)).encode()).digest() for node in nodes]

        items.sort(key=rank)


class Selection:
    """Runs only the tests with certain node ids, which are compared as text and never parsed."""

    def __init__(self, config: pytest.Config) -> None:
        self.wanted = set(PLAN["only"])
        files = sorted({config.rootpath / nodeid.split("::")[0] for nodeid in self.wanted})
        if all(file.suffix == ".py" and file.is_file() for file in files):
            config.args = [str(file) for file in files]

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in self.wanted])
        items[:] = [item for item in items if item.nodeid in self.wanted]


class SharedFixtures:
    """Marks the failed teardown of a fixture that outlives a test.

    pytest blames whichever test happens to be the last that uses it.
    """

    def __init__(self) -> None:
        self.names: dict[CodeType, str] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, None, None]:
        yield
        if fixturedef.scope != "function":
            # The fixture's own finalizers are plain functions. Those that pytest adds to every fixture are not.
            for function in [fixturedef.func, *getattr(fixturedef, "_finalizers", [])]:
                if hasattr(function, "__code__") and function.__module__ != "_pytest.fixtures":
                    self.names[function.__code__] = fixturedef.argname

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        name = self.blamed(call.excinfo.value) if call.when == "teardown" and call.excinfo else None
        if name is not None:
            item.user_properties.append(("flakesight_shared_fixture", name))

    def blamed(self, error: BaseException) -> str | None:
        own = (self.names.get(frame.f_code) for frame, _ in traceback.walk_tb(error.__traceback__))
        grouped = map(self.blamed, getattr(error, "exceptions", ()))
        return next(filter(None, own), None) or next(filter(None, grouped), None)


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.file = os.open(PLAN["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        has_junit = config.pluginmanager.has_plugin("junitxml")
        self.suite: str = config.getini("junit_suite_name") if has_junit else "pytest"
        self.prefix: list[str] = [config.option.junitprefix] if has_junit and config.option.junitprefix else []
        # The attempts that have begun, by node id and worker.
        self.attempts: dict[tuple[str, str], dict[str, Any]] = {}
        self.retried: dict[tuple[str, str], int] = {}
        self.finished = 0
        self.failures_explained = 0
        self.emit({"event": "begin", "name": str(config.rootpath)})

    def emit(self, event: dict[str, Any]) -> None:
        write(self.file, (encode(event) + "\n").encode())

    def error(self, place: str, message: str, text: str = "") -> None:
        self.emit({"event": "error", "name": place, "failures": [failure(message, text)]})

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.error(report.nodeid, "collection failure", str(report.longrepr))
            self.failures_explained = self.session.testsfailed

    def pytest_internalerror(self, excrepr: object) -> None:
        self.error("", "internal error", str(excrepr))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        # This event and the one in `finish` are written for every test, so they are formatted by hand, which is
        # much quicker than `encode`.
        quoted = quote(nodeid)
        write(self.file, f'{{"event":"start","id":{quoted},"name":{quoted}}}\n'.encode())

    # This runs last, so that the session has already counted the report.
    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = (report.nodeid, getattr(report, "worker_id", ""))
        if report.when == "setup" and test in self.attempts:
            self.finish(test)
        attempt = self.attempts.setdefault(test, {"status": "pass", "millis": 0})
        attempt["millis"] += report.duration * 1000
        if report.outcome != "passed":
            self.add_outcome(test, report)
        if report.when not in ("setup", "call"):
            self.finish(test)

    def add_outcome(self, test: tuple[str, str], report: pytest.TestReport) -> None:
        attempt = self.attempts[test]
        if report.skipped or hasattr(report, "wasxfail"):
            # A skipped subtest, which has a context, does not skip its test. And a strict xfail that had
            # passed by mistake is right again when it fails on its retry.
            is_retry = PLAN["only"] is not None and PLAN["experiment"] is None
            is_right_again = is_retry and hasattr(report, "wasxfail")
            if attempt["status"] == "pass" and not hasattr(report, "context") and not is_right_again:
                attempt["status"] = "skip"
            return
        crash = getattr(report.longrepr, "reprcrash", None)
        reason = str(report.longrepr) if crash is None else crash.message
        message = reason if report.when == "call" else f'failed on {report.when} with "{reason}"'
        shared = dict(report.user_properties).get("flakesight_shared_fixture")
        self.failures_explained = self.session.testsfailed
        if report.when == "teardown" and shared is not None:
            self.error(f"the fixture {shared}", message, str(report.longrepr))
            return
        if report.when not in ("setup", "call", "teardown"):
            # xdist makes up this report for a worker that has crashed.
            self.error("", reason)
        if attempt["status"] != "fail":
            attempt["status"] = "fail" if report.when == "call" else "error"
        attempt.setdefault("failures", []).append(failure(message, str(report.longrepr)))
        # Plugins that retry give a failed attempt an outcome of their own, such as "rerun".
        attempt["will_retry"] = attempt.get("will_retry") or not report.failed

    def report_as_skipped(self, nodeid: str) -> None:
        self.attempts[nodeid, ""] = {"status": "skip", "millis": 0}
        self.finish((nodeid, ""))

    def finish(self, test: tuple[str, str]) -> None:
        nodeid, worker = test
        attempt = self.attempts.pop(test)
        earlier = self.retried.pop(test, 0)
        if attempt.pop("will_retry", False):
            self.retried[test] = earlier + 1
        else:
            self.finished += 1
        address, bracket, parameters = nodeid.partition("[")
        path, *names = address.split("::")
        module = path[:-3] if path.endswith(".py") else path
        *classes, name = [module.replace("/", "."), *names]
        line = (
            f'{{"event":"attempt","id":{quote(nodeid)},"suite":{quote(self.suite)},'
            f'"classname":{quote(".".join(self.prefix + classes))},'
            f'"name":{quote(as_in_xml(name + bracket + parameters))},"status":"{attempt["status"]}",'
            f'"retry":{earlier},"millis":{attempt["millis"]:.3f},'
            f'"worker":{int(worker[2:]) if worker[2:].isdigit() else "null"},'
            f'"failures":{encode(attempt["failures"]) if "failures" in attempt else "[]"}}}\n'
        )
        write(self.file, line.encode())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        for test in [test for test, attempt in self.attempts.items() if "failures" in attempt]:
            self.finish(test)
        if self.finished < session.testscollected:
            why = session.shouldfail or session.shouldstop or "it ended early"
            self.emit({"event": "stop", "name": f"it ran {self.finished} of {session.testscollected} tests ({why})"})
        if session.testsfailed > self.failures_explained:
            self.error("", "a plugin has failed the run, as pytest-cov does for too little coverage")
        # Make pytest exit with 0. flakesight judges the failed tests, so any other exit code shows a different
        # problem.
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED and session.testsfailed:
            session.exitstatus = pytest.ExitCode.OK
        yield
        self.emit({"event": "end"})


def as_in_xml(text: str) -> str:
    return text if text.isprintable() else NOT_IN_XML.sub(lambda found: f"#x{ord(found[0]):02X}", text)


def failure(message: str, text: str) -> dict[str, str]:
    def capped(whole: str) -> str:
        return as_in_xml(f"{whole[:KEPT]}\n{whole[-KEPT:]}" if len(whole) > 2 * KEPT else whole)

    return {"message": capped(message), "text": capped(text)}

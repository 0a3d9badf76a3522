// @ts-check
// flakesight's reporter for Playwright Test.
"use strict";

const path = require("node:path");
const { stripVTControlCharacters } = require("node:util");
const events = require("./events.cjs");

/** @typedef {import("@playwright/test/reporter").TestCase} TestCase */
/** @typedef {import("@playwright/test/reporter").TestError} TestError */
/** @typedef {import("@playwright/test/reporter").Reporter} PlaywrightReporter */

/** @implements {PlaywrightReporter} */
class Reporter {
  /** @type {TestCase[]} */
  tests = [];
  /**
   * How often in a row each test has failed. Playwright's own count includes retries of its whole group.
   * @type {Map<TestCase, number>}
   */
  failures = new Map();
  hasErrors = false;

  constructor() {
    events.restoreVariables();
    events.begin();
  }

  printsToStdio() {
    return false;
  }

  /**
   * @param {unknown} _
   * @param {import("@playwright/test/reporter").Suite} suite
   */
  onBegin(_, suite) {
    this.tests = suite.allTests();
  }

  /** @param {TestCase} test */
  onTestBegin(test) {
    events.start(idOf(test), nameOf(test));
  }

  /**
   * @param {TestCase} test
   * @param {import("@playwright/test/reporter").TestResult} result
   */
  onTestEnd(test, { status, error, duration, parallelIndex }) {
    if (status === "interrupted" || (status === "skipped" && test.expectedStatus !== "skipped")) {
      return events.leave(idOf(test));
    }
    const [, project, file] = test.titlePath();
    const retry = this.failures.get(test) ?? 0;
    const failure = status === test.expectedStatus ? undefined : failureOf(error ?? { message: `it ${status}` }, test);
    this.failures.set(test, failure ? retry + 1 : 0);
    events.attempt({
      id: idOf(test),
      suite: file,
      classname: file,
      name: nameOf(test),
      variant: project || undefined,
      worker: parallelIndex >= 0 ? parallelIndex : undefined,
      status: status === "skipped" ? "skip" : !failure ? "pass" : failure.type.startsWith("expect.") ? "fail" : "error",
      retry,
      millis: Math.max(duration, 0),
      failures: failure && [failure],
    });
    if (error?.message?.includes("worker process exited unexpectedly")) this.onError(error);
  }

  /** @param {TestError} error */
  onError(error) {
    // This error only says that the run was stopped. `onEnd` reports that, with the number of tests that did not
    // run.
    if (error.message?.includes("Testing stopped early")) return;
    this.hasErrors = true;
    events.error(error.location ? path.relative("", error.location.file) : "", failureOf(error));
  }

  /** @param {import("@playwright/test/reporter").FullResult} result */
  async onEnd({ status }) {
    const leftOut = this.tests.filter((test) => test.outcome() === "skipped" && test.expectedStatus !== "skipped");
    if (leftOut.length > 0) events.stop(`${leftOut.length} of its ${this.tests.length} tests did not run`);
    events.end();
    // Make Playwright exit with 0 if only tests have failed. flakesight judges those, so any other exit code shows
    // a different problem.
    const hasOnlyFailedTests = status === "failed" && !this.hasErrors && this.tests.some((test) => !test.ok());
    return hasOnlyFailedTests ? { status: /** @type {const} */ ("passed") } : undefined;
  }
}

/** @param {TestCase} test */
function idOf(test) {
  const [, project, file, ...titles] = test.titlePath();
  return events.idOf(file, titles, project);
}

/** @param {TestCase} test */
function nameOf(test) {
  return test.titlePath().slice(3).join(" › ");
}

/**
 * Describes an error as Playwright's JUnit reporter does.
 * @param {TestError} error
 * @param {TestCase} [test]
 */
function failureOf({ message, value, stack, location }, test) {
  const whole = stripVTControlCharacters(message || value || "");
  const [start = "", name = "Error"] = whole.match(/^(\w+): /) ?? [];
  const matcher = whole.match(/expect\(.*?\)\.((?:not\.)?\w+)/)?.[1];
  const [firstLine] = whole.slice(start.length).split("\n");
  const isElsewhere = location && test && location.file !== test.location.file;
  const place = isElsewhere ? `\n    at ${path.relative("", location.file)}:${location.line}` : "";
  const text = (stack || whole).replace(/\n {4}at /, (firstFrame) => place + firstFrame);
  return { type: matcher ? `expect.${matcher}` : name, message: firstLine.trim(), text };
}

module.exports = Reporter;

// @ts-check
// flakesight's reporter for node:test, in Node.js 20.13 and later.
"use strict";

const path = require("node:path");
const { inspect } = require("node:util");
const events = require("./events.cjs");

/** @typedef {import("node:test/reporters").TestEvent} TestEvent */
/** @typedef {Extract<TestEvent, { type: "test:pass" | "test:fail" }>["data"]} Result */
/** @typedef {Error & { failureType?: string, exitCode?: number }} TestError */

// For a retry this file is also loaded before each test file, and ends those that are not wanted.
if (process.env.NODE_TEST_CONTEXT && events.plan.only) {
  events.restoreVariables();
  if (!events.selected()?.some((test) => test.file === require("node:fs").realpathSync(process.argv[1]))) process.exit(0);
}

/** @param {{ file?: string, line?: number, column?: number, name: string }} test */
function placeOf({ file, line, column, name }) {
  return `${file}:${line}:${column} ${name}`;
}

/**
 * Whether an event is about a whole file. Node reports a file like a test if it has no tests, or fails outside
 * them.
 * @param {{ file?: string, name: string, nesting: number }} test
 */
function isFile({ file, name, nesting }) {
  return nesting === 0 && path.resolve(name) === file;
}

/**
 * Reports a test, with the key and the failure that Node's JUnit reporter gives.
 * @param {Result} test
 * @param {string[]} groups
 */
function report(test, groups) {
  const error = /** @type {{ error?: TestError }} */ (test.details).error;
  const hasFailed = error !== undefined && error.failureType !== "subtestsFailed";
  const text = hasFailed ? inspect(error, { colors: false, breakLength: Infinity }) : "";
  const failure = { type: error?.failureType, message: error?.message, text };
  if (test.details.type === "suite" || isFile(test)) {
    if (hasFailed && !test.todo) events.error(isFile(test) ? path.relative("", test.name) : test.name, failure);
    return;
  }
  const status = test.skip || test.todo ? "skip" : hasFailed ? "fail" : "pass";
  /** @param {string} title */
  const asInXml = (title) => title.replaceAll("\n", "");
  events.attempt({
    id: events.idOf(test.file ?? "", [...groups, test.name]),
    suite: groups.map(asInXml).join(" / "),
    classname: "test",
    name: asInXml(test.name),
    file: test.file,
    status,
    millis: test.details.duration_ms,
    failures: status === "fail" ? [failure] : [],
  });
}

/**
 * It prints nothing, but Node takes only a generator or a stream for a reporter.
 * @param {AsyncIterable<TestEvent>} source
 */
module.exports = async function* (source) {
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} */
  const running = new Map();
  let hasFailedTest = false;
  events.begin();
  for await (const { type, data } of source) {
    if (type === "test:dequeue" && !isFile(data)) {
      running.set(placeOf(data), data.name);
      events.start(placeOf(data), data.name);
    } else if (type === "test:complete") {
      running.delete(placeOf(data));
      events.leave(placeOf(data));
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      report(data, titles.slice(0, data.nesting));
      hasFailedTest ||= type === "test:fail" && !data.todo;
    } else if (type === "test:diagnostic" && /^(Error|Warning): .*(asynchronous activity|threshold)/.test(data.message)) {
      if (!events.plan.only || !data.message.includes("threshold")) events.error("", { message: data.message });
    }
  }
  // If a file already has a failed test, Node does not report that the file has crashed. An unfinished test shows
  // it.
  for (const name of running.values()) events.error(name, { message: "its process ended before it did" });
  // Make Node exit with 0. flakesight judges the failed tests, so any other exit code comes from a later step of
  // the command.
  if (hasFailedTest) process.on("exit", () => (process.exitCode = 0));
  events.end();
  yield "";
};

// The test files must not load this reporter, except in a retry, where it ends the files that are not wanted.
if (!events.plan.only) events.restoreVariables();

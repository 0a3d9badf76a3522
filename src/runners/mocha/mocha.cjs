// @ts-check
// flakesight's listener for Mocha 9 and later. It is a global fixture, which Mocha calls with its runner.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const events = require("./events.cjs");
const { comesTwice, sortByPlace } = require("./order.cjs");

/** @typedef {Error & { actual?: unknown, expected?: unknown, showDiff?: boolean }} TestError */

const { experiment } = events.plan;
if (experiment?.kind === "inOrder") loadOnly(experiment.groups, experiment.allGroups);

/** @this {Mocha.Runner} */
exports.mochaGlobalSetup = function () {
  events.begin();
  let [planned, finished] = [0, 0];
  this.once("start", () => {
    if (experiment?.kind === "list") list(this);
    arrange(this.suite, events.plan.only && new Set(events.plan.only));
    if (experiment?.kind === "inOrder") putInOrder(this.suite, events.plan.only ?? []);
    planned = this.grepTotal(this.suite);
  });
  this.on("test", (test) => events.start(idOf(test), test.fullTitle()));
  this.on("pass", (test) => report(test, "pass"));
  this.on("pending", (test) => report(test, "skip"));
  this.on("retry", (test, error) => report(test, "fail", error));
  this.on("fail", (test, error) => {
    report(test, "fail", error);
    if (test.type !== "test") events.error(test.fullTitle(), failureOf(error));
  });
  this.on("test end", () => (finished += 1));
  this.once("end", () => {
    // In parallel mode this process does not know how many tests there are.
    const mayHaveBailed = planned === 0 && this.failures > 0 && this.suite.bail();
    if (finished < planned) events.stop(`it ran ${finished} of ${planned} tests`);
    else if (mayHaveBailed) events.stop("it was told to bail out");
    // Make Mocha exit with 0. flakesight judges the failed tests, so any other exit code shows a different problem.
    if (finished > 0) this.failures = 0;
    events.end();
  });
};

/**
 * Leaves out the tests that are not wanted, and shuffles the others.
 * @param {Mocha.Suite} suite
 * @param {Set<string> | null} wanted
 */
function arrange(suite, wanted) {
  if (wanted) suite.tests = suite.tests.filter((test) => wanted.has(idOf(test)));
  if (events.plan.seed !== null) {
    /** @param {Mocha.Suite | Mocha.Test} one */
    const nameOf = (one) => `${path.basename(one.file ?? "")} ${one.fullTitle()}`;
    events.shuffle(suite.tests, nameOf);
    events.shuffle(suite.suites, nameOf);
  }
  for (const inner of suite.suites) arrange(inner, wanted);
}

/**
 * Reports the tests that the command's own filters let through, and leaves none to run.
 * @param {Mocha.Runner} runner
 */
function list(runner) {
  const { _grep: pattern, _invert: isInverted } = /** @type {any} */ (runner);
  runner.suite.eachTest((test) => pattern.test(test.fullTitle()) !== Boolean(isInverted) && report(test, "skip"));
  arrange(runner.suite, new Set());
}

/**
 * Makes Mocha load only the wanted test files. Files without tests, such as those that set up hooks, are still
 * loaded.
 * @param {string[]} wanted
 * @param {string[]} testFiles
 */
function loadOnly(wanted, testFiles) {
  const [{ prototype }, all] = [loadedMocha(), new Set(testFiles)];
  const { loadFilesAsync } = prototype;
  /** @param {unknown[]} values */
  prototype.loadFilesAsync = function (...values) {
    const others = this.files.filter((/** @type {string} */ file) => !all.has(path.resolve(file)));
    this.files = [...others, ...wanted];
    return loadFilesAsync.apply(this, values);
  };
}

/**
 * @param {Mocha.Suite} root
 * @param {string[]} order
 */
function putInOrder(root, order) {
  /** @param {Mocha.Suite} suite */
  const prepare = (suite) => {
    suite.bail(false);
    suite.tests.push(...suite.tests.filter((test) => comesTwice(order, idOf(test))).map((test) => test.clone()));
    suite.suites.forEach(prepare);
  };
  prepare(root);
  const places = new Map(order.map((id, place) => [id, place]));
  sortByPlace(
    /** @type {(Mocha.Suite | Mocha.Test)[]} */ ([root]),
    (one) => ("suites" in one ? [one.tests, one.suites] : []),
    (test) => places.get(idOf(/** @type {Mocha.Test} */ (test))) ?? -1,
  );
}

/** The Mocha that is running, wherever that is installed. */
function loadedMocha() {
  const loaded = createRequire(fs.realpathSync(process.argv[1]))("mocha");
  return loaded.default ?? loaded;
}

/** @param {Mocha.Runnable} test */
function idOf(test) {
  return events.idOf(test.file ?? "", test.titlePath());
}

/**
 * Reports an attempt, with the key that Mocha's xunit reporter gives.
 * @param {Mocha.Runnable} test
 * @param {"pass" | "fail" | "skip"} status
 * @param {TestError} [error]
 */
function report(test, status, error) {
  events.attempt({
    id: idOf(test),
    suite: "Mocha Tests",
    classname: test.parent?.fullTitle() ?? "",
    name: test.title,
    file: test.file,
    status,
    retry: /** @type {any} */ (test).currentRetry?.() ?? 0,
    millis: test.duration,
    failures: status === "fail" ? [failureOf(error)] : [],
  });
}

/**
 * Describes an error as mocha-junit-reporter does if the project uses that, and otherwise as the xunit reporter
 * does.
 * @param {TestError | undefined} error
 */
function failureOf(error) {
  const { name, message = String(error), stack = "", actual, expected, showDiff } = error ?? {};
  const { reporters, utils } = loadedMocha();
  const [got, wanted] = [actual, expected].map((one) => (typeof one === "string" ? one : utils.stringify(one)));
  const hasDiff = expected !== undefined && showDiff !== false && !reporters.Base.hideDiff;
  const diff = hasDiff ? `\n${reporters.Base.generateDiff(got, wanted)}` : "";
  if (Object.keys(require.cache).some((file) => file.includes("mocha-junit-reporter"))) {
    return { type: name, message, text: (stack || message) + diff };
  }
  return { text: `${message}${diff}\n${stack}` };
}

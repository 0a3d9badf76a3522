// @ts-check
// flakesight's reporter for Jest 29.6 and later. Jest loads this file as its `--filter`.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const events = require("./events.cjs");

/** @typedef {import("@jest/reporters").Reporter} JestReporter */
/** @typedef {import("@jest/reporters").Test} TestFile */
/** @typedef {import("@jest/reporters").TestCaseResult} TestCase */
/** @typedef {string | ((variables: Record<string, string | undefined>) => string)} Template */

const NOT_IN_A_TEST = "Test execution failure: could be caused by test hooks like 'afterAll'.";

/** Makes the keys that jest-junit would, with the templates that the project has set for it. */
class Naming {
  /** @param {Record<string, Template>} ofReporter */
  constructor(ofReporter) {
    const { env } = process;
    const inPackage = fs.existsSync("package.json") ? require(path.resolve("package.json"))["jest-junit"] : {};
    const options = { ...inPackage, ...ofReporter };
    const usesPath = (env.JEST_USE_PATH_FOR_SUITE_NAME || options.usePathForSuiteName) === "true";
    const suite = env.JEST_JUNIT_SUITE_NAME || (options.suiteNameTemplate ?? "{title}");
    /** @type {Template} */
    this.suite = usesPath && suite === "{title}" ? "{filepath}" : suite;
    /** @type {Template} */
    this.classname = env.JEST_JUNIT_CLASSNAME || (options.classNameTemplate ?? "{classname} {title}");
    /** @type {Template} */
    this.name = env.JEST_JUNIT_TITLE || (options.titleTemplate ?? "{classname} {title}");
    /** @type {string} */
    this.joint = env.JEST_JUNIT_ANCESTOR_SEPARATOR || (options.ancestorSeparator ?? " ");
    /** @type {string} */
    this.prefix = env.JEST_JUNIT_FILE_PATH_PREFIX || (options.filePathPrefix ?? "");
  }

  /**
   * @param {TestFile} file
   * @param {string | undefined} suitename The outermost group of the file's first test.
   * @param {{ ancestorTitles: string[], title: string }} test
   */
  keyOf(file, suitename, { ancestorTitles, title }) {
    const filepath = path.join(this.prefix, path.relative(process.cwd(), file.path));
    const ofFile = { filepath, filename: path.basename(filepath), displayName: file.context.config.displayName?.name };
    const ofTest = { ...ofFile, suitename, classname: ancestorTitles.join(this.joint), title };
    const suite = fill(this.suite, { ...ofFile, title: suitename });
    const [classname, name] = [fill(this.classname, ofTest), fill(this.name, ofTest)];
    // The usual template puts a space before a test that is in no group. It is the same test without that.
    const bare = name.replace(/^ /, "");
    return classname === name ? { suite, classname: bare, name: bare } : { suite, classname, name };
  }
}

/**
 * As in jest-junit, `$$` in a value becomes `$`.
 * @param {Template} template
 * @param {Record<string, string | undefined>} variables
 */
function fill(template, variables) {
  if (typeof template === "function") return template(variables);
  return Object.entries(variables).reduce((text, [name, value]) => text.replace(`{${name}}`, String(value)), template);
}

/** @implements {JestReporter} */
class Reporter {
  /** @param {Naming} naming */
  constructor(naming) {
    this.naming = naming;
    /**
     * The attempts so far in each file that is running.
     * @type {Map<string, TestCase[]>}
     */
    this.attempts = new Map();
    this.filesDone = 0;
    this.hasCompleted = false;
  }

  /**
   * @param {TestFile} file
   * @param {{ ancestorTitles: string[], title: string, fullName: string }} test
   */
  onTestCaseStart(file, test) {
    events.start(idOf(file, test), test.fullName);
  }

  /**
   * Jest calls this for each attempt, but keeps only the last for the file's result.
   * @param {TestFile} file
   * @param {TestCase} test
   */
  onTestCaseResult(file, test) {
    const attempts = this.attempts.get(nameOf(file)) ?? [];
    this.attempts.set(nameOf(file), attempts);
    attempts.push(test);
    this.report(file, attempts[0].ancestorTitles[0], test);
  }

  /**
   * @param {TestFile} file
   * @param {import("@jest/reporters").TestResult} result
   */
  onTestFileResult(file, { testResults, testExecError, failureMessage }) {
    const attempts = this.attempts.get(nameOf(file)) ?? [];
    this.attempts.delete(nameOf(file));
    this.filesDone += 1;

    // Only now do we know the file's first test, which may have been skipped or shuffled.
    const [first] = [...testResults].sort((a, b) => (a.location?.line ?? 0) - (b.location?.line ?? 0));
    const suitename = (first ?? attempts[0])?.ancestorTitles[0];
    if (attempts.length > 0 && attempts[0].ancestorTitles[0] !== suitename) {
      events.retract(file.path);
      for (const attempt of attempts) this.report(file, suitename, attempt);
    }
    // A runner other than jest-circus tells of no test before the end.
    const untold = testResults.filter((test) => attempts.length === 0 || test.status === "pending");
    for (const test of untold) this.report(file, suitename, test);

    if (!testExecError) return;
    const text = testExecError.stack || failureMessage || "";
    events.error(path.relative(process.cwd(), file.path), { message: testExecError.message, text });
    if (first) {
      const failureMessages = [JSON.stringify(testExecError)];
      const hook = { ancestorTitles: [""], title: NOT_IN_A_TEST, failureMessages, invocations: 1, duration: 0 };
      this.report(file, suitename, { ...first, ...hook, status: "failed" });
    }
  }

  /**
   * @param {TestFile} file
   * @param {string | undefined} suitename
   * @param {TestCase} test
   */
  report(file, suitename, test) {
    events.attempt({
      id: idOf(file, test),
      ...this.naming.keyOf(file, suitename, test),
      file: file.path,
      status: test.status === "passed" ? "pass" : test.status === "failed" ? "fail" : "skip",
      retry: Math.max((test.invocations ?? 1) - 1, 0),
      millis: test.duration ?? undefined,
      failures: test.failureMessages.map((text) => ({ text })),
    });
  }

  /**
   * After `--bail`, Jest calls this and exits.
   * @param {unknown} _
   * @param {import("@jest/reporters").AggregatedResult} results
   */
  onRunComplete(_, { numTotalTestSuites: files }) {
    this.hasCompleted = true;
    if (this.filesDone < files) events.stop(`it ran ${this.filesDone} of ${files} files`);
  }

  onRunStart() {}

  getLastError() {}
}

/** @param {TestFile} file */
function nameOf(file) {
  return `${file.context.config.id} ${file.path}`;
}

/**
 * @param {TestFile} file
 * @param {{ ancestorTitles: string[], title: string }} test
 */
function idOf(file, { ancestorTitles, title }) {
  return events.idOf(file.path, [...ancestorTitles, title], file.context.config.displayName?.name);
}

/**
 * Jest has no way to add a reporter to those of its configuration, so this extends its scheduler.
 * @param {typeof import("@jest/core")} jest
 */
async function attach(jest) {
  const bare = /** @type {any} */ ({ reporters: [] });
  const scheduler = Object.getPrototypeOf(await jest.createTestScheduler(bare, bare));
  const { addReporter, scheduleTests } = scheduler;
  /** @type {JestReporter[]} */
  const others = [];

  /** @param {JestReporter} reporter */
  scheduler.addReporter = function (reporter) {
    others.push(reporter);
    addReporter.call(this, reporter);
  };

  /**
   * @param {TestFile[]} files
   * @param {unknown} watcher
   */
  scheduler.scheduleTests = async function (files, watcher) {
    /** @type {import("@jest/reporters").Config.GlobalConfig} */
    const { reporters, bail } = this._globalConfig;
    const ofJunit = reporters?.find(([module]) => module.includes("jest-junit"))?.[1];
    const reporter = new Reporter(new Naming(/** @type {Record<string, Template>} */ (ofJunit ?? {})));
    addReporter.call(this, reporter);
    if (events.plan.seed !== null) events.shuffle(files, (file) => path.relative(process.cwd(), file.path));

    // Under `--bail` the scheduler ends the process itself, and never returns.
    const conclude = () => {
      for (const error of others.map((other) => other.getLastError?.())) {
        if (error) events.error("", { message: error.message || "a reporter has failed the run" });
      }
      events.end();
    };
    const concludeAfterBail = () => reporter.hasCompleted && conclude();
    if (bail) process.once("exit", concludeAfterBail);
    /** @type {import("@jest/reporters").AggregatedResult} */
    const results = await scheduleTests.call(this, files, watcher);
    process.off("exit", concludeAfterBail);
    const { unchecked, filesRemoved, failure } = results.snapshot;
    if (failure && (unchecked > 0 || filesRemoved > 0)) {
      events.error("", { message: "some snapshots are obsolete, which fails the run" });
    }
    conclude();
    return results;
  };
}

// The Jest that is running has loaded its core by now, wherever that is installed.
const core = Object.keys(require.cache).find((file) => /@jest[\\/]core[\\/]build/.test(file));
const requireFromJest = createRequire(core ?? path.resolve("package.json"));

/** @param {string[]} paths */
function filter(paths) {
  const selected = events.selected();
  const files = selected && new Set(selected.map((test) => test.file));
  const wanted = paths.filter((file) => !files || files.has(file));
  const isOld = Number.parseInt(requireFromJest("@jest/core/package.json").version) < 30;
  return { filtered: isOld ? wanted.map((test) => ({ test })) : wanted };
}

function setup() {
  events.begin();
  return attach(requireFromJest("@jest/core"));
}

module.exports = Object.assign(filter, { setup });

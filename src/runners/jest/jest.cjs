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

/** The `--testFailureExitCode` that launcher.rs gives. */
const TESTS_FAILED = 99;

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
  /**
   * @param {Naming} naming
   * @param {TestFile[]} files
   */
  constructor(naming, files) {
    this.naming = naming;
    /**
     * The test file for each path. Jest's events for single tests carry the wrong project, so we look it up here.
     * The entry is null if the path is in several projects, and its tests are then reported with the file's result.
     * @type {Map<string, TestFile | null>}
     */
    this.files = new Map();
    for (const file of files) this.files.set(file.path, this.files.has(file.path) ? null : file);
    /**
     * The attempts so far, by path. The file's result has only each test's last one.
     * @type {Map<string, TestCase[]>}
     */
    this.attempts = new Map();
    this.filesLeft = files.length;
    this.hasCompleted = false;
    this.hasFailedTests = false;
  }

  /**
   * @param {TestFile} file
   * @param {{ ancestorTitles: string[], title: string, fullName: string }} test
   */
  onTestCaseStart(file, test) {
    const own = this.files.get(file.path);
    if (own) events.start(idOf(own, test), test.fullName);
  }

  /**
   * @param {TestFile} file
   * @param {TestCase} test
   */
  onTestCaseResult(file, test) {
    const attempts = this.attempts.get(file.path) ?? [];
    this.attempts.set(file.path, attempts);
    attempts.push(test);
    const own = this.files.get(file.path);
    if (own) this.report(own, attempts[0].ancestorTitles[0], test);
  }

  /**
   * @param {TestFile} file
   * @param {import("@jest/reporters").TestResult} result
   */
  onTestFileResult(file, { testResults, testExecError, failureMessage }) {
    const attempts = this.attempts.get(file.path) ?? [];
    const told = this.files.get(file.path) ? attempts : [];
    if (told.length > 0) this.attempts.delete(file.path);
    this.filesLeft -= 1;

    // Only now do we know the file's first test, which may have been skipped or shuffled. And a test that
    // had passed may have failed since, through a promise that it did not wait for.
    const [first] = [...testResults].sort((a, b) => (a.location?.line ?? 0) - (b.location?.line ?? 0));
    const suitename = first?.ancestorTitles[0];
    const retries = told.filter((test) => (test.invocations ?? 1) > 1).length;
    const isAsTold =
      told.length > 0 &&
      told[0].ancestorTitles[0] === suitename &&
      failuresIn(told) - retries === failuresIn(testResults);
    if (first && !isAsTold && told.length > 0) events.retract(file.path);
    for (const test of testResults.filter((one) => !isAsTold || one.status === "pending")) {
      for (let invocations = 1; invocations < (test.invocations ?? 1); invocations += 1) {
        const earlier = attempts.find((one) => one.invocations === invocations && one.fullName === test.fullName);
        const failureMessages = earlier?.failureMessages ?? [];
        this.report(file, suitename, { ...(earlier ?? test), status: "failed", invocations, failureMessages });
      }
      this.report(file, suitename, test);
    }
    this.hasFailedTests ||= failuresIn(testResults) > 0;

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

  onRunComplete() {
    this.hasCompleted = true;
    if (this.filesLeft > 0) events.stop(`${this.filesLeft} of its files did not run`);
  }

  onRunStart() {}

  getLastError() {}
}

/** @param {TestCase[]} tests */
function failuresIn(tests) {
  return tests.filter((test) => test.status === "failed").length;
}

/**
 * @param {TestFile} file
 * @param {{ ancestorTitles: string[], title: string }} test
 */
function idOf(file, { ancestorTitles, title }) {
  return events.idOf(file.path, [...ancestorTitles, title], projectOf(file));
}

/** @param {TestFile} file */
function projectOf(file) {
  return file.context.config.displayName?.name ?? "";
}

/** @param {TestFile[]} all */
function wantedFiles(all) {
  return events.wantedFiles(all, (file) => ({ file: file.path, project: projectOf(file) }));
}

/** @param {import("@jest/reporters").Config.GlobalConfig} config */
function namingOf({ reporters }) {
  const ofJunit = reporters?.find(([module]) => module.includes("jest-junit"))?.[1];
  return new Naming(/** @type {Record<string, Template>} */ (ofJunit ?? {}));
}

/**
 * Jest gives each test file a new sandbox, so one process can make many experiments.
 * @param {any} scheduler
 * @param {TestFile[]} all
 * @param {(files: TestFile[]) => Promise<unknown>} run
 */
function experiment(scheduler, all, run) {
  const [config, dispatcher] = [scheduler._globalConfig, scheduler._dispatcher];
  const { DefaultReporter, SummaryReporter } = requireFromJest("@jest/reporters");
  /** @param {TestFile} file */
  const withOrder = (file) => {
    const { globals, setupFilesAfterEnv } = file.context.config;
    const ours = {
      globals: { ...globals, flakesightOrder: events.titlesInOrder() },
      setupFilesAfterEnv: [path.join(__dirname, "jest-setup.cjs"), ...setupFilesAfterEnv],
    };
    return { ...file, context: { ...file.context, config: { ...file.context.config, ...ours } } };
  };
  return events.forEachPlan(async () => {
    const kind = events.plan.experiment?.kind;
    const files = kind === "inOrder" ? wantedFiles(all).map(withOrder) : wantedFiles(all);
    const testNamePattern = kind === "list" ? "(?!)" : config.testNamePattern;
    scheduler._globalConfig = { ...config, bail: 0, testNamePattern };
    const shown = [new DefaultReporter(config), new SummaryReporter(config)];
    dispatcher._reporters = [...shown, new Reporter(namingOf(config), files)];
    const results = await run(files);
    if (kind === "asTyped" && config.randomize) events.stop("its order is random");
    events.end();
    return results;
  });
}

/**
 * Makes Jest exit with 0 if only tests have failed. flakesight judges those, so any other exit code shows a
 * different problem.
 * @param {Reporter} reporter
 */
function passIfOnlyTestsFailed(reporter) {
  // Jest sets its code in a listener that it adds at the very end, so no listener of ours could follow it.
  const emitter = /** @type {NodeJS.EventEmitter} */ (process);
  const { emit } = emitter;
  emitter.emit = function (event, ...values) {
    const result = emit.call(this, event, ...values);
    if (event === "exit" && reporter.hasFailedTests && process.exitCode === TESTS_FAILED) process.exitCode = 0;
    return result;
  };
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
   * @param {TestFile[]} all
   * @param {unknown} watcher
   */
  scheduler.scheduleTests = async function (all, watcher) {
    if (events.plan.experiment) return experiment(this, all, (files) => scheduleTests.call(this, files, watcher));
    const [tests, files] = [events.selected(), wantedFiles(all)];
    if (tests) {
      const names = tests.map((test) => events.literal(test.titles.join(" ")));
      this._globalConfig = { ...this._globalConfig, testNamePattern: `^(?:${names.join("|")})$` };
    }
    if (events.plan.seed !== null) events.shuffle(files, (file) => path.relative(process.cwd(), file.path));

    /** @type {import("@jest/reporters").Config.GlobalConfig} */
    const { bail } = this._globalConfig;
    const reporter = new Reporter(namingOf(this._globalConfig), files);
    addReporter.call(this, reporter);
    passIfOnlyTestsFailed(reporter);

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

/**
 * The function that Jest calls as its `--filter`. It keeps every file, so that a `--shard` has the same ones as
 * before.
 * @param {string[]} paths
 */
function filter(paths) {
  const isOld = Number.parseInt(requireFromJest("@jest/core/package.json").version) < 30;
  return { filtered: isOld ? paths.map((test) => ({ test })) : paths };
}

function setup() {
  events.begin();
  return attach(requireFromJest("@jest/core"));
}

module.exports = Object.assign(filter, { setup });

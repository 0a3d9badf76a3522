// @ts-check
// flakesight's reporter for Vitest 3 and later.

import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** @type {typeof import("./events.cjs")} */
const events = createRequire(import.meta.url)("./events.cjs");

/** @typedef {import("vitest/node").Vitest} Vitest */
/** @typedef {import("vitest/node").TestCase} TestCase */
/** @typedef {import("vitest/node").TestModule} TestModule */
/** @typedef {import("vitest/node").TestSpecification} TestFile */
/** @typedef {import("vitest/node").Reporter} VitestReporter */
/** @typedef {NonNullable<ReturnType<TestCase["result"]>["errors"]>[number]} TestError */
/** @typedef {string | ((variables: Record<string, string>) => string)} Template */

/** @implements {VitestReporter} */
export default class Reporter {
  /** @type {string} */
  root = "";
  /**
   * The options that the project has given Vitest's JUnit reporter.
   * @type {Partial<Record<"suiteNameTemplate" | "classnameTemplate" | "titleTemplate", Template>> & { ancestorSeparator?: string }}
   */
  naming = {};

  /** @param {Vitest} vitest */
  async onInit(vitest) {
    events.begin(vitest.config.root);
    this.root = vitest.config.root;
    const configured = await configuredReporters(vitest);
    this.naming = configured.find((one) => Array.isArray(one) && one[0] === "junit")?.[1] ?? {};
    if (events.plan.experiment) {
      internals(vitest).reporters = [this];
      await addReporters(vitest, [["default", {}]]);
      return experiment(vitest);
    }
    if (vitest.config.reporters.length === 1) await addReporters(vitest, configured);
    // Our reporter goes first. It clears the exit code for failed tests, and must not undo a code that another
    // reporter sets.
    internals(vitest).reporters.sort((a, b) => Number(b === this) - Number(a === this));
    select(vitest);
    // Otherwise a failed test keeps Vitest from checking the coverage thresholds.
    for (const options of [vitest.config.coverage, internals(vitest).coverageProvider?.resolveOptions()]) {
      if (options) options.reportOnFailure = true;
    }
  }

  /** @param {TestCase} test */
  onTestCaseReady(test) {
    events.start(idOf(test), test.fullName);
  }

  /** @param {TestCase} test */
  onTestCaseResult(test) {
    const { state, errors = [] } = test.result();
    const { retryCount = 0, duration } = test.diagnostic() ?? {};
    if (state === "pending") return;
    const common = { id: idOf(test), ...this.keyOf(test.module, titlesOf(test)) };
    // Vitest has one list with the errors of all attempts.
    const failed = retryCount + Number(state === "failed");
    const each = errors.length / failed;
    // Vitest gives only the total time of all attempts.
    const millis = retryCount === 0 ? duration : undefined;
    for (let retry = 0; retry < failed; retry += 1) {
      const own = Number.isInteger(each) ? errors.slice(retry * each, (retry + 1) * each) : errors;
      events.attempt({ ...common, status: "fail", retry, millis, failures: own.map((one) => this.failureOf(one)) });
    }
    if (state !== "failed") {
      events.attempt({ ...common, status: state === "passed" ? "pass" : "skip", retry: retryCount, millis });
    }
  }

  /**
   * @param {readonly TestModule[]} modules
   * @param {readonly TestError[]} unhandled
   * @param {string} reason
   */
  onTestRunEnd(modules, unhandled, reason) {
    for (const module of modules) this.reportErrorsIn(module);
    // Vitest has set its exit code for these, unless the project ignores them.
    const hasUnhandled = unhandled.length > 0 && !modules[0]?.project.vitest.config.dangerouslyIgnoreUnhandledErrors;
    if (hasUnhandled) for (const error of unhandled) events.error("", this.failureOf(error));
    if (reason === "interrupted") events.stop("it was told to bail out");
    const isShuffled = modules.some((module) => module.project.config.sequence.shuffle);
    if (events.plan.experiment?.kind === "asTyped" && isShuffled) events.stop("its order is random");
    // Make Vitest exit with 0 if only tests have failed. flakesight judges those, so any other exit code shows a
    // different problem.
    const hasFailedTest = modules.some((module) => !module.children.allTests("failed").next().done);
    if (hasFailedTest && !hasUnhandled) process.exitCode = undefined;
    events.end();
  }

  /**
   * Reports the errors of a file's hooks, and any error from loading the file.
   * @param {TestModule} module
   */
  reportErrorsIn(module) {
    for (const group of [module, ...module.children.allSuites()]) {
      const failures = group.errors().map((error) => this.failureOf(error));
      if (failures.length === 0) continue;
      const file = relative(this.root, module.moduleId);
      events.error(group.type === "suite" ? `${file} > ${group.fullName}` : file, failures[0]);
      if (group.type === "suite") {
        const id = events.idOf(module.moduleId, titlesOf(group), module.project.name);
        events.attempt({ id, ...this.keyOf(module, [group.name]), status: "fail", failures });
      }
    }
  }

  /**
   * The key that Vitest's JUnit reporter gives.
   * @param {TestModule} module
   * @param {string[]} titles
   */
  keyOf({ moduleId: filepath, project, children }, titles) {
    const { suiteNameTemplate, classnameTemplate, titleTemplate, ancestorSeparator = " > " } = this.naming;
    const [filename, basename, groups] = [relative(this.root, filepath), path.basename(filepath), titles.slice(0, -1)];
    const ofFile = { filepath, basename, displayName: project.name };
    const ofTest = {
      ...ofFile,
      filename: relative(project.config.root, filepath),
      classname: groups.join(ancestorSeparator),
      title: titles[groups.length],
      suitename: groups[0] ?? "",
    };
    const firstGroup = suiteNameTemplate && children.suites().next().value?.name;
    return {
      suite: fill(suiteNameTemplate, { ...ofFile, filename, title: firstGroup || basename }) ?? filename,
      classname: fill(classnameTemplate, ofTest) ?? filename,
      name: fill(titleTemplate, ofTest) ?? titles.join(ancestorSeparator),
      file: filepath,
    };
  }

  /**
   * Describes an error as Vitest's JUnit reporter does.
   * @param {TestError} error
   * @returns {{ type?: string, message?: string, text: string }}
   */
  failureOf({ name, message, diff, stack = "", stacks, cause }) {
    const parsed = stacks?.map(({ method, file, line, column }) =>
      [" ❯", method, `${relative(this.root, file)}:${line}:${column}`].filter(Boolean).join(" "),
    );
    // Vitest 3 parses a stack only when it prints it.
    const frames = parsed ?? stack.split("\n").filter((line) => /^\s+at /.test(line));
    const reason = cause?.name ? [`Caused by: ${this.failureOf(cause).text}`] : [];
    const text = [`${name}: ${message}`, ...(diff ? [`\n${diff}\n`] : []), ...frames, ...reason].join("\n");
    return { type: name, message, text };
  }
}

/**
 * @param {Template | undefined} template
 * @param {Record<string, string>} variables
 */
function fill(template, variables) {
  if (typeof template === "function") return template(variables);
  return template?.replace(/\{(\w+)\}/g, (whole, name) => variables[name] ?? whole);
}

/**
 * @param {string} folder
 * @param {string} file
 */
function relative(folder, file) {
  return path.relative(folder, file).replaceAll(path.sep, "/");
}

/**
 * @param {TestCase | import("vitest/node").TestSuite} task
 * @returns {string[]}
 */
function titlesOf({ parent, name }) {
  return parent.type === "suite" ? [...titlesOf(parent), name] : [name];
}

/** @param {TestCase} test */
function idOf(test) {
  return events.idOf(test.module.moduleId, titlesOf(test), test.project.name);
}

/**
 * Gives access to the members that Vitest's public types leave out.
 * @param {Vitest} vitest
 * @returns {{
 *   reporters: VitestReporter[],
 *   coverageProvider?: import("vitest/node").CoverageProvider,
 *   configOverride: { testNamePattern?: RegExp },
 *   runFiles(files: TestFile[], isAll: boolean): Promise<unknown>,
 * }}
 */
function internals(vitest) {
  return /** @type {any} */ (vitest);
}

/**
 * The reporters in the project's configuration file. From version 5 on Vitest no longer keeps that list, so Vite
 * reads the file again.
 * @param {Vitest} vitest
 * @returns {Promise<import("vitest/node").InlineConfig["reporters"]>}
 */
async function reportersInConfigFile({ vite, version, distPath }) {
  const { configFile, command, mode } = vite.config;
  /** @param {object | undefined} config */
  const reportersIn = (config) => /** @type {{ test?: import("vitest/node").InlineConfig }} */ (config)?.test?.reporters;
  if (Number.parseInt(version) < 5) return reportersIn(vite.config);
  if (!configFile) return undefined;
  /** @type {typeof import("vite")} */
  const { loadConfigFromFile } = await import(pathToFileURL(createRequire(distPath).resolve("vite")).href);
  return reportersIn((await loadConfigFromFile({ command, mode }, configFile))?.config);
}

/**
 * The reporters that Vitest would use without a `--reporter`. Each is a name with its options, or an object.
 * @param {Vitest} vitest
 * @returns {Promise<any[]>}
 */
async function configuredReporters(vitest) {
  // A retry must not replace the whole run's reports.
  const listed = events.plan.only && !events.plan.experiment ? [] : [(await reportersInConfigFile(vitest)) ?? []].flat();
  const defaults = process.env.GITHUB_ACTIONS === "true" ? ["default", "github-actions"] : ["default"];
  return (listed.length > 0 ? listed : defaults).map((one) => {
    if (Array.isArray(one)) return [one[0], one[1] ?? {}];
    return typeof one === "string" ? [one, {}] : one;
  });
}

/**
 * Our `--reporter` has replaced the user's reporters, so this starts them as Vitest would have.
 * @param {Vitest} vitest
 * @param {any[]} configured
 */
async function addReporters(vitest, configured) {
  /** @param {string} name @returns {Promise<any>} */
  const load = (name) => vitest.import(name);
  const builtIn = (await load("vitest/node")).ReportersMap ?? (await load("vitest/reporters")).ReportersMap;
  for (const one of configured) {
    let reporter = one;
    if (Array.isArray(one)) {
      const [name, options] = one;
      const Class = builtIn[name] ?? (await load(name === "html" ? "@vitest/ui/reporter" : name)).default;
      reporter = new Class(options);
    }
    internals(vitest).reporters.push(reporter);
    await reporter.onInit?.(vitest);
  }
}

/** @param {Vitest} vitest */
function select(vitest) {
  const tests = events.selected();
  if (!tests) return;
  // Vitest 5 puts " > " between the titles, and earlier versions a space.
  const names = tests.map((test) => test.titles.map(events.literal).join("(?: > | )"));
  vitest.setGlobalTestNamePattern(new RegExp(`^ ?(?:${names.join("|")})$`));
  for (const { name, config } of vitest.projects) {
    const files = new Set(tests.filter((test) => test.project === name).map((test) => test.file));
    const patterns = [...files].map((file) => relative(config.dir || config.root, file).replace(/[()[\]{}*?!+@|]/g, "\\$&"));
    Object.assign(config, { include: patterns, includeSource: [] });
  }
  Object.assign(vitest.config, { shard: undefined });
}

/**
 * Vitest gives each test file a new worker, so one process can make many experiments.
 * @param {Vitest} vitest
 */
function experiment(vitest) {
  if (events.plan.experiment?.kind === "asTyped") return;
  const [setup, helper] = ["vitest-setup.mjs", "order.cjs"].map((name) => fileURLToPath(new URL(name, import.meta.url)));
  for (const { config } of vitest.projects) {
    Object.assign(config, { isolate: true, bail: 0, setupFiles: [setup, ...config.setupFiles] });
  }
  const { runFiles, configOverride } = internals(vitest);
  const { testNamePattern } = configOverride;
  internals(vitest).runFiles = (all) =>
    events.forEachPlan(() => {
      configOverride.testNamePattern = events.plan.experiment?.kind === "list" ? /(?!)/ : testNamePattern;
      vitest.provide(/** @type {never} */ ("flakesight"), /** @type {never} */ ({ order: events.titlesInOrder(), helper }));
      const files = events.wantedFiles(all, ({ moduleId, project }) => ({ file: moduleId, project: project.name }));
      return runFiles.call(vitest, files, false);
    }, vitest.config.root);
}

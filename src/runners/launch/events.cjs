// @ts-check
// What flakesight's reporters for Node.js share: the plan that they are given, and the file of events
// that they write. events.rs describes the events.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {object} Plan
 * @property {string} events
 * @property {string[] | null} only
 * @property {number | null} seed
 * @property {Experiment | null} experiment
 * @property {string | null} waiting
 * @property {[string, string | null][]} variables
 */

/**
 * `ExperimentMode` in experimenter.rs describes these.
 * @typedef {{ kind: "list", files: string[] } | { kind: "inOrder", groups: string[], allGroups: string[] } | { kind: "asTyped" }} Experiment
 */

/** @typedef {{ type?: string, message?: string, text?: string }} Failure */

/**
 * @typedef {object} Attempt
 * @property {string} id
 * @property {string} suite
 * @property {string} classname
 * @property {string} name
 * @property {"pass" | "fail" | "error" | "skip"} status
 * @property {string} [file]
 * @property {number} [line]
 * @property {string} [variant]
 * @property {number} [worker]
 * @property {number} [retry]
 * @property {number} [millis]
 * @property {Failure[]} [failures]
 */

/** A failure's text is cut to this many characters at each end, which is more than flakesight stores. */
const KEPT = 32 * 1024;

/**
 * If a project has no more test files than this, the tests of all files are listed. In a larger one that would be
 * slow, since each file must be loaded.
 */
const FEW_FILES = 10;

const plan = readPlan();
const file = fs.openSync(plan.events, "a");

// Keep the originals, because tests that run in this process may mock these functions.
const { writeSync } = fs;
const { stringify } = JSON;

/** @returns {Plan} */
function readPlan() {
  return JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));
}

/**
 * Does `work` for the plan, and again for each further one that flakesight sends.
 * @template T
 * @param {() => Promise<T>} work
 * @param {string} [folder] As for `begin`.
 */
async function forEachPlan(work, folder) {
  let result = await work();
  if (plan.waiting === null) return result;
  const requests = process.stdin[Symbol.asyncIterator]();
  for (;;) {
    fs.writeFileSync(plan.waiting, "");
    if ((await requests.next()).done) return result;
    Object.assign(plan, readPlan());
    begin(folder);
    result = await work();
  }
}

/**
 * The files that the plan needs, out of `all`.
 * @template T
 * @param {T[]} all
 * @param {(one: T) => { file: string, project: string }} describe
 */
function wantedFiles(all, describe) {
  const [{ experiment }, tests] = [plan, selected()];
  if (experiment?.kind === "list" && all.length > FEW_FILES) {
    const pathOf = (/** @type {T} */ one) => describe(one).file.replaceAll(path.sep, "/");
    return all.filter((one) => experiment.files.some((file) => pathOf(one).endsWith(`/${file}`)));
  }
  const wanted = new Set(tests?.map(({ project, file }) => `${project} ${file}`));
  return all.filter((one) => !tests || wanted.has(`${describe(one).project} ${describe(one).file}`));
}

/** The titles of each test to run, as JSON. */
function titlesInOrder() {
  return selected()?.map((test) => stringify(test.titles)) ?? [];
}

/** @param {object} event */
function write(event) {
  writeSync(file, `${stringify(event)}\n`);
}

/**
 * @param {Failure} failure
 * @returns {Failure}
 */
function capped({ type, message, text }) {
  /** @param {unknown} value */
  const cap = (value) => {
    const whole = String(value ?? "");
    return whole.length > 2 * KEPT ? `${whole.slice(0, KEPT)}\n${whole.slice(-KEPT)}` : whole;
  };
  return { type: cap(type), message: cap(message), text: cap(text) };
}

/** Restores the environment variables that flakesight changed, so that the tests see the user's values. */
function restoreVariables() {
  for (const [name, value] of plan.variables) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
}

/** @param {string} [folder] The one that the keys start from. */
function begin(folder = process.cwd()) {
  write({ event: "begin", name: folder });
}

/**
 * @param {string} id
 * @param {string} name
 */
function start(id, name) {
  write({ event: "start", id, name });
}

/** @param {string} id */
function leave(id) {
  write({ event: "leave", id });
}

/** @param {Attempt} one */
function attempt(one) {
  write({ event: "attempt", ...one, failures: one.failures?.map(capped) });
}

/** @param {string} testFile */
function retract(testFile) {
  write({ event: "retract", file: testFile });
}

/**
 * Reports a failure that belongs to no test.
 * @param {string} place
 * @param {Failure} failure
 */
function error(place, failure) {
  write({ event: "error", name: place, failures: [capped(failure)] });
}

/** @param {string} why */
function stop(why) {
  write({ event: "stop", name: why });
}

function end() {
  write({ event: "end" });
}

/**
 * A test's id: its file, its titles from the outermost group inward, and its project if it has one.
 * @param {string} testFile
 * @param {readonly string[]} titles
 * @param {string} [project]
 */
function idOf(testFile, titles, project = "") {
  return stringify([testFile, titles, project]);
}

/**
 * The tests to run, or null for all.
 * @returns {{ file: string, titles: string[], project: string }[] | null}
 */
function selected() {
  const parts = plan.only?.map((id) => JSON.parse(id));
  return parts?.map(([file, titles, project]) => ({ file, titles, project })) ?? null;
}

/**
 * A pattern that matches `text` and nothing else.
 * @param {string} text
 */
function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/**
 * Sorts `items` into the order that the plan's seed gives. Leaving some out does not reorder the others.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} nameOf
 */
function shuffle(items, nameOf) {
  /** @param {T} item */
  const rank = (item) => crypto.createHash("sha256").update(`${plan.seed} ${nameOf(item)}`).digest();
  const ranks = new Map(items.map((item) => [item, rank(item).readUIntBE(0, 6)]));
  items.sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

module.exports = {
  ...{ plan, forEachPlan, wantedFiles, selected, titlesInOrder, restoreVariables, idOf, literal, shuffle },
  ...{ begin, start, leave, attempt, retract, error, stop, end },
};

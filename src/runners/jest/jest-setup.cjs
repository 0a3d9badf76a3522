// @ts-check
// In an experiment, Jest loads this before a test file. It runs only the wanted tests, in their order.
"use strict";

const { beforeAll, beforeEach, expect } = require("@jest/globals");
const { comesTwice, sortByPlace } = require("./order.cjs");

/** @typedef {import("@jest/types").Circus.DescribeBlock} Group */
/** @typedef {import("@jest/types").Circus.TestEntry} Test */

const sandbox = /** @type {any} */ (globalThis);

/**
 * The titles of each wanted test, as JSON.
 * @type {string[]}
 */
const order = sandbox.flakesightOrder;
delete sandbox.flakesightOrder;

// Jest has no documented way to reach its tree of tests.
const symbol = Object.getOwnPropertySymbols(sandbox).find((one) => one.description === "JEST_STATE_SYMBOL");
/** @type {import("@jest/types").Circus.State} */
const state = sandbox[symbol ?? ""];
state.randomize = false;

/** @type {Set<unknown>} */
const secondRuns = new Set();

/**
 * @param {Test | Group} one
 * @returns {string[]}
 */
function titlesOf({ name, parent }) {
  return parent ? [...titlesOf(parent), name] : [];
}

/** @param {Group} group */
function select(group) {
  for (const child of [...group.children]) {
    if (child.type === "describeBlock") {
      select(child);
      continue;
    }
    const id = JSON.stringify(titlesOf(child));
    // Unwanted tests are skipped and not removed, so that they keep their snapshots. A test that is expected to
    // fail is skipped too, since its pass would prove nothing.
    if (!order.includes(id) || child.failing) child.mode = "skip";
    if (comesTwice(order, id)) {
      const again = { ...child, errors: [], retryReasons: [] };
      secondRuns.add(again);
      group.children.push(again);
    }
  }
}

beforeAll(() => {
  select(state.rootDescribeBlock);
  sortByPlace(
    state.rootDescribeBlock.children,
    (one) => (one.type === "test" ? [] : [one.children]),
    (test) => order.lastIndexOf(JSON.stringify(titlesOf(test))),
  );
});

// Reset the snapshot state before a test's second run. Otherwise that run would look for a second snapshot. Jest
// does the same before a retry.
beforeEach(() => {
  if (!secondRuns.has(state.currentlyRunningTest)) return;
  /** @type {any} */ (expect.getState()).snapshotState.clear();
});

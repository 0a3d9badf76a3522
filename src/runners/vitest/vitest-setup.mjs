// @ts-check
// In an experiment, Vitest loads this before a test file. It runs only the wanted tests, in their order.

import { beforeAll, inject } from "vitest";

/** @typedef {import("vitest").RunnerTask} Task */

/**
 * `order` has the titles of each wanted test, as JSON.
 * @type {{ order: string[], helper: string }}
 */
const { order, helper } = inject(/** @type {never} */ ("flakesight"));

/** @type {typeof import("./order.cjs")} */
const { comesTwice, sortByPlace } = (await import("node:module")).createRequire(helper)(helper);

/**
 * @param {Task} task
 * @returns {string[]}
 */
function titlesOf({ suite, name }) {
  return suite ? [...titlesOf(suite), name] : [name];
}

/**
 * @param {Task} task
 * @returns {boolean} Whether any test in it is wanted.
 */
function select(task) {
  const id = JSON.stringify(titlesOf(task));
  // A test that is expected to fail is skipped, since its pass would prove nothing.
  const isWanted = task.type === "suite" ? task.tasks.filter(select).length > 0 : order.includes(id) && !task.fails;
  if (!isWanted) task.mode = "skip";
  if (task.type === "test" && comesTwice(order, id)) task.repeats = 1;
  Object.assign(task, { shuffle: false });
  return isWanted;
}

// The file is the hook's first argument in Vitest 3, and its second later. Vitest reads a hook's
// parameters to find its fixtures, so this one must name none.
beforeAll(function () {
  /** @type {import("vitest").RunnerTestFile} */
  const file = [...arguments].find((one) => one?.tasks);
  file.shuffle = false;
  file.tasks.forEach(select);
  sortByPlace(
    file.tasks,
    (task) => (task.type === "suite" ? [task.tasks] : []),
    (test) => order.lastIndexOf(JSON.stringify(titlesOf(test))),
  );
});

// @ts-check
// Puts the tests of Jest, Vitest or Mocha in the order that an experiment asks for. It has no other
// imports, since it is loaded beside the tests, where those may be mocked.
"use strict";

/**
 * Sorts `items` and all that is below them. A group stays together, and takes the place of the last test in it.
 * Tests that are not wanted come first.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => T[][]} childrenOf The lists in a group. A test has none.
 * @param {(test: T) => number} placeOf It is -1 for a test that is not wanted.
 * @returns {number} The last place that any of them has.
 */
function sortByPlace(items, childrenOf, placeOf) {
  /** @param {T} item */
  const lastPlaceIn = (item) => {
    const lists = childrenOf(item);
    return lists.length === 0 ? placeOf(item) : Math.max(...lists.map((list) => sortByPlace(list, childrenOf, placeOf)));
  };
  const places = new Map(items.map((item) => [item, lastPlaceIn(item)]));
  items.sort((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
  return [...places.values()].reduce((a, b) => Math.max(a, b), -1);
}

/**
 * @param {string[]} order
 * @param {string} id
 */
function comesTwice(order, id) {
  return order.indexOf(id) !== order.lastIndexOf(id);
}

module.exports = { sortByPlace, comesTwice };

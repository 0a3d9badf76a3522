#!/usr/bin/env node
// Starts the program, which npm has installed in a package of its own for this platform.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findProgram() {
  const name = `flakesight-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/flakesight${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${name} is not installed. Either optional dependencies were left out, or flakesight has no build for this platform`,
    );
  }
}

const program = findProgram();
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
// flakesight stops the tests and keeps their results, so this process must wait for it. A terminal
// sends Ctrl-C to both by itself.
process.on("SIGINT", () => isatty(0) || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
child.on("error", (error) => fail(`${program} cannot be started: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

// A headless Chromium that can reach only this machine's loopback.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { chromium } from 'playwright-core';

/** Only a failing test ever waits this long. */
export const DEADLINE = 90_000;

export function onPath(...names) {
  const path = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on the PATH; .ci/run installs it`);
  return path;
}

export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath('chromium', 'chromium-browser', 'google-chrome'),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

/** Repeats `check` until it no longer throws, and gives its result. */
export async function eventually(check) {
  const end = Date.now() + DEADLINE;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
      await setTimeout(50);
    }
  }
}

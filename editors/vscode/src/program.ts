// Finds the flakesight program. It is always an absolute path, so that no file of a workspace is run in its place.
import { accessSync, chmodSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';

const NAME = process.platform === 'win32' ? 'flakesight.exe' : 'flakesight';

/** Either its path, or why there is none and what to do. */
export type Program = { path: string } | { problem: string };

export function findProgram(setting: string, extensionFolder: string): Program {
  const given = setting.trim().replace(/^~(?=[/\\])/, () => homedir());
  if (given === '') {
    // An editor that was started from a desktop often lacks Cargo's folder on its PATH.
    const path = bundled(extensionFolder) ?? onPath(NAME) ?? [join(homedir(), '.cargo', 'bin', NAME)].find(canRun);
    const advice = 'In a copy of its source, run "cargo install --locked --path .", or set flakesight.path.';
    return path === undefined ? { problem: `The flakesight server was not found on the PATH. ${advice}` } : { path };
  }
  if (!isAbsolute(given) && basename(given) !== given) {
    return { problem: `flakesight.path is "${given}", which a workspace could supply. Give an absolute path.` };
  }
  const path = isAbsolute(given) ? [given].find(canRun) : onPath(given);
  return path === undefined ? { problem: `flakesight.path is "${given}", but there is no such program. Correct or remove that setting.` } : { path };
}

function bundled(extensionFolder: string): string | undefined {
  const path = join(extensionFolder, 'server', NAME);
  try {
    // A package that was made on Windows has lost the permission.
    if (!canRun(path)) chmodSync(path, 0o755);
    return path;
  } catch {
    return undefined;
  }
}

function onPath(name: string): string | undefined {
  const folders = (process.env['PATH'] ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const names = process.platform === 'win32' ? [name, `${name}.exe`] : [name];
  return folders.flatMap((folder) => names.map((one) => join(folder, one))).find(canRun);
}

function canRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

// Makes one npm package, as a .tgz file in FOLDER.
//
//   node pack.mjs FOLDER                       the package `flakesight`, which users install
//   node pack.mjs FOLDER linux-x64 PROGRAM     the one that holds the program for a platform

import { execSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const repository = join(import.meta.dirname, "../..");

/** @param {string} name A field of the crate. @returns {string | undefined} */
function ofCrate(name) {
  return readFileSync(join(repository, "Cargo.toml"), "utf8").match(new RegExp(`^${name} = "(.*)"`, "m"))?.[1];
}

/** @param {string} folder @param {object} fields @param {string[]} files The first is the one that is started. */
function pack(folder, fields, files) {
  const scratch = mkdtempSync(join(tmpdir(), "flakesight-"));
  try {
    const common = { version: ofCrate("version"), description: ofCrate("description"), license: ofCrate("license") };
    writeFileSync(join(scratch, "package.json"), JSON.stringify({ ...common, ...fields }, null, 2));
    for (const file of [...files, join(repository, "LICENSE")]) {
      copyFileSync(file, join(scratch, basename(file)));
    }
    chmodSync(join(scratch, basename(files[0])), 0o755);
    // On Windows, only a shell finds npm.
    execSync("npm pack --silent", { cwd: scratch, stdio: "inherit" });
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(scratch).filter((one) => one.endsWith(".tgz"))) {
      copyFileSync(join(scratch, name), join(folder, name));
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const [folder, platform, program] = process.argv.slice(2);
if (folder && !platform) {
  const optionalDependencies = Object.fromEntries(PLATFORMS.map((one) => [`flakesight-${one}`, ofCrate("version")]));
  const fields = { name: "flakesight", bin: { flakesight: "flakesight.cjs" }, engines: { node: ">=18" }, optionalDependencies };
  pack(folder, fields, [join(import.meta.dirname, "flakesight.cjs"), join(repository, "README.md")]);
} else if (PLATFORMS.includes(platform) && program) {
  const [os, cpu] = platform.split("-");
  const libc = os === "linux" ? ["glibc"] : undefined;
  // Yarn would otherwise keep the program inside an archive.
  pack(folder, { name: `flakesight-${platform}`, os: [os], cpu: [cpu], libc, preferUnplugged: true }, [program]);
} else {
  console.error(`usage: node pack.mjs FOLDER [PLATFORM PROGRAM], where PLATFORM is one of ${PLATFORMS.join(", ")}`);
  process.exit(2);
}

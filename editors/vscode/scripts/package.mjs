// Makes flakesight.vsix: npm run package [-- --server FILE [--target PLATFORM]] [--out FILE]
import { chmodSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { createVSIX } from '@vscode/vsce';
import { buildSync } from 'esbuild';

const home = resolve(import.meta.dirname, '..');
const dist = join(home, 'dist');
const text = /** @type {const} */ ({ type: 'string' });
const { values } = parseArgs({ options: { server: text, target: text, out: text } });

/** npm runs a script in the package's folder, but a path is meant from where it was typed.
 * @param {string} path @returns {string} */
const typed = (path) => resolve(process.env['INIT_CWD'] ?? '', path);

// On Windows a program is named with or without its ending.
const endings = process.platform === 'win32' ? ['', '.exe'] : [''];
const server = values.server === undefined ? undefined : endings.map((ending) => typed(`${values.server}${ending}`)).find(existsSync);
if (values.server !== undefined && server === undefined) {
  console.error(`error: ${values.server}: there is no such file; build it with \`cargo build --release\``);
  process.exit(2);
}

rmSync(dist, { recursive: true, force: true });
buildSync({
  entryPoints: [join(home, 'src/extension.ts')],
  outdir: dist,
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  external: ['vscode'],
});
cpSync(join(home, 'README.md'), join(dist, 'README.md'));
cpSync(join(home, '../../LICENSE'), join(dist, 'LICENSE.txt'));
cpSync(join(home, 'media'), join(dist, 'media'), { recursive: true, filter: (path) => !path.endsWith('.svg') });

// The server checks the register. VS Code gets the schema's descriptions without its rules, or it would mark each mistake again.
const schema = JSON.parse(readFileSync(join(home, '../../docs/schemas/quarantine.schema.json'), 'utf8'));
/** @typedef {{ description?: string, $ref?: string, items?: Schema, properties?: Record<string, Schema> }} Schema */
/** @param {Schema} part @returns {Schema} */
function described(part) {
  const { description, items, properties } = part.$ref ? schema.definitions[part.$ref.replace('#/definitions/', '')] : part;
  const fields = properties && Object.entries(properties).map(([name, field]) => [name, described(field)]);
  return { description, items: items && described(items), properties: fields && Object.fromEntries(fields) };
}
const properties = { ...schema.definitions.live.properties, ...schema.properties };
writeFileSync(join(dist, 'quarantine.schema.json'), JSON.stringify(described({ properties })));

const manifest = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
manifest.files = ['extension.js', 'README.md', 'LICENSE.txt', 'quarantine.schema.json', 'media'];
for (const field of ['scripts', 'dependencies', 'devDependencies']) delete manifest[field];

// With a program inside, it is for one platform only.
let target = values.target;
if (server !== undefined) {
  target ??= `${process.platform}-${process.arch}`;
  const inside = target.startsWith('win32') ? 'server/flakesight.exe' : 'server/flakesight';
  cpSync(server, join(dist, inside), { dereference: true });
  chmodSync(join(dist, inside), 0o755);
  manifest.files.push(inside);
}
writeFileSync(join(dist, 'package.json'), JSON.stringify(manifest, null, 2));

const packagePath = values.out === undefined ? join(home, 'flakesight.vsix') : typed(values.out);
await createVSIX({ cwd: dist, packagePath, target, dependencies: false, allowMissingRepository: true });

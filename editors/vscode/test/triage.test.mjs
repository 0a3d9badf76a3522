// The page of `tests --format html`, in a browser.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { launch } from './support/browser.mjs';
import { assertInert, failure, HOSTILE, inDays, Project, report } from './support/project.mjs';
import { shop } from './support/shop.mjs';

let browser, sample;
before(async () => { [browser, sample] = [await launch(), shop()]; });
after(() => browser?.close());

/** Opens the file as a user would. It must ask for nothing else, and break no rule of its own policy. */
async function open(context, project, options = {}) {
  project.write('triage.html', project.run('tests', '--format', 'html'));
  const [page, seen] = [await browser.newPage(options), []];
  for (const event of ['console', 'pageerror', 'dialog']) page.on(event, (what) => seen.push(what.text?.() ?? String(what)));
  page.on('request', (request) => request.isNavigationRequest() || seen.push(request.url()));
  await page.goto(pathToFileURL(join(project.root, 'triage.html')).href);
  context.after(() => assert.deepEqual(seen, []));
  return page;
}

const names = (page) => page.locator('.test:visible .name').evaluateAll((all) => all.map((name) => name.firstChild.textContent.trim()));
const TROUBLED = ['test_reserves_stock[eu]', 'test_sends_the_receipt', 'test_rounds_half_up', 'test_charges_the_card', 'test_refunds_in_full'];

test('without scripts it has the ranking, the grid, shared failures, owners and ending entries', async (context) => {
  const page = await open(context, sample, { javaScriptEnabled: false });
  assert.deepEqual(await names(page), TROUBLED);
  assert.equal(await page.locator('#t4 .grid').textContent(), `${'·'.repeat(18)}↻${'·'.repeat(9)}↻${'·'.repeat(11)}`);
  assert.match(await page.locator('#shared').innerText(), /2 tests TimeoutError/);
  assert.match(await page.locator('#owners').innerText(), /@shop\/payments 2 flaky, 1 suspect/);
  assert.match(await page.locator('#ending').innerText(), /test_sends_the_receipt\s+\d days left/);
});

test('a run is in the same column in every row, and pointing at it names it', async (context) => {
  const page = await open(context, sample, { viewport: { width: 1400, height: 900 } });
  // Run 36 is the first failure of one test and the third of the other.
  const [first, third] = [page.locator('#t2 .grid b').first(), page.locator('#t3 .grid b').nth(2)];
  assert.ok(Math.abs((await first.boundingBox()).x - (await third.boundingBox()).x) < 1);
  await third.hover();
  assert.match(await page.locator('#t3 .grid').getAttribute('title'), /UTC · 9e6a55b$/);
});

test('it filters by text and verdict, and a shared failure leads to its tests', async (context) => {
  const page = await open(context, sample);
  await page.locator('#filter').fill('TIMEOUT payments');
  assert.deepEqual(await names(page), ['test_charges_the_card', 'test_refunds_in_full']);
  await page.locator('#filter').fill('tests.test_cart::test_empties');
  assert.deepEqual(await names(page), ['test_empties']);
  await page.locator('#filter').fill('search.py');
  assert.deepEqual(await names(page), ['test_finds_by_title', 'test_ranks_by_sales']);
  await page.getByRole('button', { name: 'broken' }).click();
  assert.ok(await page.getByText('No test fits the filter').isVisible());
  await page.locator('#shared summary').click();
  await page.locator('#shared a').first().click();
  assert.ok(await page.getByText('on the same commit 9e6a55b').isVisible());
  assert.deepEqual(await names(page), TROUBLED);
});

test('the trend comes first, fits a phone, and leads to the tests that became flaky', async (context) => {
  const page = await open(context, sample, { viewport: { width: 375, height: 800 } });
  const [trend, firstTest] = [await page.locator('#trend').boundingBox(), await page.locator('#t0').boundingBox()];
  assert.ok(trend.y < firstTest.y);
  const weeks = await page.locator('#trend li').evaluateAll((all) => all.map((week) => week.getBoundingClientRect().right));
  assert.ok(weeks.length > 0 && weeks.every((right) => right <= 375), `the weeks end at ${weeks}`);
  const week = page.locator('details.item', { hasText: 'became flaky' }).first();
  await week.locator('summary').click();
  const target = await week.locator('a').first().getAttribute('href');
  await week.locator('a').first().click();
  assert.ok(await page.locator(`${target} .details`).isVisible());
});

for (const width of [375, 600, 900]) {
  test(`at ${width} pixels the newest runs are in view, and no name is cut`, async (context) => {
    const page = await open(context, sample, { viewport: { width, height: 800 } });
    const broken = page.locator('.test', { hasText: 'test_rounds_half_up' });
    const [strip, newest] = [await broken.locator('.strip').boundingBox(), await broken.locator('.grid b').last().boundingBox()];
    assert.ok(strip.x <= newest.x && newest.x + newest.width <= Math.min(width, strip.x + strip.width + 1), JSON.stringify([strip, newest]));
    const cut = await page.locator('.test:visible .name').evaluateAll((all) => all.filter((name) => name.scrollWidth > name.clientWidth).length);
    assert.equal(cut, 0);
  });
}

for (const colorScheme of ['light', 'dark']) {
  test(`all text has enough contrast in ${colorScheme}`, async (context) => {
    const page = await open(context, sample, { colorScheme });
    const [paper, contrast] = await page.evaluate(() => {
      const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
      const luminance = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      const behind = (one) => {
        const colour = getComputedStyle(one).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? behind(one.parentElement) : luminance(colour);
      };
      const ratios = [...document.body.querySelectorAll('*')].map((one) => luminance(getComputedStyle(one).color) / behind(one));
      return [behind(document.body), Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
    });
    assert.equal(paper > 0.5, colorScheme === 'light');
    assert.ok(contrast >= 4.5, `the least contrast is ${contrast}`);
  });
}

test('names, owners and failure text are plain text', async (context) => {
  const project = new Project();
  project.write('junit.xml', report(0, [HOSTILE, 'other'].map((name) => ['m', name, failure(HOSTILE)])));
  const entry = { suite: 'pytest', testId: `m::${HOSTILE}`, owner: HOSTILE, reason: HOSTILE, evidenceId: '1' };
  project.write('quarantine.json', { schemaVersion: '2', quarantines: [{ ...entry, expiresOn: inDays(1), recovery: { requiredPasses: 5 } }] });
  const page = await open(context, project);
  for (const summary of await page.locator('summary').all()) await summary.click();
  for (const part of ['#ending', '#owners', '#t0 .name', '#t1 .details']) await assertInert(page.locator(part), []);
  await assertInert(page.locator('#shared'), [`m::${HOSTILE}`, 'm::other']);
});

test('of 10,000 failing tests only those in view are laid out, and the last can be found', async (context) => {
  const project = new Project();
  project.write('junit.xml', report(0, Array.from({ length: 10_000 }, (_, at) => ['m', `test_${at}`, failure('boom')])));
  const page = await open(context, project);
  const laidOut = await page.locator('.test').evaluateAll((all) => all.filter((one) => one.checkVisibility({ contentVisibilityAuto: true })).length);
  assert.ok(laidOut <= 200, `${laidOut} rows are laid out`);
  await page.locator('#filter').fill('test_9999');
  assert.deepEqual(await names(page), ['test_9999']);
});

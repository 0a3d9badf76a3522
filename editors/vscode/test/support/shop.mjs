// An invented project with forty runs from CI, for pictures and for the triage page's tests.
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { failure, inDays, Project, report } from './project.mjs';

const CHECKOUT = `import pytest

from shop import cart, gateway, mail, stock


def test_charges_the_card():
    receipt = gateway.charge(cart.of("book", "pen"))
    assert receipt.status == "paid"


def test_refunds_in_full():
    receipt = gateway.charge(cart.of("book"))
    assert gateway.refund(receipt).amount == receipt.amount


def test_sends_the_receipt():
    mail.send_receipt(cart.of("pen"))
    assert mail.outbox[-1].subject == "Your order"


@pytest.mark.parametrize("region", ["us", "eu"])
def test_reserves_stock(region):
    assert stock.reserve("book", region).status == 200
`;

const CART = ['test_adds_an_item', 'test_applies_a_coupon', 'test_rounds_half_up', 'test_empties', 'test_sums_the_total'];
const SEARCH = ['test_finds_by_title', 'test_ranks_by_sales'];
const source = (names) => names.map((name) => `def ${name}():\n    assert shop.${name.slice(5)}()\n`).join('\n\n');

const raised = (kind, message, file, code) => failure(`${kind}: ${message}`, `>       ${code}\nE       ${kind}: ${message}\n\n${file}:31: ${kind}`);
const timeout = (run) => raised('TimeoutError', `no reply from localhost:${40_100 + run} after 5.0s`, 'shop/gateway.py', 'reply = connection.receive()');

export function shop() {
  const project = new Project();
  project.write('tests/test_checkout.py', CHECKOUT);
  project.write('tests/test_cart.py', source(CART));
  project.write('tests/test_search.py', source(SEARCH));
  project.write('CODEOWNERS', '/tests/test_checkout.py @shop/payments\n/tests/test_cart.py @shop/basket\n');
  for (let run = 0; run < 40; run += 1) {
    const among = (runs, result) => (runs.includes(run) ? result : '');
    const results = {
      test_charges_the_card: among([6, 18, 36], timeout(run)),
      test_refunds_in_full: among([18, 28], timeout(run).replaceAll('failure', 'flakyFailure')),
      test_sends_the_receipt: among([2, 10, 14, 24, 32], raised('IndexError', 'list index out of range', 'tests/test_checkout.py', 'assert mail.outbox[-1].subject == "Your order"')),
      'test_reserves_stock[us]': '',
      'test_reserves_stock[eu]': among([8, 9, 20, 21, 30, 31], raised('AssertionError', 'assert 404 == 200', 'tests/test_checkout.py', 'assert stock.reserve("book", region).status == 200')),
    };
    const rounding = among([36, 37, 38, 39], raised('AssertionError', 'assert 2.67 == 2.68', 'tests/test_cart.py', 'assert shop.rounds_half_up()'));
    project.write('junit.xml', report(Date.now() - (40 - run) * 3 * 3_600_000, [
      ...Object.entries(results).map(([name, result]) => ['tests.test_checkout', name, result]),
      ...CART.map((name) => ['tests.test_cart', name, name === 'test_rounds_half_up' ? rounding : '']),
      ...SEARCH.map((name, index) => ['tests.test_search', name, index === 1 && run < 12 ? '<skipped/>' : '']),
    ]));
    const commit = createHash('sha1').update(String(run >> 1)).digest('hex');
    project.run('record', 'junit.xml', '--commit', commit, '--branch', 'main', '--run-id', String(800 + run));
  }
  rmSync(join(project.root, 'junit.xml'));
  const entry = { suite: 'pytest', testId: 'tests.test_checkout::test_sends_the_receipt', owner: '@shop/mail', evidenceId: '832' };
  const terms = { reason: 'The mail stub starts late.', expiresOn: inDays(5), recovery: { requiredPasses: 25 } };
  project.write('quarantine.json', { schemaVersion: '2', quarantines: [{ ...entry, ...terms }] });
  return project;
}

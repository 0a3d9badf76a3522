'use strict';

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T[]}
 */
function all(selector, type, within = document) {
  return [...within.querySelectorAll(selector)].flatMap((found) => found instanceof type ? [found] : []);
}

const [filter] = all('#filter', HTMLInputElement);
const buttons = all('.controls button', HTMLButtonElement);
/** @type {WeakMap<Element, string>} */
const texts = new WeakMap();

/** @param {HTMLElement} test @returns {string} */
function textOf(test) {
  // The texts of its cells must not run together.
  const text = texts.get(test) ?? all('.name, .owner, .details p', HTMLElement, test)
    .flatMap((part) => [part.textContent, part.dataset['id']]).join('\n').toLowerCase();
  texts.set(test, text);
  return text;
}

/** @returns {string[]} */
function pressedVerdicts() {
  return buttons.filter((button) => button.ariaPressed === 'true').map((button) => button.value);
}

function applyFilter() {
  const words = (filter?.value ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = pressedVerdicts();
  for (const group of all('.group', HTMLElement)) {
    let shown = 0;
    for (const test of all('.test', HTMLElement, group)) {
      const fits = (verdicts.length === 0 || verdicts.includes(test.dataset['verdict'] ?? ''))
        && words.every((word) => textOf(test).includes(word));
      test.toggleAttribute('hidden', !fits);
      shown += Number(fits);
    }
    group.hidden = shown === 0;
    group.style.setProperty('--rows', String(shown));
  }
  const isFiltered = words.length + verdicts.length > 0;
  for (const calm of all('#calm', HTMLDetailsElement)) {
    calm.open = isFiltered || !document.querySelector('main > .group');
    calm.querySelector('summary')?.toggleAttribute('hidden', isFiltered);
  }
  document.querySelector('#none')?.toggleAttribute('hidden', !!document.querySelector('.group:not([hidden])'));
}

filter?.removeAttribute('hidden');
filter?.addEventListener('input', applyFilter);
for (const button of buttons) {
  button.disabled = false;
  button.addEventListener('click', () => {
    button.ariaPressed = String(button.ariaPressed !== 'true');
    applyFilter();
  });
}

// A link to a test opens its row, which the filter may have hidden.
for (const link of all('aside a', HTMLAnchorElement)) {
  link.addEventListener('click', () => {
    const [test] = all(link.hash, HTMLDetailsElement);
    if (test?.hidden && filter) {
      filter.value = '';
      for (const button of buttons) button.ariaPressed = 'false';
      applyFilter();
    }
    test?.setAttribute('open', '');
    test?.closest('#calm')?.setAttribute('open', '');
  });
}

const runs = all('#runs', HTMLTemplateElement).flatMap((list) => [...list.content.children]);
document.addEventListener('pointermove', ({ target, clientX }) => {
  const grid = target instanceof Element ? target.closest('.row .grid') : null;
  if (!grid) return;
  const style = getComputedStyle(grid);
  const offset = clientX - grid.getBoundingClientRect().left - parseFloat(style.paddingLeft);
  const column = Math.floor((offset + parseFloat(style.letterSpacing) / 2) / parseFloat(style.getPropertyValue('--cell')));
  grid.setAttribute('title', runs[column]?.textContent ?? '');
});

// VS Code loads the page anew after each run. The filter, the open rows and the place on the page outlast that.
/** @typedef {{ filter: string, verdicts: string[], open: string[], top: number }} View */
/** @type {{ getState(): View | undefined, setState(view: View): void } | undefined} */
const editor = Reflect.get(globalThis, 'acquireVsCodeApi')?.();
/** @param {Element} test @returns {string} */
const idOf = (test) => test.querySelector('.name')?.getAttribute('data-id') ?? '';
const earlier = editor?.getState();
if (earlier && filter) {
  filter.value = earlier.filter;
  for (const button of buttons) button.ariaPressed = String(earlier.verdicts.includes(button.value));
  applyFilter();
  for (const test of all('.test', HTMLDetailsElement)) test.open = earlier.open.includes(idOf(test));
  scrollTo(0, earlier.top);
}
for (const event of editor ? ['input', 'click', 'toggle', 'scrollend'] : []) {
  document.addEventListener(event, () => editor?.setState({
    filter: filter?.value ?? '',
    verdicts: pressedVerdicts(),
    open: all('.test[open]', HTMLElement).map(idOf),
    top: scrollY,
  }), { capture: event === 'toggle' });
}

-- Drives the real server from a real Neovim, through the plugin and beside Python's own server (pylsp):
--   nvim --clean --headless -n -l tests/neovim/live.lua target/debug/flakesight

local server = vim.fs.abspath(assert(arg[1], 'give the path of the flakesight binary'))
local plugin = vim.fs.normalize(vim.fs.abspath(vim.fs.dirname(arg[0])) .. '/../../editors/nvim')
local root = vim.fn.tempname() .. '/my [shop]'
local passed = 0
local told = ''
local exit_code

function vim.notify(message)
  told = told .. message .. '\n'
end

local function wait(what, is_so)
  assert(vim.wait(60000, is_so, 10), ('%s: it did not happen. Messages:\n%s'):format(what, told))
end

local function write(path, lines)
  vim.fn.mkdir(vim.fs.dirname(root .. '/' .. path), 'p')
  vim.fn.writefile(lines, root .. '/' .. path)
end

local function open(path)
  vim.cmd.edit(vim.fn.fnameescape(root .. '/' .. path))
  local buffer = vim.api.nvim_get_current_buf()
  local function is_attached()
    return #vim.lsp.get_clients({ bufnr = buffer, name = 'flakesight' }) > 0
  end
  wait('attaching to ' .. path, is_attached)
  return buffer
end

-- Each diagnostic as its line, its code and the text under it.
local function marks(buffer)
  local ours = vim.tbl_filter(function(one)
    return one.source == 'flakesight'
  end, vim.diagnostic.get(buffer))
  local shown = vim.tbl_map(function(one)
    local found, text = pcall(vim.api.nvim_buf_get_text, buffer, one.lnum, one.col, one.end_lnum, one.end_col, {})
    return ('%d %s %s'):format(one.lnum + 1, one.code, found and text[1] or '?')
  end, ours)
  return table.concat(shown, '; ')
end

local function pass(what)
  passed = passed + 1
  io.write('ok: ', what, '\n')
end

local function expect_marks(what, buffer, expected)
  local function is_as_expected()
    return marks(buffer) == expected
  end
  assert(vim.wait(60000, is_as_expected, 10), ('%s: wanted "%s", have "%s"'):format(what, expected, marks(buffer)))
  pass(what)
end

local function expect_hover(what, cursor, words)
  vim.api.nvim_win_set_cursor(0, cursor)
  local buffer = vim.api.nvim_get_current_buf()
  vim.lsp.buf.hover()
  local shown = ''
  local function is_shown()
    local window = vim.b[buffer].lsp_floating_preview
    if window and vim.api.nvim_win_is_valid(window) then
      shown = table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false), '\n')
    end
    return shown:find(words, 1, true) ~= nil
  end
  assert(vim.wait(60000, is_shown, 10), ('%s: wanted "%s" in "%s"'):format(what, words, shown))
  vim.api.nvim_win_close(vim.b[buffer].lsp_floating_preview, true)
  pass(what)
  return shown
end

local function expect_message(what, words)
  wait(what, function()
    return told:find(words, 1, true) ~= nil
  end)
  told = ''
  pass(what)
end

-- Waits for a window with all of `words`, and closes it.
local function expect_page(what, words)
  wait(what, function()
    local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\n')
    return vim.bo.buftype ~= '' and vim.iter(words):all(function(one)
      return text:find(one, 1, true) ~= nil
    end)
  end)
  vim.cmd.bwipeout()
  pass(what)
end

local function expect_quickfix(what, expected)
  vim.fn.setqflist({}, 'f')
  vim.cmd.Flakesight()
  wait(what, function()
    return #vim.fn.getqflist() > 0
  end)
  local listed = vim.tbl_map(function(one)
    return ('%s:%d:%d %s'):format(vim.fs.basename(vim.fn.bufname(one.bufnr)), one.lnum, one.col, one.text)
  end, vim.fn.getqflist())
  assert(vim.deep_equal(listed, expected), what .. ': have ' .. vim.inspect(listed))
  vim.cmd.cclose()
  pass(what)
end

write('.git/HEAD', {})
write('pytest.ini', { '[pytest]' })
write('tests/test_cart.py', { 'import shop', '', 'def test_total():', '    """Adds up the cart."""', '    assert shop.total() == 3' })
write('quarantine.json', { '{"schemaVersion": "2", "quarantines": [', ']}' })

-- As the manual installs it: a link among the packages.
local site = vim.fn.tempname()
vim.fn.mkdir(site .. '/pack/tools/start', 'p')
assert(vim.uv.fs_symlink(plugin, site .. '/pack/tools/start/flakesight'))
vim.opt.packpath:prepend(site)
vim.cmd('packloadall!')

require('flakesight').setup()
expect_message('a missing server is named, with how to get it', 'cargo install')
vim.cmd.checkhealth('flakesight')
expect_page('so it is by the health check', { 'ERROR', 'cargo install' })
vim.cmd.help(':Flakesight-quickfix')
expect_page('the help page opens', { 'Fills the |quickfix| list' })
vim.fn.mkdir(site .. '/doc', 'p')
vim.fn.writefile(vim.fn.readfile(plugin .. '/doc/flakesight.txt'), site .. '/doc/flakesight.txt')
vim.cmd.helptags(site .. '/doc')
assert(vim.deep_equal(vim.fn.readfile(site .. '/doc/tags'), vim.fn.readfile(plugin .. '/doc/tags')), 'run :helptags on the plugin')

vim.env.PATH = vim.fs.dirname(server) .. ':' .. vim.env.PATH
require('flakesight').setup()
vim.lsp.config('flakesight', {
  on_exit = function(code)
    exit_code = code
  end,
})

local register = open('quarantine.json')
expect_marks('the register says that there are no reports', register, '1 no-reports ')
assert(vim.bo.omnifunc == 'v:lua.vim.lsp.omnifunc', 'the register has no completion')
vim.cmd.Flakesight('quickfix')
expect_message('an empty list says how to get runs', ':Flakesight all')
vim.cmd.Flakesight('doctor')
expect_page('the doctor gives the line for the runner', { 'flakesight run --repeat 10 -- pytest', '--junitxml=' })

local source = open('tests/test_cart.py')
assert(not (vim.bo.omnifunc .. vim.bo.tagfunc):find('vim.lsp'), 'completion or tags were taken from a source file')
vim.lsp.config('pylsp', { cmd = { 'pylsp' }, filetypes = { 'python' }, root_markers = { '.git' } })
vim.lsp.enable('pylsp')
wait('a second server on the buffer', function()
  return vim.bo[source].omnifunc == 'v:lua.vim.lsp.omnifunc'
end)
for _, method in ipairs({ 'textDocument/completion', 'textDocument/definition', 'textDocument/formatting' }) do
  local asked = vim.lsp.get_clients({ bufnr = source, method = method })
  assert(#asked == 1 and asked[1].name == 'pylsp', method .. ' is not left to the other server')
end
pass('completion, definitions and formatting are left to the other server')

write('build/test-results/unit.xml', {
  '<testsuite name="pytest"><testcase classname="tests.test_cart" name="test_total">',
  '<flakyFailure message="TimeoutError: no reply from localhost:40123"/></testcase></testsuite>',
})
expect_marks('a report in a new folder marks the test', source, '3 flaky test_total')
local both = expect_hover('the hover shows the failure', { 3, 6 }, 'TimeoutError: no reply from localhost:<port>')
assert(both:find('Adds up the cart.', 1, true), "the other server's hover is missing from " .. both)
expect_quickfix('the quickfix list has the test', { 'test_cart.py:3:5 Flaky: test_total · failed 1 of 1 run' })
vim.cmd.Flakesight('evidence')
expect_page('the full evidence opens in a split', { 'no reply from localhost:40123', '| ↻ **passed on a retry** | #1' })
vim.cmd.checkhealth('flakesight')
expect_page('the health check sees the server and the reports', { 'is running for', 'pytest can be started', 'Runs: 1. Tests: 1', 'quarantine.json has no errors' })

vim.api.nvim_buf_set_lines(source, 0, 0, false, { '# \255 is no UTF-8', '' })
expect_hover('the hover follows unsaved text with an invalid byte', { 5, 6 }, 'Flaky')
expect_marks('so does the diagnostic', source, '5 flaky test_total')

open('quarantine.json')
vim.api.nvim_win_set_cursor(0, { 1, 0 })
vim.api.nvim_feedkeys(
  vim.keycode(
    'o{"suite": "pytest", "testId": "tests.test_cart::test_total", "evidenceId": "unit.xml",<CR>'
      .. '"owner": "🛒", "expiresOn": "2999-02-30", "recovery": {"requiredPasses": 5}}<Esc>'
  ),
  'x',
  false
)
expect_marks('a bad date is marked as it is typed', register, '3 invalid-record "2999-02-30"')
vim.cmd('3s/02-30/02-28/')
expect_marks('the mark clears when the date is mended', register, '')
expect_marks('the test is then quarantined', source, '5 quarantined test_total')
expect_hover('the entry has a hover', { 2, 5 }, '0 of 5 passes to recover')

local function act(words)
  local function is_wanted(action)
    return action.title:find(words, 1, true) ~= nil
  end
  vim.lsp.buf.code_action({ filter = is_wanted, apply = true })
end

local function write_run(number, result)
  write(('reports/%d.xml'):format(number), {
    ('<testsuite name="pytest" id="%d">'):format(number),
    ('<testcase classname="tests.test_pay" name="test_refund">%s</testcase></testsuite>'):format(result),
  })
end

vim.api.nvim_buf_delete(register, { force = true })
vim.fn.delete(root .. '/quarantine.json')
vim.fn.delete(root .. '/build', 'rf')
write('.github/CODEOWNERS', { '/tests/ @payments' })
write('tests/test_pay.py', { 'def test_refund():', '    pass' })
write_run(0, '<flakyFailure message="boom"/>')
source = open('tests/test_pay.py')
expect_marks('another test is flaky', source, '1 flaky test_refund')

act('Quarantine')
expect_marks('a code action makes the register', source, '1 quarantined test_refund')
expect_message('and saves it', 'quarantine.json is changed and saved')

register = open('quarantine.json')
local saved = vim.json.decode(table.concat(vim.fn.readfile(root .. '/quarantine.json'))).quarantines[1]
assert(saved.owner == '@payments', 'the owner is not the one in CODEOWNERS')
for number = 1, saved.recovery.requiredPasses do
  write_run(number, '')
end
expect_marks('enough passes mark the entry as recovered', register, '12 quarantine-recovered 300')
expect_quickfix('the quickfix list leads to the entry', {
  'quarantine.json:6:17 Quarantined: test_refund · Recovered after 300 passes',
})
vim.api.nvim_win_set_cursor(0, { 12, 0 })
act('Remove')
expect_marks('its quick fix removes it', register, '')
assert(vim.api.nvim_buf_get_lines(register, 2, 3, true)[1] == '  "quarantines": []', 'the entry is still there')

write_run(1000, '<flakyFailure message="boom"/>')
expect_marks('a new failure marks the test again', source, '1 flaky test_refund')

local before = vim.lsp.get_clients({ name = 'flakesight' })[1].id
require('flakesight').setup({ settings = { severity = { flaky = 'error' } } })
vim.cmd.Flakesight('restart')
wait('the end of the server', function()
  return exit_code ~= nil
end)
assert(exit_code == 0, 'the server did not end with 0')
wait('a new server with the settings', function()
  local client = vim.lsp.get_clients({ name = 'flakesight', bufnr = source })[1]
  local first = client and client.id ~= before and vim.diagnostic.get(source, { severity = 'ERROR' })[1]
  return first and first.code == 'flaky'
end)
pass('the server ends in order, and starts again with the settings given')

source = open('tests/test_pay.py')
vim.api.nvim_win_set_cursor(0, { 1, 5 })
function vim.ui.select(choices, _, choose)
  choose(choices[1], 1)
end
act('Forget')
expect_marks('forgetting, once agreed to, clears the mark', source, '')

-- Projects whose reports the real runners wrote. Each has a broken test on the tenth line of a file.
for _, sample in ipairs({
  { runner = 'jest', file = 'src/__tests__/cart.test.js', title = 'adds cents exactly', failure = 'Expected: 0.3' },
  { runner = 'vitest', file = 'src/slug.test.ts', title = 'collapses repeated spaces', failure = 'a--b' },
}) do
  root = vim.fn.tempname()
  local fixture = plugin .. '/../../fixtures/workspaces/' .. sample.runner
  assert(vim.system({ 'cp', '-R', fixture, root }):wait().code == 0, 'the project was not copied')
  write('.git/HEAD', {})
  source = open(sample.file)
  wait('the mark from a report of ' .. sample.runner, function()
    return marks(source):match('10 broken .?' .. sample.title) ~= nil
  end)
  expect_hover(('a report of %s gives the mark and the hover'):format(sample.runner), { 10, 8 }, sample.failure)
end

-- Does what starts a task, waits for its end, and gives the text of its terminal.
local function finish_task(start)
  local ended
  vim.api.nvim_create_autocmd('TermClose', {
    once = true,
    callback = function(event)
      ended = event.buf
    end,
  })
  start()
  wait('the end of a task', function()
    return ended and vim.b[ended].flakesight_has_ended
  end)
  assert(vim.fn.bufwinid(ended) ~= -1, 'the terminal is not in view')
  return table.concat(vim.api.nvim_buf_get_lines(ended, 0, -1, false), '\n')
end

local function finish_command(name)
  return finish_task(function()
    vim.cmd.Flakesight(name)
  end)
end

-- A shell would make something else of this name.
local odd = 'total $(touch ran) `touch ran`; $HOME *'

-- From a project with no reports to a verified fix. The victim is on line 3, and the culprit on line 6.
for _, story in ipairs({
  {
    runner = 'pytest',
    marker = { 'pytest.ini', '[pytest]' },
    file = 'test_cart.py',
    lines = {
      "SHOP = {'language': 'en'}", '',
      'def test_total():', "    assert SHOP['language'] == 'en'", '',
      'def test_switches():', "    SHOP['language'] = 'de'",
    },
    culprit = 'test_switches',
    fix = "    SHOP['language'] = 'en'",
  },
  {
    runner = 'Vitest',
    marker = { 'package.json', '{"type": "module", "devDependencies": {"vitest": "*"}}' },
    file = 'cart.test.js',
    lines = {
      "import { expect, test } from 'vitest';", "let language = 'en';",
      ("test('%s', () => {"):format(odd), "  expect(language).toBe('en');", '});',
      "test('switches', () => {", "  language = 'de';", '});',
    },
    culprit = 'switches',
    fix = "  language = 'en';",
  },
}) do
  root = vim.fn.tempname()
  write('flakesight.toml', {})
  write(story.marker[1], { story.marker[2] })
  write(story.file, story.lines)
  assert(vim.uv.fs_symlink(plugin .. '/../../tests/runners/node_modules', root .. '/node_modules'))
  vim.cmd('silent only')
  source = open(story.file)
  local function has_marks(pattern)
    return function()
      return marks(source):match(pattern) ~= nil
    end
  end

  assert(vim.secure.trust({ action = 'deny', path = root }))
  vim.cmd.Flakesight('all')
  expect_message(story.runner .. ': an untrusted folder starts nothing', 'The command is: flakesight run --repeat 5')
  assert(#vim.api.nvim_list_wins() == 1 and not vim.uv.fs_stat(root .. '/.flakesight'), 'something was started')
  assert(vim.secure.trust({ action = 'allow', path = root }))

  finish_command('all')
  -- One time in a thousand, no order has the culprit first.
  local printed
  repeat
    printed = finish_command('shuffle')
    assert(printed:find('10 runs'), printed)
  until vim.system({ server, 'check' }, { cwd = root }):wait().stdout:find('[flaky]', 1, true)
  wait(story.runner .. ': the mark', has_marks('^3 flaky '))
  vim.api.nvim_win_set_cursor(0, { 3, 8 })
  printed = finish_command('run')
  assert(printed:find('20 runs') and not printed:find('2 passed'), printed)
  pass(story.runner .. ': the flaky test is found, and runs alone')

  finish_task(function()
    act('Find the cause')
  end)
  wait(story.runner .. ': the mark on the culprit', has_marks('6 pollutes '))
  expect_hover(story.runner .. ': the hover names the culprit', { 3, 8 }, ('fails after `%s`'):format(story.culprit))
  act('Go to the culprit')
  wait('the jump to the culprit', function()
    return vim.api.nvim_win_get_cursor(0)[1] == 6
  end)

  vim.api.nvim_buf_set_lines(source, 7, 7, false, { story.fix })
  vim.api.nvim_win_set_cursor(0, { 3, 8 })
  finish_command('verify')
  expect_marks(story.runner .. ': once the fix is verified, the marks go', source, '')
  assert(#vim.api.nvim_list_wins() == 2, 'the tasks did not share one window')
  assert(not vim.uv.fs_stat(root .. '/ran'), 'a shell has read the name')
end

io.write(('neovim: %d passed, 0 failed\n'):format(passed))

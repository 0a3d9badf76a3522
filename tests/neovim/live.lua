-- Drives the real server from a real Neovim:
--   nvim --clean --headless -n -l tests/neovim/live.lua target/debug/flakesight

local server = vim.fs.abspath(assert(arg[1], 'give the path of the flakesight binary'))
local root = vim.fn.tempname() .. '/my [shop]'
local passed = 0
local exit_code

local function write(path, lines)
  vim.fn.mkdir(vim.fs.dirname(root .. '/' .. path), 'p')
  vim.fn.writefile(lines, root .. '/' .. path)
end

local function open(path)
  vim.cmd.edit(vim.fn.fnameescape(root .. '/' .. path))
  local buffer = vim.api.nvim_get_current_buf()
  local function is_attached()
    return #vim.lsp.get_clients({ bufnr = buffer }) > 0
  end
  assert(vim.wait(60000, is_attached, 10), 'the server did not attach to ' .. path)
  return buffer
end

-- Each diagnostic as its line, its code and the text under it.
local function marks(buffer)
  local shown = vim.tbl_map(function(one)
    local found, text = pcall(vim.api.nvim_buf_get_text, buffer, one.lnum, one.col, one.end_lnum, one.end_col, {})
    return ('%d %s %s'):format(one.lnum + 1, one.code, found and text[1] or '?')
  end, vim.diagnostic.get(buffer))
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
end

write('.git/HEAD', {})
write('tests/test_cart.py', { 'import shop', '', 'def test_total():', '    assert shop.total() == 3' })
write('quarantine.json', { '{"schemaVersion": "2", "quarantines": [', ']}' })

vim.lsp.config('flakesight', {
  cmd = { server, 'lsp' },
  filetypes = { 'python', 'json' },
  root_markers = { 'flakesight.toml', '.git' },
  on_exit = function(code)
    exit_code = code
  end,
})
vim.lsp.enable('flakesight')

local register = open('quarantine.json')
expect_marks('the register says that there are no reports', register, '1 no-reports ')
local source = open('tests/test_cart.py')

write('build/test-results/unit.xml', {
  '<testsuite name="pytest"><testcase classname="tests.test_cart" name="test_total">',
  '<flakyFailure message="TimeoutError: no reply from localhost:40123"/></testcase></testsuite>',
})
expect_marks('a report in a new folder marks the test', source, '3 flaky test_total')
expect_hover('the hover shows the failure', { 3, 6 }, 'TimeoutError: no reply from localhost:<port>')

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

local told = ''
vim.lsp.handlers['window/showMessage'] = function(_, params)
  told = params.message
end
act('Quarantine')
expect_marks('a code action makes the register, and the unsaved entry counts', source, '1 quarantined test_refund')
assert(vim.wait(60000, function()
  return told:find('quarantine.json has changed. Save it', 1, true) ~= nil
end, 10), 'no reminder to save')
pass('the user is told to save')

register = open('quarantine.json')
vim.cmd('silent write')
local saved = vim.json.decode(table.concat(vim.fn.readfile(root .. '/quarantine.json'))).quarantines[1]
assert(saved.owner == '@payments', 'the owner is not the one in CODEOWNERS')
for number = 1, saved.recovery.requiredPasses do
  write_run(number, '')
end
expect_marks('enough passes mark the entry as recovered', register, '11 quarantine-recovered 5')
vim.api.nvim_win_set_cursor(0, { 11, 0 })
act('Remove')
expect_marks('its quick fix removes it', register, '')
assert(vim.api.nvim_buf_get_lines(register, 2, 3, true)[1] == '  "quarantines": []', 'the entry is still there')

vim.lsp.get_clients({ name = 'flakesight' })[1]:stop()
assert(vim.wait(60000, function()
  return exit_code ~= nil
end, 10) and exit_code == 0, 'the server did not end with 0')
pass('the server ends in order')

io.write(('neovim: %d passed, 0 failed\n'):format(passed))

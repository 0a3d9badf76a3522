-- Fills the quickfix list with the troublesome and the quarantined tests.

local server = require('flakesight.server')
local show = require('flakesight.show')

local M = {}

local TITLE = 'flakesight'
local TYPES = { broken = 'E', flaky = 'W' }
local ENOUGH_RUNS = 5

---The client whose first scan the list is waiting for.
---@type integer?
local awaited

---@param location lsp.Location
---@param kind string
---@param text string
---@return vim.quickfix.entry
local function item(location, kind, text)
  local start = location.range.start
  local buffer = vim.uri_to_bufnr(location.uri)
  -- The server counts UTF-16 units, and a closed file is not read for the few columns that this is off.
  local line = vim.api.nvim_buf_get_lines(buffer, start.line, start.line + 1, false)[1]
  local column = line and vim.str_byteindex(line, 'utf-16', start.character, false) or start.character
  return { bufnr = buffer, lnum = start.line + 1, col = column + 1, type = kind, text = text }
end

---@param folder table As docs/reference/protocol.md describes it
---@return vim.quickfix.entry[]
local function items_of(folder)
  local items = {}
  for _, test in ipairs(folder.troublesome) do
    local text = ('%s: %s · %s'):format(test.heading, test.name, test.summary)
    if type(test.polluter) == 'table' then
      text = ('%s · polluted by %s'):format(text, test.polluter.name)
    elseif type(test.cause) == 'string' then
      text = ('%s · %s'):format(text, test.cause:lower())
    end
    table.insert(items, item(test.location, TYPES[test.code] or 'I', text))
  end
  for _, test in ipairs(folder.quarantined) do
    local is_placed = type(test.location) == 'table' and not test.needsAttention
    local text = ('Quarantined: %s · %s'):format(test.name, test.summary)
    table.insert(items, item(is_placed and test.location or test.entry, test.needsAttention and 'W' or 'N', text))
  end
  return items
end

---@param folder table
local function present(folder)
  local items = items_of(folder)
  local is_ours = vim.fn.getqflist({ title = 0 }).title == TITLE
  if #items > 0 or is_ours then
    vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = TITLE, items = items })
    vim.cmd('botright cwindow')
  end
  if folder.runs == 0 then
    show.note('no test has run yet; `:Flakesight all` runs yours 5 times')
  elseif #items == 0 and folder.runs < ENOUGH_RUNS then
    show.note('no test has been flaky so far, but a few runs seldom show one; `:Flakesight all` runs them again')
  elseif #items == 0 then
    show.note('no test is flaky, suspect or broken in the runs so far')
  end
end

---@param client_id integer
function M.changed(client_id)
  local client = client_id == awaited and vim.lsp.get_client_by_id(client_id)
  if not client or not client.initialized then
    return
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('flakesight/overview', vim.empty_dict(), function(problem, answer)
    local folder = not problem and answer and answer.folders[1]
    if client_id ~= awaited or (folder and not folder.isRead) then
      return
    end
    awaited = nil
    if folder then
      present(folder)
    else
      show.problem('the server gave no list; `:checkhealth flakesight` may say why')
    end
  end)
end

function M.fill()
  local root = server.usable_root()
  awaited = root and server.start(root)
  if awaited then
    M.changed(awaited)
  end
end

return M

-- Runs `flakesight doctor` with the editor's settings.

local server = require('flakesight.server')
local show = require('flakesight.show')

local M = {}

---The server's command line, with `words` in place of `lsp`.
---@param words string[]
---@return string[]
local function command_with(words)
  local parts = vim.tbl_map(function(word)
    return word == 'lsp' and words or { word }
  end, server.command())
  return vim.iter(parts):flatten():totable()
end

---@param root string
---@param format 'text'|'json'
---@param on_exit? fun(done: vim.SystemCompleted)
---@return vim.SystemObj
function M.run(root, format, on_exit)
  local settings = vim.tbl_isempty(server.settings()) and '{}' or vim.json.encode(server.settings())
  local command = command_with({ 'doctor', '--root', root, '--format', format, '--settings', settings })
  command[1] = vim.fn.exepath(command[1])
  return vim.system(command, { cwd = root, text = true, env = { NO_COLOR = '1' } }, on_exit)
end

function M.show()
  local root = server.usable_root()
  if root then
    M.run(root, 'text', vim.schedule_wrap(function(done)
      show.page('doctor', done.stdout .. done.stderr, 'text')
    end))
  end
end

return M

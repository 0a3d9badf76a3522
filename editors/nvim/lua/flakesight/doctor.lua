-- Runs `flakesight doctor` with the editor's settings.

local server = require('flakesight.server')
local show = require('flakesight.show')

local M = {}

---@param root string
---@param format 'text'|'json'
---@param on_exit? fun(done: vim.SystemCompleted)
---@return vim.SystemObj
function M.run(root, format, on_exit)
  local settings = vim.tbl_isempty(server.settings()) and '{}' or vim.json.encode(server.settings())
  local command = server.command_with({ 'doctor', '--root', root, '--format', format, '--settings', settings })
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

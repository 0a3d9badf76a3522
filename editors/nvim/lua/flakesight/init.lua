-- Shows flaky tests and their evidence. `:help flakesight` is the manual.

local M = {}

---@class flakesight.Options
---@field cmd? string[] The server's command line
---@field filetypes? string[] The buffers to attach to
---@field settings? table<string, any> The keys of flakesight.toml, which they win over

---@type table<string, fun()>
local subcommands = {
  quickfix = function()
    require('flakesight.quickfix').fill()
  end,
  evidence = function()
    require('flakesight.evidence').at_cursor()
  end,
  doctor = function()
    require('flakesight.doctor').show()
  end,
  restart = function()
    require('flakesight.server').restart()
  end,
}
for _, task in ipairs({ 'run', 'investigate', 'verify' }) do
  subcommands[task] = function()
    require('flakesight.tasks').for_cursor(task)
  end
end
for name, task in pairs({ all = 'runAll', shuffle = 'shuffle', sync = 'sync' }) do
  subcommands[name] = function()
    require('flakesight.tasks').for_workspace(task)
  end
end

---@param typed string
---@return string[]
local function complete(typed)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, typed)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

---@param options? flakesight.Options
function M.setup(options)
  if vim.fn.has('nvim-0.11') == 0 then
    vim.notify('flakesight: Neovim 0.11 or later is needed', vim.log.levels.ERROR)
    return
  end
  require('flakesight.server').enable(options or {})
  vim.api.nvim_create_user_command('Flakesight', function(command)
    local run = subcommands[command.fargs[1] or 'quickfix']
    if run then
      run()
    else
      require('flakesight.show').problem('use one of ' .. table.concat(complete(''), ', '))
    end
  end, { nargs = '?', complete = complete, desc = 'List flaky tests, find their cause, or verify a fix' })
end

return M

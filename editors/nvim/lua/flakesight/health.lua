-- `:checkhealth flakesight`

local doctor = require('flakesight.doctor')
local server = require('flakesight.server')

local M = {}

local health = vim.health

---@param found table What `flakesight doctor --format json` prints
local function report(found)
  if found.history.runs > 0 then
    health.ok(('Runs: %d. Tests: %d, of which unlocated: %d'):format(found.history.runs, found.tests, #found.unplaced))
  else
    health.warn('No test has run yet', '`:Flakesight all` runs yours 5 times')
  end
  local startable = vim.tbl_filter(function(runner)
    return runner.run ~= nil
  end, found.runners)
  for _, runner in ipairs(startable) do
    health.ok(('%s can be started, as: %s'):format(runner.name, vim.fn.strtrans(runner.run)))
  end
  if #startable == 0 then
    health.warn('No runner that can be started was found', 'Type `flakesight run -- COMMAND` in a terminal')
  end
  for _, one in ipairs(found.reports) do
    if one.status == 'refused' then
      health.warn(('%s was not read: %s'):format(vim.fn.strtrans(one.path), vim.fn.strtrans(one.message)))
    end
  end
  if found.history.problem then
    health.warn('The history: ' .. found.history.problem)
  end
  for _, kind in ipairs({ 'settings', 'register' }) do
    local file = found[kind]
    if file and file.errors > 0 then
      health.error(('%s has errors: %d'):format(vim.fn.strtrans(file.path), file.errors), 'Open it to see them')
    elseif file then
      health.ok(('%s has no errors'):format(vim.fn.strtrans(file.path)))
    end
  end
end

---@param root string
local function examine(root)
  health.start('Workspace ' .. root)
  local done = doctor.run(root, 'json'):wait()
  if done.code == 0 then
    report(vim.json.decode(done.stdout, { luanil = { object = true } }))
  else
    health.error('`flakesight doctor` failed: ' .. done.stderr)
  end
end

function M.check()
  health.start('Set-up')
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('Neovim 0.11 or later is needed')
  end
  if vim.fn.exists(':Flakesight') ~= 2 then
    return health.error('The plugin is not set up', "Call require('flakesight').setup()")
  end
  if not server.is_installed() then
    return health.error(('The server `%s` was not found'):format(server.command()[1]), server.HOW_TO_GET)
  end
  health.ok('The server is ' .. vim.fn.exepath(server.command()[1]))

  local clients = vim.lsp.get_clients({ name = server.NAME })
  if #clients == 0 then
    health.info('It is not running. It starts when a source file of a project is opened')
  end
  for _, client in ipairs(clients) do
    if vim.tbl_get(client.server_capabilities, 'experimental', 'flakesight', 'tasks') then
      health.ok(('Version %s is running for %s'):format(client.server_info.version, client.root_dir))
    else
      health.error('The server is too old for this plugin', server.HOW_TO_GET)
    end
  end
  local roots = vim.tbl_map(function(client)
    return client.root_dir
  end, clients)
  for _, root in ipairs(#roots > 0 and roots or { server.root(0) }) do
    examine(root)
  end
end

return M

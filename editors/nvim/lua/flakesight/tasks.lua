-- Starts a command that the server has described, in a terminal. No shell sees its arguments.

local server = require('flakesight.server')
local show = require('flakesight.show')

local M = {}

---@class flakesight.Task
---@field title string
---@field detail string
---@field folder string
---@field arguments string[]
---@field testCommand string[]
---@field line string

---The tests run what is on disk.
---@param root string
local function save_buffers(root)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buffer)
    if vim.bo[buffer].modified and vim.bo[buffer].buftype == '' and name ~= '' and vim.fs.relpath(root, name) then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd('silent update')
      end)
    end
  end
end

---@param root string
---@param task flakesight.Task
local function launch(root, task)
  -- Neovim asks once for each folder, and keeps the answer in its trust database.
  if not vim.secure.read(root) then
    return show.problem(('nothing is started in a folder that you do not trust. The command is: %s'):format(task.line))
  end
  save_buffers(root)
  local words = vim.list_slice(task.arguments)
  if #task.testCommand > 0 then
    vim.list_extend(vim.list_extend(words, { '--' }), task.testCommand)
  end
  show.terminal(server.command_with(words), vim.uri_to_fname(task.folder))
end

---@param client_id integer
---@param params table A task, with the fields of a subject or with `folder` alone
function M.start(client_id, params)
  local client = assert(vim.lsp.get_client_by_id(client_id))
  local root = vim.uri_to_fname(params.folder)
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('flakesight/tasks', params, function(_, tasks)
    if not tasks then
      show.note('there is no longer any evidence for that test')
    elseif #tasks == 0 then
      show.problem('no test runner that can do this was found; type `flakesight run -- COMMAND` in a terminal')
    elseif #tasks == 1 then
      launch(root, tasks[1])
    else
      local function detail(task)
        return task.detail
      end
      vim.ui.select(tasks, { prompt = tasks[1].title, format_item = detail }, function(task)
        if task then
          launch(root, task)
        end
      end)
    end
  end)
end

---@param task string
function M.for_cursor(task)
  server.subject_at_cursor(function(client_id, subject)
    M.start(client_id, vim.tbl_extend('force', subject, { task = task }))
  end)
end

---@param task string
function M.for_workspace(task)
  local root = server.usable_root()
  local client_id = root and server.start(root)
  local function is_ready()
    local client = client_id and vim.lsp.get_client_by_id(client_id)
    return client ~= nil and client.initialized == true
  end
  if root and client_id and vim.wait(5000, is_ready) then
    M.start(client_id, { folder = vim.uri_from_fname(root), task = task })
  elseif root then
    show.problem('the server did not start; see `:checkhealth flakesight`')
  end
end

return M

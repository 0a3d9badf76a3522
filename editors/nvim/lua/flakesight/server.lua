-- Configures, finds and starts the language server.

local show = require('flakesight.show')

local M = {}

M.NAME = 'flakesight'
M.HOW_TO_GET = 'In a copy of its source, run `cargo install --locked --path .`, or give its path as `cmd` to setup().'

local FILETYPES = {
  'python', 'javascript', 'javascriptreact', 'typescript', 'typescriptreact', 'java', 'kotlin',
  'go', 'rust', 'ruby', 'php', 'cs', 'cpp', 'json', 'jsonc', 'toml', 'xml',
}

-- Were they offered in source files, Neovim would give 'omnifunc' and 'tagfunc' to a server that has nothing for them.
local ONLY_IN_REGISTER = { ['textDocument/completion'] = 'omnifunc', ['textDocument/definition'] = 'tagfunc' }

---@param buffer integer
---@return boolean
local function is_json(buffer)
  return vim.startswith(vim.bo[buffer].filetype, 'json')
end

---@param client vim.lsp.Client
local function on_init(client)
  local supports = client.supports_method
  ---@diagnostic disable-next-line: duplicate-set-field
  client.supports_method = function(self, method, buffer)
    if ONLY_IN_REGISTER[method] then
      return type(buffer) == 'number' and is_json(buffer)
    end
    return supports(self, method, buffer)
  end
end

---@param buffer integer
local function on_attach(_, buffer)
  for _, option in pairs(is_json(buffer) and ONLY_IN_REGISTER or {}) do
    if vim.bo[buffer][option] == '' then
      vim.bo[buffer][option] = 'v:lua.vim.lsp.' .. option
    end
  end
end

---An action has edited a file that may be out of sight. Unsaved, CI and the commands would not see the change.
---@param command lsp.Command
local function save(command)
  local buffer = vim.uri_to_bufnr(command.arguments[1] --[[@as string]])
  local name = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':t')
  vim.api.nvim_buf_call(buffer, function()
    local is_saved, why = pcall(vim.api.nvim_command, 'silent update')
    if is_saved then
      show.note(name .. ' is changed and saved')
    else
      show.problem(('%s is changed, but could not be saved: %s'):format(name, why))
    end
  end)
end

---The workspace of a buffer, as the command line would choose it.
---@param buffer integer
---@return string?
function M.root(buffer)
  local cwd = vim.fs.normalize(vim.fn.getcwd())
  local name = vim.bo[buffer].buftype == '' and vim.api.nvim_buf_get_name(buffer) or ''
  local from = name == '' and cwd or vim.fs.dirname(name)
  local mark = vim.fs.find({ 'flakesight.toml', '.git' }, { path = from, upward = true })[1]
  if mark then
    return vim.fs.dirname(mark)
  end
  -- All of a home folder or a drive is too much to search.
  local is_vast = cwd == vim.fs.normalize('~') or cwd == vim.fs.dirname(cwd)
  return not is_vast and vim.fs.relpath(cwd, from) and cwd or nil
end

---@return string[]
function M.command()
  return vim.lsp.config[M.NAME].cmd --[[@as string[] ]]
end

---The server's command line, with `words` in place of `lsp`. The program's path is absolute.
---@param words string[]
---@return string[]
function M.command_with(words)
  local parts = vim.tbl_map(function(word)
    return word == 'lsp' and words or { word }
  end, M.command())
  local command = vim.iter(parts):flatten():totable()
  command[1] = vim.fs.abspath(vim.fn.exepath(command[1]))
  return command
end

---@return table<string, any>
function M.settings()
  return vim.tbl_get(vim.lsp.config[M.NAME], 'settings', M.NAME) or {}
end

---@return boolean
function M.is_installed()
  return vim.fn.executable(M.command()[1]) == 1
end

---@return string
function M.why_missing()
  return ('the server `%s` was not found. %s'):format(M.command()[1], M.HOW_TO_GET)
end

---@param options flakesight.Options
function M.enable(options)
  vim.lsp.config(M.NAME, {
    cmd = options.cmd or { 'flakesight', 'lsp' },
    filetypes = options.filetypes or FILETYPES,
    settings = { [M.NAME] = options.settings or vim.empty_dict() },
    capabilities = { experimental = { flakesight = { didChange = true } } },
    root_dir = function(buffer, found)
      local root = M.root(buffer)
      if root then
        found(root)
      end
    end,
    before_init = function(params, config)
      params.initializationOptions = { settings = config.settings[M.NAME] }
    end,
    on_init = on_init,
    on_attach = on_attach,
    handlers = {
      ['flakesight/didChange'] = function(_, _, context)
        require('flakesight.quickfix').changed(context.client_id)
      end,
    },
    commands = {
      ['flakesight.remindToSave'] = save,
      ['flakesight.start'] = function(command, context)
        require('flakesight.tasks').start(context.client_id, command.arguments[1] --[[@as table]])
      end,
      ['flakesight.openEvidence'] = function(command, context)
        require('flakesight.evidence').open(context.client_id, command.arguments[1])
      end,
    },
  })
  vim.lsp.enable(M.NAME)
  -- Neovim itself only logs this.
  if not M.is_installed() then
    vim.schedule(function()
      show.problem(M.why_missing())
    end)
  end
end

---The current buffer's workspace, if it has one and the server is there. Else it tells the user.
---@return string?
function M.usable_root()
  local root = M.root(0)
  if not M.is_installed() then
    show.problem(M.why_missing())
  elseif not root then
    show.problem('this is in no project: no folder above it has flakesight.toml or .git')
  else
    return root
  end
end

---Starts the workspace's server, unless it is running.
---@param root string
---@param buffer? integer
---@return integer? client_id
function M.start(root, buffer)
  local config = vim.tbl_extend('force', vim.deepcopy(vim.lsp.config[M.NAME]), { root_dir = root })
  return vim.lsp.start(config, { bufnr = buffer, attach = buffer ~= nil })
end

---Calls `use` with what names the test or entry under the cursor. If there is none, it tells the user.
---@param use fun(client_id: integer, subject: table)
function M.subject_at_cursor(use)
  local client = vim.lsp.get_clients({ name = M.NAME, bufnr = 0 })[1]
  if not client then
    return show.problem('the server is not attached to this buffer; see `:checkhealth flakesight`')
  end
  local range = vim.lsp.util.make_range_params(0, client.offset_encoding)
  local params = vim.tbl_extend('force', range, { context = { diagnostics = {} } })
  client:request('textDocument/codeAction', params, function(_, actions)
    for _, name in ipairs({ 'flakesight.openEvidence', 'flakesight.start' }) do
      for _, action in ipairs(actions or {}) do
        if vim.tbl_get(action, 'command', 'command') == name then
          return use(client.id, action.command.arguments[1])
        end
      end
    end
    show.note('the cursor is on no test that has failed, and in no entry')
  end, 0)
end

function M.restart()
  for _, client in ipairs(vim.lsp.get_clients({ name = M.NAME })) do
    client:stop()
  end
  if not M.is_installed() then
    return show.problem(M.why_missing())
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local is_ours = vim.list_contains(vim.lsp.config[M.NAME].filetypes or FILETYPES, vim.bo[buffer].filetype)
    local root = is_ours and vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == '' and M.root(buffer)
    if root then
      M.start(root, buffer)
    end
  end
end

return M

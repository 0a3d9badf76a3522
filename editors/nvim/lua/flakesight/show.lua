-- Messages, windows for text that is only read, and terminals.

local M = {}

---@param text string
function M.note(text)
  vim.notify('flakesight: ' .. text, vim.log.levels.INFO)
end

---@param text string
function M.problem(text)
  vim.notify('flakesight: ' .. text, vim.log.levels.WARN)
end

---Opens a split, or reuses the one that has a page of this kind.
---@param kind string
---@param text string
---@param filetype string
function M.page(kind, text, filetype)
  local name = 'flakesight://' .. kind
  local buffer = vim.fn.bufadd(name)
  -- The text may come from a report, and a line of it must not set options.
  vim.bo[buffer].modeline = false
  vim.bo[buffer].buftype = 'nofile'
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].swapfile = false
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text, '\n', { trimempty = true }))
  vim.bo[buffer].modifiable = false

  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, true, { split = 'below' })
  end
  vim.api.nvim_set_current_win(window)
  vim.api.nvim_win_set_cursor(window, { 1, 0 })
  vim.bo[buffer].filetype = filetype
  vim.keymap.set('n', 'q', '<C-w>c', { buffer = buffer, desc = 'Close the page' })
end

---Runs a command in a split at the bottom. The cursor stays where it is.
---@param command string[]
---@param folder string
function M.terminal(command, folder)
  local buffer = vim.api.nvim_create_buf(false, true)
  local earlier = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].flakesight_has_ended
  end)
  local window = earlier or vim.api.nvim_open_win(buffer, false, { split = 'below', win = -1, height = 15 })
  vim.api.nvim_win_set_buf(window, buffer)
  local function on_exit()
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.b[buffer].flakesight_has_ended = true
      vim.bo[buffer].bufhidden = 'wipe'
    end
  end
  vim.api.nvim_win_call(window, function()
    vim.fn.jobstart(command, { term = true, cwd = folder, on_exit = on_exit })
    -- On the last line, the window follows the output.
    vim.cmd('normal! G')
  end)
end

return M

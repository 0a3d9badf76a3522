-- Messages, and windows for text that is only read.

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

return M

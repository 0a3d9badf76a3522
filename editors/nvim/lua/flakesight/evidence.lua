-- The full evidence for a test, in a split.

local server = require('flakesight.server')
local show = require('flakesight.show')

local M = {}

---@param client_id integer
---@param subject table Names the tests, as the server gave it
function M.open(client_id, subject)
  local client = assert(vim.lsp.get_client_by_id(client_id))
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('flakesight/evidence', { subject = subject, format = 'markdown' }, function(_, page)
    if page then
      show.page('evidence', page.content, 'markdown')
    else
      show.note('there is no longer any evidence for that test')
    end
  end)
end

function M.at_cursor()
  local client = vim.lsp.get_clients({ name = server.NAME, bufnr = 0 })[1]
  if not client then
    return show.problem('the server is not attached to this buffer; see `:checkhealth flakesight`')
  end
  local range = vim.lsp.util.make_range_params(0, client.offset_encoding)
  local params = vim.tbl_extend('force', range, { context = { diagnostics = {} } })
  client:request('textDocument/codeAction', params, function(_, actions)
    for _, action in ipairs(actions or {}) do
      if vim.tbl_get(action, 'command', 'command') == 'flakesight.openEvidence' then
        return M.open(client.id, action.command.arguments[1])
      end
    end
    show.note('the cursor is on no test that has failed, and in no entry')
  end, 0)
end

return M

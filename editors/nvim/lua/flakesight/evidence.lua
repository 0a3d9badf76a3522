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
  server.subject_at_cursor(M.open)
end

return M

-- Removes the unlisted buffers that Neovim makes to hold the diagnostics of lent files.

local events = require("pillion.events")
local paths = require("pillion.paths")

local api = vim.api
local M = {}

--- The files that had no buffer when they were lent, each with the ids of the clients that got it.
---@type table<string, table<integer, true>>
local borrowers = {}

--- Whether a quickfix or location list leads to the buffer. Such an entry would not outlive it.
---@param buffer integer
---@return boolean
local function is_in_a_list(buffer)
  ---@param get fun(what: table): table
  local function stack_has_it(get)
    for number = 1, get({ nr = "$" }).nr do
      for _, item in ipairs(get({ nr = number, items = 0 }).items) do
        if item.bufnr == buffer then return true end
      end
    end
    return false
  end
  ---@param window integer
  local function window_has_it(window)
    return stack_has_it(function(what) return vim.fn.getloclist(window, what) end)
  end
  return stack_has_it(vim.fn.getqflist) or vim.iter(api.nvim_list_wins()):any(window_has_it)
end

--- Notes that a file is being lent to a client.
---@param path string
---@param client_id integer
function M.expect(path, client_id)
  if vim.fn.bufexists(path) == 0 then borrowers[path] = borrowers[path] or {} end
  if borrowers[path] then borrowers[path][client_id] = true end
end

--- Removes what the lending of a file has left. A buffer stays if the user had it, or if anything else needs it.
---@param path string
function M.remove(path)
  local clients = borrowers[path]
  borrowers[path] = nil
  if not clients or vim.fn.bufexists(path) == 0 then return end
  local buffer = vim.fn.bufadd(path)
  if api.nvim_buf_is_loaded(buffer) or vim.fn.buflisted(buffer) == 1 then return end
  for client_id in pairs(clients) do
    vim.diagnostic.reset(vim.lsp.diagnostic.get_namespace(client_id), buffer)
  end
  if #vim.diagnostic.get(buffer) == 0 and not is_in_a_list(buffer) then api.nvim_buf_delete(buffer, {}) end
end

events.autocmd("BufReadPre", function(event) borrowers[paths.of_buffer(event.buf)] = nil end)

return M

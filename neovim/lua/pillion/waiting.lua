-- Holds back the server's edits and saves until Neovim can take them.

local async = require("pillion.async")
local busy = require("pillion.busy")

local M = {}

local PAUSE_MS = 30
local WAIT_FOR_COMPLETION_MS = 1500

--- A running autocommand may be a formatter that waits for its program, and would put its result over a change.
---@param buffer integer?
---@return boolean
local function is_busy(buffer)
  return busy.is_completing(buffer)
    or busy.is_in_command(buffer)
    or busy.is_text_locked()
    or #busy.running_autocommands() > 0
end

--- Waits until the buffer can be changed, and gives false if it cannot within `most_ms`. A completion that the
--- user does not finish soon is ended, with the text as it stands.
---@async
---@param buffer integer?
---@param most_ms integer
---@return boolean
function M.until_free(buffer, most_ms)
  local started = vim.uv.now()
  while is_busy(buffer) do
    local waited = vim.uv.now() - started
    if waited > most_ms then return false end
    if busy.is_completing(buffer) and waited >= WAIT_FOR_COMPLETION_MS then
      vim.api.nvim_feedkeys(vim.keycode("<C-x><C-z>"), "in", false)
    end
    async.sleep(PAUSE_MS)
  end
  return true
end

return M

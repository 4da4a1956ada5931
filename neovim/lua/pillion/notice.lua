-- Says things without ever causing a "Press ENTER" prompt, which would eat a keystroke.

local corner = require("pillion.corner")
local events = require("pillion.events")
local text = require("pillion.text")

local M = {}

local PROBLEM_SHOWN_MS = 12000

--- The last one in full, which the chat shows until the next message is sent.
---@type string?
M.last_problem = nil

---@type { message: string, level: integer }?
local waiting
---@type string[]?
local in_corner

--- Whether messages go to the command line, and not to a plugin or a script's output.
local function is_cramped()
  return #vim.api.nvim_list_uis() > 0 and debug.getinfo(vim.notify, "S").source:find("^@?vim[/.]") ~= nil
end

local function deliver()
  local mode = vim.api.nvim_get_mode().mode
  if not waiting or mode:find("^[cr]") then return end
  local message, level = waiting.message, waiting.level
  waiting = nil
  -- A message that follows another with no redraw between them scrolls the screen.
  vim.cmd.redraw()
  vim.notify(text.line(message, math.max(vim.v.echospace - 1, 1)), level)
end

---@param message string
---@param level integer
local function notify(message, level)
  if not is_cramped() then return vim.notify(text.plain(message), level, { title = "Pillion" }) end
  waiting = { message = message, level = level }
  vim.schedule(deliver)
end

---@param message string
function M.say(message) notify(message, vim.log.levels.INFO) end

--- A message that does not fit the command line goes to the corner too, since its end names the cure.
---@param message string
---@param level? integer INFO by default.
function M.say_whole(message, level)
  notify(message, level or vim.log.levels.INFO)
  if not is_cramped() or vim.api.nvim_strwidth(message) < vim.v.echospace then return end
  local lines = text.lines(message)
  corner.show("problem", lines)
  in_corner = lines
  vim.defer_fn(function()
    if in_corner == lines then corner.show("problem", nil) end
  end, PROBLEM_SHOWN_MS)
end

---@param message string
function M.warn(message) M.say_whole(message, vim.log.levels.WARN) end

--- A warning that the chat keeps.
---@param message string
function M.problem(message)
  M.last_problem = message
  events.emit("changed")
  if vim.fn.bufwinid("^pillion://chat$") == -1 then return M.warn(message) end
  notify(message, vim.log.levels.WARN)
end

function M.forget_problem()
  M.last_problem = nil
  corner.show("problem", nil)
  events.emit("changed")
end

events.autocmd("CmdlineLeave", vim.schedule_wrap(deliver))

return M

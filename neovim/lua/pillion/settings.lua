-- Picks the session's mode, model and reasoning effort, and runs the first set-up.

local async = require("pillion.async")
local config = require("pillion.config")
local notice = require("pillion.notice")
local sessions = require("pillion.sessions")
local text = require("pillion.text")

local M = {}

--- For completion, which must not wait for the server.
---@param id "mode"|"model"|"effort"
---@return string[]
function M.values(id)
  local option = sessions.current and sessions.option(sessions.current, id)
  if not option then return id == "mode" and { "plan", "suggest", "auto-edit", "full-auto" } or {} end
  return vim.tbl_map(function(choice) return choice.value end, option.options)
end

---@async
---@param id "mode"|"model"|"effort"
---@param value string With none, the user picks.
function M.choose(id, value)
  local session = sessions.ready()
  if value == "" then
    local option = sessions.option(session, id) or async.fail("No model is set up. Run :Pillion setup.")
    local choice = async.select(option.name .. ":", option.options, function(choice)
      local name = choice.value .. (choice.value == option.currentValue and " (current)" or "")
      return text.line(choice.description and name .. ": " .. choice.description or name)
    end)
    if not choice then return end
    value = choice.value
  end
  sessions.choose(session, id, value)
  local option = assert(sessions.option(session, id))
  notice.say(("%s: %s"):format(option.name, option.currentValue))
end

--- In a terminal, so that a key goes from the keyboard to Pillion and into no history of Neovim's.
---@async
function M.set_up()
  if not config.program() then async.fail(config.missing_program()) end
  vim.cmd("botright new")
  vim.fn.jobstart(config.command("setup"), { term = true, cwd = config.root() })
  vim.cmd.startinsert()
end

return M

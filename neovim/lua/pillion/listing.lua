-- The workspace's latest sessions with their states, as the server last listed them.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local server = require("pillion.server")
local sessions = require("pillion.sessions")

local M = {}

---@alias pillion.State "running"|"waiting"|"interrupted"|"idle"

--- The newest first.
---@type pillion.Row[]
M.rows = {}

---@type table<pillion.State, string>
M.STATE_NAMES = { waiting = "waits for you", running = "running", interrupted = "interrupted", idle = "done" }

---@param row pillion.Row
---@return pillion.State
function M.state(row) return vim.tbl_get(row, "_meta", "pillion", "state") or "idle" end

--- The current folder, and those of the open sessions, which differ from it after a `:cd`.
---@return string[]
local function folders()
  local found = { [config.root()] = true }
  for _, session in pairs(sessions.all) do
    found[session.folder] = true
  end
  return vim.tbl_keys(found)
end

local last_asked = 0
local last_taken = 0

--- Does nothing while the server does not run.
---@async
function M.refresh()
  last_asked = last_asked + 1
  local number = last_asked
  local by_id = {}
  for _, folder in ipairs(folders()) do
    local page = server.client and server.try("session/list", { cwd = folder })
    if not page then return end
    for _, row in ipairs(page.sessions) do
      by_id[row.sessionId] = row
    end
  end
  -- Answers can overtake each other.
  if number < last_taken then return end
  last_taken = number
  M.rows = vim.tbl_values(by_id)
  table.sort(
    M.rows,
    function(one, other)
      return (one.updatedAt or "") .. one.sessionId > (other.updatedAt or "") .. other.sessionId
    end
  )
  sessions.take_titles(M.rows)
  events.emit("listed")
end

events.on("_pillion/sessions/changed", events.throttled(100, function() async.run(M.refresh) end))

return M

-- Opens the sessions that are at work whenever the server has started, and tells the user how they stand.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local listing = require("pillion.listing")
local notice = require("pillion.notice")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local tasks = require("pillion.tasks")
local text = require("pillion.text")
local work_note = require("pillion.work_note")

local M = {}

--- The sessions that were at work when the server last ran, or when the last Neovim ended.
---@type pillion.Row[]
local at_work = {}
--- Whether the sessions show how things stand. They do not from a start until all are open again.
local is_caught_up = false
local has_started_before = false
local is_taking_over = false

--- The sessions with a turn, a message or a task under way. The current one is first.
---@return pillion.Session[]
function M.working_sessions()
  local working = {}
  for _, session in vim.spairs(sessions.all) do
    if sessions.is_at_work(session) or tasks.count(session.id) > 0 then
      table.insert(working, session == sessions.current and 1 or #working + 1, session)
    end
  end
  return working
end

local function note_work()
  if not is_caught_up or server.is_ending then return end
  at_work = vim.tbl_map(
    function(session) return { sessionId = session.id, cwd = session.folder } end,
    M.working_sessions()
  )
  work_note.write(assert(server.root), at_work)
end

--- The interrupted session that `:Pillion continue` means: the current one, or before any message the latest.
---@return pillion.Row?
function M.interrupted()
  local current = sessions.current
  if current and current.transcript.is_interrupted then
    return { sessionId = current.id, cwd = current.folder }
  end
  if current and (current.title or sessions.is_at_work(current)) then return end
  local latest = listing.rows[1]
  return latest and listing.state(latest) == "interrupted" and latest or nil
end

local function tell()
  local interrupted = M.interrupted()
  if interrupted then
    local name = sessions.name(interrupted.sessionId)
    return notice.say_whole(("%s was interrupted. :Pillion continue goes on with it."):format(name))
  end
  if has_started_before then return end
  -- A session whose first prompt has only just been sent from here is no news.
  local working = vim.tbl_filter(function(session) return session.prompts_open == 0 end, M.working_sessions())
  if working[1] then
    local others = working[2] and " and " .. text.counted(#working - 1, "other chat") or ""
    notice.say_whole(
      ("Still running: %s%s. See :Pillion overview."):format(sessions.name(working[1].id), others)
    )
  elseif is_taking_over and at_work[1] and sessions.current then
    notice.say_whole(("%s has ended. :Pillion chat shows it."):format(sessions.name(sessions.current.id)))
  end
end

---@async
local function catch_up()
  local client = server.client
  local _, refusal = async.attempt(sessions.join, at_work)
  listing.refresh()
  local live = vim.tbl_filter(
    function(row) return listing.state(row) == "running" or listing.state(row) == "waiting" end,
    listing.rows
  )
  if live[1] then async.attempt(sessions.join, live) end
  if server.client ~= client then return end
  if refusal then notice.problem(refusal) end
  local current = sessions.current
  local has_news = current and (current.is_busy or current.transcript.is_interrupted)
  if is_taking_over and at_work[1] and has_news and config.get("reveal") then events.emit("wants_chat") end
  tell()
  is_caught_up = true
  has_started_before = true
  is_taking_over = false
  note_work()
end

--- Starts the server for the sessions that other Neovims have left. A message that is sent meanwhile waits for them.
---@param rows pillion.Row[]
function M.take_over(rows)
  at_work = rows
  is_taking_over = true
  async.run(function()
    local _, refusal = async.attempt(sessions.join, rows, true)
    if not refusal then return end
    if not server.client then work_note.write(config.root(), {}) end
    notice.problem(refusal)
  end)
end

events.on("started", function() async.run(catch_up) end)
events.on("stopping", note_work)
events.on("stopped", function() is_caught_up = false end)
events.on("changed", events.throttled(20, note_work))

return M

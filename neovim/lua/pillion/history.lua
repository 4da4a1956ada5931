-- Earlier sessions: listing, searching, resuming, forking, renaming, exporting and deleting them.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local listing = require("pillion.listing")
local notice = require("pillion.notice")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local stashed = require("pillion.chat.stashed")
local text = require("pillion.text")

local M = {}

local MOST_LISTED = 1000

---@class pillion.Row
---@field sessionId string
---@field cwd string
---@field title? string
---@field updatedAt? string
---@field excerpt? string
---@field _meta? { pillion: { state: pillion.State } }

---@async
---@param query string
---@return pillion.Row[]
local function find(query)
  if query ~= "" then
    return server.request("_pillion/session/search", { query = query, cwd = config.root() }).sessions
  end
  local rows, cursor = {}, nil
  repeat
    local page = server.request("session/list", { cwd = config.root(), cursor = cursor })
    rows, cursor = vim.list_extend(rows, page.sessions), page.nextCursor
  until not cursor or #rows >= MOST_LISTED
  return rows
end

---@param stamp? string In UTC.
---@return string
function M.age(stamp)
  local year, month, day, hour, minute = (stamp or ""):match("^(%d+)-(%d+)-(%d+)T(%d+):(%d+)")
  if not year then return "" end
  -- Both are read as local times, so the zone drops out.
  local now = os.date("!*t") --[[@as osdateparam]]
  local stored = { year = year, month = month, day = day, hour = hour, min = minute, isdst = now.isdst }
  local minutes = (os.time(now) - os.time(stored)) / 60
  if minutes >= 48 * 60 then return ("%d days ago"):format(minutes / 1440) end
  if minutes >= 60 then return text.counted(math.floor(minutes / 60), "hour") .. " ago" end
  return minutes < 5 and "just now" or ("%d minutes ago"):format(minutes)
end

---@param row pillion.Row
---@return string
local function describe(row)
  local is_current = sessions.current ~= nil and sessions.current.id == row.sessionId
  local state = listing.state(row)
  local fact = is_current and "current"
    or state ~= "idle" and listing.STATE_NAMES[state]
    or M.age(row.updatedAt)
  local line = ("%s (%s)"):format(text.line(row.title or "Untitled", 60), fact)
  return text.line(row.excerpt and line .. ": " .. row.excerpt or line, math.max(vim.o.columns - 8, 20))
end

---@async
---@param prompt string
---@param query string
---@return pillion.Row?
local function choose(prompt, query)
  local rows = find(query)
  if #rows == 0 then
    async.fail(query == "" and "This folder has no sessions yet." or "No session has that text.")
  end
  return #rows == 1 and rows[1] or async.select(prompt, rows, describe)
end

---@async
---@param row pillion.Row
function M.turn_to(row)
  sessions.switch(row)
  events.emit("wants_chat")
end

---@async
function M.new()
  sessions.new()
  events.emit("wants_chat")
end

---@async
---@param query string Lists only the sessions that have this text.
function M.pick(query)
  local row = choose("Resume which session?", query)
  if row then M.turn_to(row) end
end

---@async
---@param id string The start of one will do. With none, it is the latest but the current one.
function M.resume(id)
  local current = sessions.current and sessions.current.id
  local rows = vim.tbl_filter(
    function(row) return vim.startswith(row.sessionId, id) and (id ~= "" or row.sessionId ~= current) end,
    find("")
  )
  if #rows == 0 then
    async.fail(id == "" and "This folder has no earlier session." or "No session has that id.")
  end
  local row = (id == "" or #rows == 1) and rows[1] or async.select("Resume which session?", rows, describe)
  if row then M.turn_to(row) end
end

---@async
---@param turn string|integer The number of the turn that the copy ends with. The last by default.
function M.fork(turn)
  local session = sessions.current
  if not session or #session.transcript.entries == 0 then async.fail("There is no conversation to fork.") end
  if turn ~= "" and not tostring(turn):find("^0*[1-9]%d*$") then
    async.fail("A fork takes the number of a turn, counted from 1, or nothing.")
  end
  M.turn_to(
    server.request("_pillion/session/fork", { sessionId = assert(session).id, turn = tonumber(turn) })
  )
  notice.say("This is a copy. :Pillion resume goes back to the first.")
end

---@async
---@param title string
function M.rename(title)
  if title == "" then async.fail("Give the session's new title.") end
  local session = sessions.current
  if not session or #session.transcript.entries == 0 then
    async.fail("There is no conversation to rename.")
  end
  server.request("_pillion/session/rename", { sessionId = assert(session).id, title = title })
  notice.say("Renamed the session.")
end

---@async
---@param query string
function M.export(query)
  local row = choose("Export which session?", query)
  if not row then return end
  local markdown = server.request("_pillion/session/export", { sessionId = row.sessionId }).text
  vim.cmd.tabnew()
  -- The model wrote this text, so it may set no option.
  vim.bo.modeline = false
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(vim.trim(markdown), "\n"))
  vim.bo.filetype, vim.bo.modified = "markdown", false
end

---@async
---@param query string
---@param is_sure boolean
function M.delete(query, is_sure)
  local row = choose("Delete which session?", query)
  if not row then return end
  local question = ("Delete “%s” for good?"):format(text.line(row.title or "Untitled", 50))
  if not is_sure and async.select(question, { "Keep it", "Delete it" }, tostring) ~= "Delete it" then
    return
  end
  server.request("session/delete", { sessionId = row.sessionId })
  sessions.forget(row.sessionId)
  stashed.take(row.sessionId)
  notice.say("Deleted the session.")
end

return M

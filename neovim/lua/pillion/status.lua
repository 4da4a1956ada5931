-- Sums Pillion up for a status line, and tells of what happens while the chat is out of sight.

local annotations = require("pillion.review.annotations")
local async = require("pillion.async")
local corner = require("pillion.corner")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local notice = require("pillion.notice")
local questions = require("pillion.questions")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local tasks = require("pillion.tasks")
local text = require("pillion.text")
local view = require("pillion.chat.view")

local M = {}

---@class pillion.Status
---@field state "stopped"|"idle"|"working"|"waiting" Of the current chat.
---@field others_waiting integer How many other chats wait for the user.
---@field others_working integer
---@field mode? string
---@field model? string
---@field tokens? integer In the context now.
---@field window? integer The model's, if it is known.
---@field cost? number In dollars, if all of it is known.
---@field hunks integer
---@field last_run? pillion.Standing Of the latest trial on the current chat's proposals.
---@field comments integer
---@field findings integer
---@field tasks integer
---@field queued integer

---@param session? pillion.Session
---@return "idle"|"working"|"waiting"
local function state_of(session)
  if not session then return "idle" end
  local waits = vim
    .iter(questions.waiting)
    :any(function(question) return question.session_id == session.id end)
  return waits and "waiting" or session.is_busy and "working" or "idle"
end

---@param state string
---@return integer
local function count_others(state)
  local function counts(session) return session ~= sessions.current and state_of(session) == state end
  return #vim.tbl_filter(counts, vim.tbl_values(sessions.all))
end

---@return pillion.Status
function M.get()
  local session = sessions.current
  local usage = session and session.usage
  local function chosen(id) return session and (sessions.option(session, id) or {}).currentValue end
  local last_run = session and hunks.last_run_of(session.id)
  local is_assumed = usage and vim.tbl_get(usage, "_meta", "pillion", "size_is_assumed")
  return {
    state = server.client and state_of(session) or "stopped",
    others_waiting = count_others("waiting"),
    others_working = count_others("working"),
    mode = chosen("mode"),
    model = chosen("model"),
    tokens = usage and usage.used,
    window = usage and not is_assumed and usage.size > 0 and usage.size or nil,
    cost = usage and usage.cost and usage.cost.amount,
    hunks = hunks.count(),
    last_run = last_run and last_run.standing,
    comments = #annotations.of_kind("comment"),
    findings = #annotations.of_kind("finding"),
    tasks = vim.tbl_count(tasks.running),
    queued = session and #session.queue or 0,
  }
end

---@param count integer
---@return string
local function tokens(count)
  if count >= 1e6 then return ("%.3gM"):format(count / 1e6) end
  return count >= 1000 and ("%.0fk"):format(count / 1000) or tostring(count)
end

local STANDINGS =
  { passed = "trial passed", failed = "trial failed", unclear = "tried", outdated = "changed since trial" }

--- What is most pressing comes first, since a narrow window cuts the end.
---@return string
function M.line()
  local status, parts = M.get(), {}
  local function add(part) parts[#parts + 1] = part or nil end
  add(status.state ~= "idle" and status.state)
  add(status.others_waiting > 0 and text.counted(status.others_waiting, "other chat") .. " waiting")
  add(status.others_working > 0 and text.counted(status.others_working, "other chat") .. " working")
  add(status.hunks > 0 and text.counted(status.hunks, "hunk"))
  add(STANDINGS[status.last_run])
  add(status.comments > 0 and text.counted(status.comments, "comment"))
  add(status.findings > 0 and text.counted(status.findings, "finding"))
  add(status.tasks > 0 and text.counted(status.tasks, "task"))
  add(status.mode)
  add(
    (status.tokens or 0) > 0
      and tokens(status.tokens) .. (status.window and "/" .. tokens(status.window) or " tokens")
  )
  add((status.cost or 0) > 0 and (status.cost < 0.01 and "<$0.01" or ("$%.2f"):format(status.cost)))
  return table.concat(parts, " · ")
end

---@param question pillion.Question
---@return string
local function hint_for(question)
  if questions.only_awaits_review(question) then return ":Pillion review, or :Pillion deny" end
  if question.kind == "undecided" then return ":Pillion allow tries it; or review, deny, chat" end
  if question.kind == "choice" then return ":Pillion chat shows the answers" end
  return ":Pillion allow, deny, or chat for all of it"
end

local function show_question()
  local question = not view.shows_end() and questions.waiting[1]
  if not question then return corner.show("question", nil) end
  local place = questions.waiting[2] and ("1 of %d: "):format(#questions.waiting) or ""
  corner.show("question", { place .. questions.describe(question, 240), hint_for(question) })
end

---@type pillion.Status?
local last
local update = events.throttled(30, function()
  show_question()
  local status = M.get()
  if vim.deep_equal(status, last) then return end
  last = status
  vim.api.nvim__redraw({ statusline = true, winbar = true, flush = false })
  vim.api.nvim_exec_autocmds("User", { pattern = "PillionStatus", modeline = false, data = status })
end)

for _, name in ipairs({ "changed", "review", "annotations", "started" }) do
  events.on(name, update)
end
events.autocmd({ "WinClosed", "WinScrolled", "TabEnter", "BufWinEnter" }, update)

events.on("turn_ended", function(ending)
  local session = sessions.get(ending.sessionId)
  local data = { session = session.id, status = ending.status }
  vim.api.nvim_exec_autocmds("User", { pattern = "PillionTurnEnded", modeline = false, data = data })
  if session == sessions.current and view.shows_end() or #session.queue > 0 then return end
  local whose = sessions.prefix(session.id)
  if ending.message then
    return (ending.status == "cancelled" and notice.say or notice.warn)(whose .. ending.message)
  end
  local last_words = vim
    .iter(session.transcript.entries)
    :rfind(function(entry) return entry.kind == "text" or entry.kind == "user" end)
  local answer = last_words and last_words.kind == "text" and last_words.text or ""
  async.run(function()
    hunks.list()
    local count = hunks.count(session.id)
    local to_review = count > 0 and (" %s to review."):format(text.counted(count, "hunk")) or ""
    local last_run = hunks.last_run_of(session.id)
    local tried = last_run and " " .. text.line(last_run.line) or ""
    notice.say(("%sDone.%s%s %s"):format(whose, to_review, tried, text.line(answer, 200)))
  end)
end)

-- A slash command's answer, and Pillion's own words, would otherwise go unseen.
events.on("session/update", function(params)
  local ours, session = vim.tbl_get(params.update, "_meta", "pillion") or {}, sessions.get(params.sessionId)
  if session.is_replaying or session == sessions.current and view.shows_end() then return end
  if ours.notice then notice.say(sessions.prefix(session.id) .. ours.notice) end
  if ours.answer then notice.say(sessions.prefix(session.id) .. params.update.content.text) end
end)

events.on("_pillion/session/closed", function(params)
  local is_current = sessions.get(params.sessionId) == sessions.current
  if is_current and not view.shows_end() then notice.say("This chat was closed from elsewhere.") end
end)

return M

-- The approvals and questions that wait for the user, of every session, and the answers to them.

local async = require("pillion.async")
local events = require("pillion.events")
local notice = require("pillion.notice")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local text = require("pillion.text")
local transcript = require("pillion.transcript")

local M = {}

--- A key that is pressed sooner than this after a question came was meant for the one before.
local READING_MS = 500

---@class pillion.Answer
---@field optionId string
---@field name string
---@field kind "allow_once"|"allow_always"|"reject_once"

---@class pillion.Question
---@field session_id string
---@field call_id string
---@field kind "permission"|"trust"|"spending"|"unsaved"|"undecided"|"choice"
---@field line string
---@field details string[] Markdown.
---@field patches pillion.Patch[]
---@field answers pillion.Answer[]
---@field asked_at integer When it came to the front.
---@field reply fun(outcome: table)

--- The first is in front: it is shown whole, and the keys answer it.
---@type pillion.Question[]
M.waiting = {}

---@param question pillion.Question
---@return pillion.Question[]
local function all_but(question)
  return vim.tbl_filter(function(other) return other ~= question end, M.waiting)
end

---@param question pillion.Question
function M.bring_forward(question)
  if not vim.list_contains(M.waiting, question) then return end
  M.waiting, question.asked_at = { question, unpack(all_but(question)) }, vim.uv.now()
  events.emit("changed")
end

---@param question pillion.Question
---@return boolean
function M.is_current(question) return sessions.current ~= nil and question.session_id == sessions.current.id end

--- Whether it is a command that cannot be tried on the proposals, so that the review comes first.
---@param question pillion.Question
---@return boolean
function M.only_awaits_review(question)
  return question.kind == "undecided" and question.answers[1].optionId ~= "try_once"
end

--- One that only waits for the review must not hide one that can be answered. The current chat's comes first.
---@return pillion.Question?
local function most_pressing()
  local answerable = vim.tbl_filter(
    function(question) return not M.only_awaits_review(question) end,
    M.waiting
  )
  return vim.iter(answerable):find(M.is_current) or answerable[1] or M.waiting[1]
end

local function choose_front()
  local front = most_pressing()
  if front then M.bring_forward(front) end
end

--- The question's line, after the name of its chat if that is not the current one.
---@param question pillion.Question
---@param width? integer Of the line without the name.
---@return string
function M.describe(question, width)
  return sessions.prefix(question.session_id) .. text.line(question.line, width)
end

---@param question pillion.Question
---@param outcome? table
---@return boolean was_waiting
local function close(question, outcome)
  if not vim.list_contains(M.waiting, question) then return false end
  local was_in_front = question == M.waiting[1]
  M.waiting = all_but(question)
  if was_in_front then choose_front() end
  question.reply(outcome or { outcome = "cancelled" })
  events.emit("changed")
  return true
end

---@async
server.answers["session/request_permission"] = function(params)
  local ours = params._meta.pillion
  local outcome = async.await(function(done)
    table.insert(M.waiting, {
      session_id = params.sessionId,
      call_id = params.toolCall.toolCallId,
      kind = ours.kind,
      line = ours.line,
      details = transcript.texts_of(params.toolCall.content or {}),
      patches = ours.patches,
      answers = params.options,
      asked_at = vim.uv.now(),
      reply = done,
    })
    if M.only_awaits_review(M.waiting[1]) then choose_front() end
    events.emit("changed")
    vim.api.nvim_exec_autocmds("User", {
      pattern = "PillionQuestion",
      modeline = false,
      data = { line = ours.line, session = params.sessionId },
    })
  end)
  return { outcome = outcome }
end

events.on("_pillion/permission_withdrawn", function(params)
  for _, question in ipairs(M.waiting) do
    if question.session_id == params.sessionId and question.call_id == params.toolCallId then
      close(question)
    end
  end
end)
events.on("_pillion/session/closed", function(params)
  for _, question in ipairs(M.waiting) do
    if question.session_id == params.sessionId then close(question) end
  end
end)
events.on("turned", function()
  local front = most_pressing()
  if front and M.is_current(front) and not M.is_current(M.waiting[1]) then M.bring_forward(front) end
end)
events.on("stopped", function() vim.tbl_map(close, M.waiting) end)

---@param question pillion.Question
---@param answer pillion.Answer
---@param reason? string
function M.answer(question, answer, reason)
  local outcome = { outcome = "selected", optionId = answer.optionId, _meta = reason and { reason = reason } }
  if not close(question, outcome) then notice.say("That question no longer waits, so nothing was done.") end
end

--- The only one that waits, or the one that the user picks.
---@async
---@return pillion.Question?
local function meant()
  if #M.waiting == 0 then async.fail("Nothing waits for an answer.") end
  if #M.waiting == 1 then return M.waiting[1] end
  return async.select("Answer which?", M.waiting, function(question) return M.describe(question) end)
end

---@async
---@param question? pillion.Question
---@param which string
local function allow(question, which)
  if not question then return end
  if M.only_awaits_review(question) and not tonumber(which) then
    async.fail("It waits for your review. :Pillion review lists the hunks.")
  end
  local function of_kind(kind)
    return vim.tbl_filter(function(answer) return answer.kind == kind end, question.answers)
  end
  local fitting = { question.answers[tonumber(which)] }
  if which == "always" or which == "" and question.kind == "trust" then
    fitting = { of_kind("allow_always")[1] }
  elseif which == "" and question.kind == "undecided" then
    -- `Accept all and run` changes the user's files, so it must be asked for by its number.
    fitting = { question.answers[1] }
  elseif which == "" then
    fitting = of_kind("allow_once")
  end
  if #fitting == 0 then async.fail(("`%s` is no answer to this question."):format(which)) end
  local answer = #fitting == 1 and fitting[1]
    or async.select(text.line(question.line), fitting, function(answer) return text.line(answer.name) end)
  if answer then M.answer(question, answer) end
end

---@async
---@param which string Nothing, `always`, or an answer's number.
function M.allow(which) allow(meant(), which) end

--- For answers by a key.
function M.check_was_read()
  local front = M.waiting[1]
  if front and vim.uv.now() - front.asked_at < READING_MS then
    async.fail("That question has only just come. Read it, and press again.")
  end
end

---@async
function M.allow_by_key()
  M.check_was_read()
  allow(M.waiting[1] or meant(), vim.v.count > 0 and tostring(vim.v.count) or "")
end

---@param question? pillion.Question
---@param reason string
local function deny(question, reason)
  -- The server puts the refusal last.
  if question then M.answer(question, question.answers[#question.answers], reason ~= "" and reason or nil) end
end

---@async
---@param reason string
function M.deny(reason) deny(meant(), reason) end

---@async
function M.deny_by_key()
  M.check_was_read()
  deny(M.waiting[1] or meant(), "")
end

return M

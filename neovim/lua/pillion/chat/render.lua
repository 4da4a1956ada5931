-- Turns a transcript's entries, and all that waits at its end, into lines of Markdown.

local config = require("pillion.config")
local hunks = require("pillion.review.hunks")
local notice = require("pillion.notice")
local questions = require("pillion.questions")
local sessions = require("pillion.sessions")
local text = require("pillion.text")

local M = {}

--- What `<CR>` acts on.
---@class pillion.Target
---@field question? pillion.Question
---@field answer? pillion.Answer With none, the question is only named, and waits behind another.
---@field queued? string A waiting message's id.

---@class pillion.Block
---@field lines string[]
---@field marks { row: integer, group: string, stop: integer? }[] Rows count from one. No `stop` is the whole line.
---@field targets table<integer, pillion.Target>
---@field fold? "open"|"closed" All but a leading blank line is one fold.

local ICONS = {
  pending = { "○", "PillionMuted" },
  in_progress = { "●", "PillionRunning" },
  done = { "✓", "PillionDone" },
  completed = { "✓", "PillionDone" },
  proposed = { "±", "PillionProposed" },
}
local FAILED = { "✗", "PillionFailed" }
--- The tools whose patches say all that their output does.
local IS_EDIT = { edit = true, write = true, apply_patch = true }
local DIFF_GROUPS = { ["+"] = "PillionAdd", ["-"] = "PillionDelete" }

---@param block pillion.Block
---@param lines string[]
---@param group? string
---@param target? pillion.Target
local function add(block, lines, group, target)
  for _, line in ipairs(lines) do
    table.insert(block.lines, line)
    block.targets[#block.lines] = target
    if group then table.insert(block.marks, { row = #block.lines, group = group }) end
  end
end

---@param block pillion.Block
---@param icon string[] With its group.
---@param line string
---@param group? string
local function add_with_icon(block, icon, line, group)
  add(block, { icon[1] .. " " .. text.line(line) }, group or "PillionCall")
  table.insert(block.marks, { row = #block.lines, group = icon[2], stop = #icon[1] })
end

--- A fence that is left open would make code of all that follows.
---@param markdown string
---@return string[]
local function closed(markdown)
  local lines, open = text.lines((markdown:gsub("^%s*\n", ""):gsub("%s+$", ""))), nil
  for _, line in ipairs(lines) do
    local fence, rest = line:match("^%s*(```+)([^`]*)$")
    if not fence then
      fence, rest = line:match("^%s*(~~~+)(.*)$")
    end
    if fence and not open then
      open = fence
    elseif fence and open and vim.startswith(fence, open) and not rest:find("%S") then
      open = nil
    end
  end
  return vim.list_extend(lines, { open })
end

---@param block pillion.Block
---@param patches pillion.Patch[]
local function add_patches(block, patches)
  for _, patch in ipairs(patches) do
    local fence, is_in_body = text.fence(patch.diff), false
    add(block, { fence .. "diff" })
    for _, line in ipairs(text.exact_lines(patch.diff)) do
      is_in_body = is_in_body or vim.startswith(line, "@@")
      add(block, { line }, is_in_body and DIFF_GROUPS[line:sub(1, 1)] or nil)
    end
    add(block, { fence })
  end
end

---@param block pillion.Block
---@param steps pillion.Step[]
local function add_steps(block, steps)
  for _, step in ipairs(steps) do
    local icon = ICONS[step.status]
    add_with_icon(
      block,
      { "  " .. icon[1], icon[2] },
      step.content,
      step.status == "completed" and "PillionMuted" or nil
    )
  end
end

---@type table<string, fun(block: pillion.Block, entry: pillion.Entry)>
local RENDERERS = {}

function RENDERERS.user(block, entry)
  add(block, { "## You" }, "PillionYou")
  add(block, closed(entry.text), "PillionMessage")
end

function RENDERERS.heading(block) add(block, { "## Pillion" }, "PillionAgent") end
function RENDERERS.text(block, entry) add(block, closed(entry.text)) end
RENDERERS.answer = RENDERERS.text
function RENDERERS.notice(block, entry) add(block, closed(entry.text), "PillionMuted") end

function RENDERERS.thought(block, entry)
  add(block, { "∴ Reasoning" }, "PillionMuted")
  add(block, closed(entry.text), "PillionMuted")
  block.fold = "closed"
end

--- What a command has changed, for the end of its heading.
---@param call pillion.Call
---@return string?
local function changed_files(call)
  local patches = call.patches or {}
  local count = #patches + (call.patches_left_out or 0)
  if count == 0 then return end
  return " · changed " .. (count == 1 and patches[1] and patches[1].name or text.counted(count, "file"))
end

function RENDERERS.call(block, entry)
  local call = assert(entry.call)
  local gist = call.gist and call.gist ~= "" and " · " .. call.gist or ""
  local title = entry.text
  if call.tool == "shell" then
    local agent = call.agent and ("[%s] "):format(call.agent) or ""
    title = agent .. "$ " .. title:sub(#agent + 1)
  end
  local patches = call.patches or {}
  local is_command = not IS_EDIT[call.tool]
  local changed = is_command and changed_files(call) or ""
  add_with_icon(block, ICONS[call.status] or FAILED, title .. gist .. changed)
  local heading_count = #block.lines
  if call.plan then
    add_steps(block, call.plan)
  else
    if is_command or not patches[1] then add(block, closed(call.output or "")) end
    add_patches(block, patches)
    local left_out = call.patches_left_out or 0
    if left_out > 0 then
      add(block, { ("The review has %s."):format(text.counted(left_out, "more file")) }, "PillionMuted")
    end
  end
  if #block.lines > heading_count then block.fold = call.by_user and "open" or "closed" end
end

function RENDERERS.ending(block, entry)
  add(block, closed(entry.text), entry.is_failure and "PillionFailed" or "PillionMuted")
  add(block, text.lines(entry.summary or ""))
  add(block, text.lines(entry.usage or ""), "PillionMuted")
end

local IS_TERSE = { call = true, thought = true }

---@param entry pillion.Entry
---@param previous? pillion.Entry
---@return pillion.Block
function M.entry(entry, previous)
  local block = { lines = {}, marks = {}, targets = {} }
  local is_joined = not previous
    or previous.kind == "heading"
    or IS_TERSE[previous.kind] and IS_TERSE[entry.kind]
  if not is_joined then add(block, { "" }) end
  RENDERERS[entry.kind](block, entry)
  return block
end

---@param block pillion.Block
---@param question pillion.Question
local function add_question(block, question)
  local line = text.line(question.line)
  local is_current = questions.is_current(question)
  add(block, { "" })
  if not is_current then
    add(block, { sessions.name(question.session_id) .. " waits for you." }, "PillionMuted")
  end
  for _, raw in ipairs(question.details) do
    local detail = table.concat(text.exact_lines(raw), "\n")
    local lines, facts = closed(detail), detail:match("^```\n(.*)\n```%s*$")
    -- A short command is all in the line, and so is what a command waits for.
    local is_repeated = #lines == 3 and line:find("`" .. lines[2] .. "`", 1, true)
      or question.kind == "undecided" and line:find(detail, 1, true)
    if not is_repeated then add(block, facts and text.lines(facts) or lines, facts and "PillionMuted") end
  end
  add_patches(block, question.patches)
  -- Last, so that a small window shows it with its answers.
  add(block, { (is_current and "" or "In another session: ") .. line }, "PillionQuestion")
  for index, answer in ipairs(question.answers) do
    local label = ("  [%d] %s"):format(index, text.line(answer.name))
    add(block, { label }, "PillionOption", { question = question, answer = answer })
  end
  local has_keys = config.get("keys")
  local hint = has_keys and "ga allows, 2ga picks [2], gd denies" or ":Pillion allow [NUMBER], or deny"
  if questions.only_awaits_review(question) then
    hint = ":Pillion review lists the hunks"
  elseif question.kind == "undecided" and has_keys then
    hint = "ga tries, 2ga picks [2], gd denies"
  end
  if question.kind == "choice" then
    hint = (has_keys and "1ga" or ":Pillion allow 1") .. " picks [1], or send a message"
  end
  add(block, { hint }, "PillionMuted")
end

local STANDING_GROUPS =
  { passed = "PillionDone", failed = "PillionFailed", unclear = "PillionMuted", outdated = "PillionQuestion" }

local WELCOME = {
  "Write below. @ adds a file, / a command,",
  "and ! runs a command of your own.",
  "",
  ":Pillion resume    the last session",
  ":Pillion sessions  all of them",
  ":Pillion overview  what runs or waits",
  ":help pillion      the rest",
}

--- What is not history yet. Its last line is never an answer, since that is where the cursor rests.
---@param session? pillion.Session
---@return pillion.Block
function M.tail(session)
  local block = { lines = {}, marks = {}, targets = {} }
  if not session or #session.transcript.entries == 0 then add(block, WELCOME, "PillionMuted") end
  local plan = session and session.transcript.plan or {}
  if vim.iter(plan):any(function(step) return step.status ~= "completed" end) then
    add(block, { "", "Plan" }, "PillionAgent")
    add_steps(block, plan)
  end
  local last_run = session and hunks.last_run_of(session.id)
  if last_run then add(block, { "", text.line(last_run.line) }, STANDING_GROUPS[last_run.standing]) end
  if session and session.was_closed_elsewhere then
    add(block, { "", "This chat was closed from elsewhere." }, "PillionMuted")
  elseif session and session.transcript.is_interrupted and not session.is_busy then
    add(block, { "", "The last turn was interrupted." }, "PillionQuestion")
    add(block, { ":Pillion continue goes on with it." }, "PillionMuted")
  end
  local queue = vim.tbl_filter(function(message) return not message.held end, session and session.queue or {})
  for index, message in ipairs(queue) do
    if index == 1 then add(block, { "" }) end
    local line = (message.steers and "Steers: " or "Queued: ") .. text.line(message.text, 200)
    add(block, { line }, "PillionRunning", { queued = message.id })
  end
  -- The one that the keys answer comes last, so that a small window shows it.
  for index, question in vim.iter(ipairs(questions.waiting)):skip(1) do
    if index == 2 then add(block, { "" }) end
    local line = "Later: " .. questions.describe(question, 200)
    add(block, { line }, "PillionRunning", { question = question })
  end
  if questions.waiting[1] then add_question(block, questions.waiting[1]) end
  if notice.last_problem then add(block, { "", unpack(closed(notice.last_problem)) }, "PillionFailed") end
  add(block, { "" })
  return block
end

return M

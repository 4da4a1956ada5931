-- A session's conversation as a list of entries, built from the server's updates alone.

local M = {}

---@class pillion.Patch
---@field path string
---@field name string
---@field diff string

---@class pillion.Step
---@field content string
---@field status "pending"|"in_progress"|"completed"

---@class pillion.Entry
---@field kind "user"|"heading"|"text"|"thought"|"notice"|"answer"|"call"|"ending"
---@field text string For a call, its title.
---@field revision integer Grows with each change, so that only what has changed is drawn again.
---@field is_failure? boolean Of an ending.
---@field usage? string Of an ending.
---@field summary? string Of an ending: the files that its turn has changed, as a line of Markdown.
---@field call? pillion.Call

---@class pillion.Call
---@field id string
---@field status string "pending", "in_progress", or how it ended.
---@field tool? string
---@field by_user? boolean
---@field agent? string The subagent that made it.
---@field gist? string
---@field output? string Markdown.
---@field patches? pillion.Patch[]
---@field patches_left_out? integer How many more files a command has changed than `patches` has.
---@field path? string
---@field plan? pillion.Step[]

---@class pillion.Transcript
---@field entries pillion.Entry[]
---@field calls table<string, pillion.Entry>
---@field plan pillion.Step[]
---@field streaming? pillion.Entry The text or thought that the next chunk of its kind goes on with.
---@field needs_heading? boolean
---@field is_interrupted? boolean The last turn was interrupted, and can be continued.

---@return pillion.Transcript
function M.new() return { entries = {}, calls = {}, plan = {} } end

---@param transcript pillion.Transcript
---@param kind string
---@param text string
---@return pillion.Entry
local function add(transcript, kind, text)
  local entry = { kind = kind, text = text, revision = 0 }
  table.insert(transcript.entries, entry)
  return entry
end

---@param transcript pillion.Transcript
local function begin_reply(transcript)
  if transcript.needs_heading then add(transcript, "heading", "") end
  transcript.needs_heading, transcript.streaming = false, nil
end

---@param entry pillion.Entry
local function touch(entry) entry.revision = entry.revision + 1 end

---@param transcript pillion.Transcript
---@param kind "text"|"thought"
---@param text string
local function stream(transcript, kind, text)
  local entry = transcript.streaming
  if entry and entry.kind == kind then
    entry.text = entry.text .. text
    touch(entry)
  elseif text:find("%S") then
    begin_reply(transcript)
    transcript.streaming = add(transcript, kind, text)
  end
end

--- The text blocks of a call's content.
---@param content table[]
---@return string[]
function M.texts_of(content)
  return vim.iter(content):map(function(block) return vim.tbl_get(block, "content", "text") end):totable()
end

---@type table<string, fun(transcript: pillion.Transcript, update: table, ours: table)>
local TAKERS = {}

function TAKERS.user_message_chunk(transcript, update, ours)
  -- The text says where an image stood.
  if update.content.type ~= "text" then return end
  add(transcript, "user", update.content.text)
  transcript.needs_heading = true
  if ours.command then return end
  transcript.streaming = nil
  transcript.is_interrupted = false
end

function TAKERS.agent_message_chunk(transcript, update, ours)
  if ours.endsReply then transcript.streaming = nil end
  if ours.notice then
    add(transcript, "notice", ours.notice)
  elseif ours.answer then
    add(transcript, "answer", update.content.text)
  else
    stream(transcript, "text", update.content.text or "")
  end
end

function TAKERS.agent_thought_chunk(transcript, update)
  stream(transcript, "thought", update.content.text or "")
end

function TAKERS.tool_call(transcript, update, ours)
  -- The user's and the subagents' calls can come in the middle of a sentence.
  if not ours.byUser and not (ours.agent and transcript.streaming) then begin_reply(transcript) end
  local entry = add(transcript, "call", update.title)
  entry.call = {
    id = update.toolCallId,
    status = "pending",
    tool = ours.tool,
    by_user = ours.byUser,
    agent = ours.agent,
  }
  transcript.calls[update.toolCallId] = entry
  TAKERS.tool_call_update(transcript, update, {})
end

function TAKERS.tool_call_update(transcript, update, ours)
  local entry = transcript.calls[update.toolCallId]
  local call = entry and entry.call
  if not call then return end
  entry.text = update.title or entry.text
  call.status, call.gist = ours.status or update.status or call.status, ours.gist or call.gist
  call.patches = ours.patches or call.patches
  call.patches_left_out = ours.patchesLeftOut or call.patches_left_out
  call.path = vim.tbl_get(update, "locations", 1, "path") or call.path
  call.output = update.content and table.concat(M.texts_of(update.content), "\n") or call.output
  touch(entry)
end

function TAKERS.plan(transcript, update)
  transcript.plan = update.entries
  -- Calls run in order, so the plan is that of the last one to have ended.
  local entry = vim.iter(transcript.entries):rfind(
    function(entry) return entry.call and entry.call.tool == "todo" and entry.call.status == "done" end
  )
  if not entry then return end
  entry.call.plan = update.entries
  touch(entry)
end

---@param transcript pillion.Transcript
---@param update table A `session/update`. Those that are no part of the conversation are passed over.
function M.take(transcript, update)
  local taker = TAKERS[update.sessionUpdate]
  if taker then taker(transcript, update, vim.tbl_get(update, "_meta", "pillion") or {}) end
end

---@param transcript pillion.Transcript
---@param ending { status: string, message: string?, usage: string?, summary: string? }
function M.end_turn(transcript, ending)
  transcript.streaming, transcript.needs_heading = nil, false
  transcript.is_interrupted = ending.status == "interrupted"
  if not ending.message and not ending.usage and not ending.summary then return end
  local entry = add(transcript, "ending", ending.message or "")
  entry.usage, entry.is_failure = ending.usage, ending.status ~= "done" and ending.status ~= "cancelled"
  entry.summary = ending.summary
end

return M

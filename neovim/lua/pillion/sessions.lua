-- The open sessions, each as the server last described it, and which of them is the current one.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local paths = require("pillion.paths")
local server = require("pillion.server")
local text = require("pillion.text")
local transcript = require("pillion.transcript")

local M = {}

---@class pillion.Option
---@field id string
---@field name string
---@field currentValue string
---@field options { value: string, description: string? }[]

---@class pillion.Queued
---@field id string
---@field text string
---@field steers boolean
---@field held boolean It waited for a turn that was interrupted, and will not run.

---@class pillion.Session
---@field id string
---@field folder string
---@field title? string
---@field transcript pillion.Transcript
---@field options pillion.Option[]
---@field commands { name: string, description: string, input: { hint: string }? }[]
---@field queue pillion.Queued[]
---@field usage? { used: integer, size: integer, cost: { amount: number }?, _meta: table? }
---@field is_busy boolean
---@field is_stale boolean The transcript is not the whole conversation, and needs a replay.
---@field is_closed boolean The server that had it open is gone, or it was closed from elsewhere.
---@field was_closed_elsewhere? boolean
---@field is_in_background? boolean It is followed because it was at work, and the user has not turned to it.
---@field is_deleted? boolean
---@field is_replaying? boolean
---@field prompts_open integer

---@type table<string, pillion.Session>
M.all = {}
---@type pillion.Session?
M.current = nil

--- Those who wait for their turn to change the current session. Nil while nobody is changing it.
---@type function[]?
local waiting

--- The titles of the sessions that have been listed, open or not, by id.
---@type table<string, string>
local titles = {}

local NOT_FOUND = -32002
local NAME_WIDTH = 24

--- One that is first heard of in an update was restored by the server, for its review.
---@param id string
---@return pillion.Session
function M.get(id)
  M.all[id] = M.all[id]
    or {
      id = id,
      folder = config.root(),
      transcript = transcript.new(),
      options = {},
      commands = {},
      queue = {},
      is_busy = false,
      is_stale = true,
      is_closed = false,
      prompts_open = 0,
    }
  return M.all[id]
end

---@param session pillion.Session
---@param id "mode"|"model"|"effort"
---@return pillion.Option?
function M.option(session, id)
  return vim.iter(session.options):find(function(option) return option.id == id end)
end

--- A session's title in quotes, short enough to stand before a message.
---@param id string
---@return string
function M.name(id)
  local title = M.all[id] and M.all[id].title or titles[id]
  return ("“%s”"):format(text.line(title or "Untitled", NAME_WIDTH))
end

--- What stands before news of a session: its name, or nothing for the current one.
---@param id string
---@return string
function M.prefix(id) return M.current and M.current.id == id and "" or M.name(id) .. ": " end

---@param rows pillion.Row[]
function M.take_titles(rows)
  for _, row in ipairs(rows) do
    titles[row.sessionId] = row.title
    local session = M.all[row.sessionId]
    if session and row.title and row.title ~= "" then session.title = row.title end
  end
  events.emit("changed")
end

--- Whether a turn runs or is about to, whoever has sent it, or a command of this Neovim's user does.
---@param session pillion.Session
---@return boolean
function M.is_at_work(session)
  return session.is_busy
    or session.prompts_open > 0
    or vim.iter(session.queue):any(function(queued) return not queued.held end)
end

--- Runs `change` after those before it, so that a prompt never overtakes the opening of its session.
---@async
---@param change async fun()
---@return pillion.Session? current
local function in_turn(change)
  if waiting then async.await(function(done) table.insert(waiting, done) end) end
  waiting = waiting or {}
  local went_well, fault = pcall(change)
  local current, following = M.current, table.remove(waiting, 1)
  if following then
    vim.schedule(following)
  else
    waiting = nil
    events.emit("turned")
  end
  events.emit("changed")
  if not went_well then error(fault, 0) end
  return current
end

---@async
---@param folder string
local function start(folder)
  server.start()
  local added = { { uri = paths.uri(folder), name = folder } }
  server.notify("workspace/didChangeWorkspaceFolders", { event = { added = added, removed = added } })
  local started = server.request("session/new", { cwd = folder, mcpServers = {} })
  local session = M.get(started.sessionId)
  session.folder, session.options, session.is_stale = folder, started.configOptions, false
  M.current = session
end

--- Whether the transcript needs a replay, and can have one. The stream of a turn that this connection already
--- follows would mix with it, and so would the answer to a command.
---@param session pillion.Session
---@return boolean
local function can_replay(session)
  return session.is_stale and not session.is_busy and session.prompts_open == 0
end

--- Opens the session, which makes it the server's current one.
---@async
---@param session pillion.Session
---@return pillion.Fault?
local function open(session)
  local replays = can_replay(session)
  local before = session.transcript
  if replays then
    session.transcript, session.is_replaying, session.queue = transcript.new(), true, {}
  end
  local params = { sessionId = session.id, cwd = session.folder, mcpServers = {} }
  local opened, fault = server.try(replays and "session/load" or "session/resume", params)
  session.is_replaying = false
  if fault then
    session.transcript = before
    return fault
  end
  session.options, session.is_closed, session.is_stale =
    opened.configOptions, false, session.is_stale and not replays
  session.was_closed_elsewhere = false
  events.emit("session_opened", session)
end

--- Whether `mode` allows more than the mode that the session has. The server lists the strictest first.
---@param session pillion.Session
---@param mode string
---@return boolean
local function would_raise_mode(session, mode)
  local option = assert(M.option(session, "mode"))
  local modes = vim.tbl_map(function(choice) return choice.value end, option.options)
  return vim.fn.index(modes, mode) > vim.fn.index(modes, option.currentValue)
end

--- Opens the current session again, or a new one if it is not stored. The user's choices are made again, since the
--- server stores none before the first prompt. A restart never raises the mode.
---@async
---@param session pillion.Session
local function reopen(session)
  local chosen = session.options
  local fault = open(session)
  if fault and (fault.is_lost or session.title and fault.code ~= NOT_FOUND) then async.fail(fault.message) end
  if fault then
    session.is_deleted = true
    start(session.folder)
  end
  local current = assert(M.current)
  for _, option in ipairs(chosen) do
    local differs = option.currentValue ~= (M.option(current, option.id) or {}).currentValue
    if differs and not (option.id == "mode" and would_raise_mode(current, option.currentValue)) then
      M.choose(current, option.id, option.currentValue)
    end
  end
end

---@async
---@param session pillion.Session
---@param id string
---@param value string
function M.choose(session, id, value)
  local params = { sessionId = session.id, configId = id, value = value }
  session.options = server.request("session/set_config_option", params).configOptions
  events.emit("changed")
end

--- The current session, once it is open and its transcript is whole. It starts one if there is none.
---@async
---@return pillion.Session
function M.ready()
  return assert(in_turn(function()
    local session = M.current
    if not session then return start(config.root()) end
    if session.is_closed then return reopen(session) end
    if can_replay(session) then open(session) end
  end))
end

---@async
function M.new()
  events.emit("turning")
  in_turn(function() start(config.root()) end)
end

---@param row pillion.Row
---@return pillion.Session
local function of_row(row)
  local session = M.get(row.sessionId)
  session.folder = row.cwd or session.folder
  session.title = row.title or session.title
  return session
end

---@async
---@param row pillion.Row
function M.switch(row)
  events.emit("turning")
  in_turn(function()
    local session = of_row(row)
    local fault = open(session)
    if fault then async.fail(fault.message) end
    session.is_in_background = false
    M.current = session
  end)
end

--- Follows these sessions beside the current one, which is opened again if it is closed. With no current session, the
--- first of them becomes that.
---@async
---@param rows pillion.Row[]
---@param starts_server? boolean It also makes a session that cannot be opened a failure.
function M.join(rows, starts_server)
  in_turn(function()
    if starts_server then server.start() end
    local last_opened, refusal
    for _, row in ipairs(rows) do
      local session = of_row(row)
      if server.client and session ~= M.current and can_replay(session) then
        local fault = open(session)
        if not fault then
          last_opened = session
          M.current = M.current or session
          session.is_in_background = session ~= M.current
          -- Its turn may run in a process that sends nothing here, as that of `pillion exec` does.
          session.is_stale = session ~= M.current and not session.is_busy
        elseif fault.code ~= NOT_FOUND then
          refusal = fault.message
        end
      end
    end
    local current = server.client and M.current
    if current and current.is_closed then
      reopen(current)
    elseif current and last_opened and last_opened ~= current then
      open(current)
    end
    if refusal and starts_server then async.fail(refusal) end
  end)
end

--- Replays the current session if it needs that, and can now have it.
function M.catch_up()
  local session = M.current
  if session and session.is_stale and not session.is_closed and server.client then async.run(M.ready) end
end

--- Forgets a session that this Neovim has deleted.
---@param id string
function M.forget(id)
  M.get(id).is_deleted = true
  if M.current == M.all[id] then M.current = nil end
  M.all[id] = nil
  events.emit("turned")
  events.emit("changed")
end

--- Listens to a notification about one session.
---@param method string
---@param listener fun(session: pillion.Session, params: table)
local function on(method, listener)
  events.on(method, function(params)
    listener(M.get(params.sessionId), params)
    events.emit("changed")
  end)
end

on("session/update", function(session, params)
  local update = params.update
  transcript.take(session.transcript, update)
  session.options = update.configOptions or session.options
  session.commands = update.availableCommands or session.commands
  -- The server names a session when its first turn has ended.
  local is_prompt = update.sessionUpdate == "user_message_chunk"
    and not vim.tbl_get(update, "_meta", "pillion", "command")
  if is_prompt then session.title = session.title or update.content.text end
  if update.sessionUpdate == "usage_update" then session.usage = update end
  if update.sessionUpdate == "session_info_update" then session.title = update.title end
end)
on("_pillion/turn/started", function(session) session.is_busy = true end)
on("_pillion/turn/ended", function(session, ending)
  transcript.end_turn(session.transcript, ending)
  session.is_busy = false
  if session.is_replaying then return end
  events.emit("turn_ended", ending)
  M.catch_up()
end)
on("_pillion/queue/changed", function(session, params) session.queue = params.messages end)
on("_pillion/session/started", function(session, params)
  session.folder, session.options, session.is_stale = params.cwd, params.configOptions, false
  if not params.current then return end
  M.current = session
  events.emit("turned")
end)
on("_pillion/rewind/done", function(session)
  session.is_stale = true
  M.catch_up()
end)

---@param session pillion.Session
local function mark_closed(session)
  session.is_busy = false
  session.is_stale = true
  session.is_closed = true
  session.queue = {}
end

on("_pillion/session/closed", function(session)
  mark_closed(session)
  session.was_closed_elsewhere = true
end)
events.on("stopped", function()
  for _, session in pairs(M.all) do
    mark_closed(session)
  end
  events.emit("changed")
end)

return M

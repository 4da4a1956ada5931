-- The open sessions, each as the server last described it, and which of them is the current one.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local server = require("pillion.server")
local transcript = require("pillion.transcript")

local M = {}

---@class pillion.Option
---@field id string
---@field name string
---@field currentValue string
---@field options { value: string, description: string? }[]

---@class pillion.Session
---@field id string
---@field folder string
---@field title? string
---@field transcript pillion.Transcript
---@field options pillion.Option[]
---@field commands { name: string, description: string, input: { hint: string }? }[]
---@field queue { id: string, text: string, steers: boolean }[]
---@field usage? { used: integer, size: integer, cost: { amount: number }?, _meta: table? }
---@field is_busy boolean
---@field is_stale boolean The transcript is not the whole conversation, and needs a replay.
---@field is_closed boolean The server that had it open is gone.
---@field is_replaying? boolean
---@field prompts_open integer

---@type table<string, pillion.Session>
M.all = {}
---@type pillion.Session?
M.current = nil

--- Those who wait for their turn to change the current session. Nil while nobody is changing it.
---@type function[]?
local waiting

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

--- Runs `change` after those before it, so that a prompt never overtakes the opening of its session.
---@async
---@param change async fun()
---@return pillion.Session
local function in_turn(change)
  if waiting then async.await(function(done) table.insert(waiting, done) end) end
  waiting = waiting or {}
  local went_well, fault = pcall(change)
  local current, following = M.current, table.remove(waiting, 1)
  if following then
    vim.schedule(following)
  else
    waiting = nil
  end
  events.emit("changed")
  if not went_well then error(fault, 0) end
  return assert(current)
end

---@async
---@param folder string
local function start(folder)
  server.start()
  local added = { { uri = vim.uri_from_fname(folder), name = folder } }
  server.notify("workspace/didChangeWorkspaceFolders", { event = { added = added, removed = added } })
  local started = server.request("session/new", { cwd = folder, mcpServers = {} })
  local session = M.get(started.sessionId)
  session.folder, session.options, session.is_stale = folder, started.configOptions, false
  M.current = session
end

---@async
---@param session pillion.Session
---@return pillion.Fault?
local function open(session)
  -- A replay would mix with the stream of a running turn, or with the answer to a command.
  local replays = session.is_stale and not session.is_busy and session.prompts_open == 0
  local before = session.transcript
  if replays then
    session.transcript, session.is_replaying = transcript.new(), true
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
  M.current = session
end

--- A new process starts from the settings, and the user may have chosen a stricter mode.
---@async
---@param session pillion.Session
local function reopen(session)
  local chosen, fault = session.options, open(session)
  -- A session is stored with its first prompt.
  if fault and #session.transcript.entries > 0 and fault.code ~= -32002 then async.fail(fault.message) end
  if fault then start(session.folder) end
  local current = assert(M.current)
  for _, option in ipairs(chosen) do
    if option.currentValue ~= (M.option(current, option.id) or {}).currentValue then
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
  return in_turn(function()
    local session = M.current
    if not session then return start(config.root()) end
    if session.is_closed then return reopen(session) end
    if session.is_stale and not session.is_busy and session.prompts_open == 0 then open(session) end
  end)
end

---@async
---@return pillion.Session
function M.new()
  return in_turn(function() start(config.root()) end)
end

---@async
---@param row { sessionId: string, cwd: string?, title: string? }
function M.switch(row)
  in_turn(function()
    local session = M.get(row.sessionId)
    session.folder, session.title = row.cwd or session.folder, row.title or session.title
    local fault = open(session)
    if fault then async.fail(fault.message) end
  end)
end

--- Replays the current session if it needs that, and can now have it.
function M.catch_up()
  if M.current and M.current.is_stale and server.client then async.run(M.ready) end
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
  if session.is_replaying then return end
  session.is_busy = false
  events.emit("turn_ended", ending)
  M.catch_up()
end)
on("_pillion/queue/changed", function(session, params) session.queue = params.messages end)
on("_pillion/session/started", function(session, params)
  session.folder, session.options, session.is_stale = params.cwd, params.configOptions, false
  if params.current then M.current = session end
end)
on("_pillion/rewind/done", function(session)
  session.is_stale = true
  M.catch_up()
end)

events.on("stopped", function()
  for _, session in pairs(M.all) do
    session.is_busy, session.is_stale, session.is_closed, session.queue = false, true, true, {}
  end
  events.emit("changed")
end)
events.on("started", M.catch_up)

return M

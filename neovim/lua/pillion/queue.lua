-- Brings messages back to their chat's draft: those that the user withdraws, those that waited for an interrupted
-- turn, and those that the server has refused or dropped. Each comes back once, and in order.

local async = require("pillion.async")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local server = require("pillion.server")
local sessions = require("pillion.sessions")

local M = {}

--- This Neovim's messages that the server has listed as waiting, by id, until they start or come back.
---@type table<string, pillion.Message>
local listed = {}
--- The ids of the messages that this Neovim is withdrawing, or has withdrawn.
---@type table<string, true>
local withdrawn = {}
--- The messages whose prompts have ended without a turn, and that are not in a draft yet.
---@type pillion.Message[]
local unsent = {}

---@param session pillion.Session
---@param id string
---@return pillion.Queued?
local function find(session, id)
  return vim.iter(session.queue):find(function(queued) return queued.id == id end)
end

--- The prompts of dropped messages end in any order, so this waits until the last of them has.
local function return_unsent()
  for id, message in pairs(listed) do
    local is_undecided = not message.is_answered and not find(assert(message.session), id)
    if is_undecided then return end
  end
  local messages = unsent
  unsent = {}
  -- Each goes above those that came back before it, so the last goes first.
  table.sort(messages, function(one, other) return one.number > other.number end)
  for _, message in ipairs(messages) do
    draft.give_back({ message }, message.session)
  end
end

--- Takes the end of one of this Neovim's prompts, or of the attempt to send it.
---@param message pillion.Message
---@param outcome "arrived"|"unsent"|"unknown" It is unknown if the connection has ended first.
function M.settle(message, outcome)
  local id = message.id or ""
  local queued = listed[id] and find(assert(message.session), id)
  message.is_answered = true
  local is_servers = listed[id] and (outcome == "unknown" or queued and queued.held)
  if not is_servers then listed[id] = nil end
  if outcome == "arrived" then
    draft.release(message)
  elseif not is_servers and not withdrawn[id] then
    table.insert(unsent, message)
  end
  vim.schedule(return_unsent)
end

--- Asks for each message by its id, since only the answer tells whether it has started or gone to another editor.
---@async
---@param session pillion.Session
---@param wanted pillion.Queued[]
---@return integer count How many have come back.
function M.withdraw(session, wanted)
  local messages = {}
  for _, queued in ipairs(wanted) do
    if server.client and not withdrawn[queued.id] then
      local message = listed[queued.id] or { text = queued.text, images = {} }
      withdrawn[queued.id] = true
      local result = server.try("_pillion/queue/withdraw", { sessionId = session.id, id = queued.id })
      if result and result.withdrawn > 0 then
        listed[queued.id] = nil
        draft.hold(message)
        table.insert(messages, message)
      else
        withdrawn[queued.id] = nil
        -- Another editor is taking the held messages, and gets them all.
        if queued.held then break end
      end
    end
  end
  if messages[1] then draft.give_back(messages, session) end
  return #messages
end

--- The sessions whose held messages are being withdrawn.
---@type table<pillion.Session, true>
local taking_held = {}

---@async
---@param session pillion.Session
local function take_held(session)
  local held = vim.tbl_filter(function(queued) return queued.held end, session.queue)
  if not held[1] or taking_held[session] or session.is_replaying then return end
  taking_held[session] = true
  M.withdraw(session, held)
  taking_held[session] = nil
end

events.on("_pillion/queue/changed", function(params)
  local session = sessions.get(params.sessionId)
  for _, message in ipairs(draft.held()) do
    -- The server keeps it from now on, also across a restart.
    if message.id and not withdrawn[message.id] and find(session, message.id) then
      listed[message.id] = message
      draft.release(message)
    end
  end
  async.run(take_held, session)
end)
events.on("session_opened", function(session) async.run(take_held, session) end)
events.on("_pillion/turn/started", function(turn)
  listed[turn.id] = nil
  return_unsent()
end)

return M

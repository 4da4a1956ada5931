-- Sends the user's messages. Each is kept until the server has it, and goes back to the draft if it never runs.

local async = require("pillion.async")
local context = require("pillion.context")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local history = require("pillion.history")
local notice = require("pillion.notice")
local queue = require("pillion.queue")
local server = require("pillion.server")
local sessions = require("pillion.sessions")

local M = {}

local NEEDS_KEY = -32000
local MOST_IMAGE_BYTES = 20 * 1024 * 1024
--- As base64, for all of a message's images. The server takes no message over 64 MiB.
local MOST_ENCODED_BYTES = 60 * 1024 * 1024
local IMAGE_TYPES = { png = "png", jpg = "jpeg", jpeg = "jpeg", gif = "gif", webp = "webp" }

---@type string?
M.last_text = nil

--- The server leaves these slash commands to the editor.
---@type table<string, async fun(argument: string)>
local OWN_COMMANDS =
  { new = history.new, sessions = history.pick, resume = history.resume, fork = history.fork }

--- The prompts whose turns have started, by id.
---@type table<string, boolean>
local started = {}
local last_number = 0
--- A prompt's id must differ from those of other editors and of earlier Neovims, whose prompts may still wait.
local ID_PREFIX = ("neovim-%d-%d-"):format(vim.uv.os_getpid(), os.time())

---@param message pillion.Message
---@return boolean
local function is_own_command(message) return message.text:find("^%s*![^%[!=]") ~= nil end

---@param path string
---@return string
function M.check_image(path)
  local kind, stat = IMAGE_TYPES[vim.fn.fnamemodify(path, ":e"):lower()], vim.uv.fs_stat(path)
  if not stat or stat.type ~= "file" then async.fail(("There is no file %s."):format(path)) end
  if not kind then async.fail("An image must be PNG, JPEG, GIF or WebP.") end
  if assert(stat).size > MOST_IMAGE_BYTES then async.fail("An image can be up to 20 MiB.") end
  return "image/" .. kind
end

---@param message pillion.Message
---@return table[]
local function blocks_of(message)
  local blocks = { { type = "text", text = message.text } }
  local encoded = 0
  for _, path in ipairs(message.images) do
    local kind, file = M.check_image(path), io.open(path, "rb")
    if not file then async.fail(("Cannot read %s."):format(path)) end
    local data = vim.base64.encode(assert(file):read("*a"))
    assert(file):close()
    encoded = encoded + #data
    if encoded > MOST_ENCODED_BYTES then
      async.fail("A message takes up to 45 MiB of images. :Pillion image drops them.")
    end
    table.insert(blocks, { type = "image", mimeType = kind, data = data })
  end
  return blocks
end

---@async
---@param message pillion.Message
---@param is_for_later boolean
---@return "arrived"|"unsent"|"unknown"
local function deliver(message, is_for_later)
  local name, argument = vim.trim(message.text):match("^/(%l+)%f[%s%z]%s*(.*)$")
  if name == "new" and argument ~= "" then async.fail("`/new` takes no text. Send it alone first.") end
  if OWN_COMMANDS[name] and #message.images == 0 then
    OWN_COMMANDS[name](argument)
    return "arrived"
  end
  local blocks, session = blocks_of(message), sessions.ready()
  if message.text:find("@selection", 1, true) then context.send_selection() end
  local id = ID_PREFIX .. message.number
  message.id = id
  message.session = session
  started[id] = false
  session.prompts_open = session.prompts_open + 1
  local ours = { pillion = { id = id, queue = is_for_later, active = context.cursor() } }
  local result, fault =
    server.try("session/prompt", { sessionId = session.id, prompt = blocks, _meta = ours })
  local has_started = started[id]
  started[id], session.prompts_open = nil, session.prompts_open - 1
  sessions.catch_up()
  events.emit("changed")
  if fault and fault.code == NEEDS_KEY then
    notice.problem(
      (has_started and "" or fault.message .. "\n")
        .. ":Pillion setup asks for a model and a key.\n:Pillion login signs in with ChatGPT."
    )
  elseif fault and not has_started and not server.is_ending and not (fault.is_lost and session.is_closed) then
    notice.problem(fault.message)
  end
  if has_started then return "arrived" end
  -- A command of the user's own starts no turn, and is `cancelled` if it is stopped.
  if not fault and (result.stopReason ~= "cancelled" or is_own_command(message)) then return "arrived" end
  return (server.is_ending or fault and fault.is_lost) and "unknown" or "unsent"
end

--- Returns at once.
---@param message pillion.Message
---@param is_for_later? boolean It waits for the running turn's end, and does not steer it.
function M.send(message, is_for_later)
  M.last_text = message.text
  last_number = last_number + 1
  message.number = last_number
  notice.forget_problem()
  draft.hold(message)
  events.emit("sent")
  async.run(function()
    local outcome, refusal = async.attempt(deliver, message, is_for_later == true)
    queue.settle(message, outcome or "unsent")
    if refusal then notice.problem(refusal) end
  end)
end

---@param is_for_later? boolean
function M.send_draft(is_for_later)
  local message = draft.take()
  if message then return M.send(message, is_for_later) end
  notice.say(draft.images[1] and "Write something to go with the image." or "The message is empty.")
end

events.on("_pillion/turn/started", function(turn)
  if started[turn.id] == nil then return end
  started[turn.id] = true
  local message = vim.iter(draft.held()):find(function(message) return message.id == turn.id end)
  if message then draft.release(message) end
end)

-- A command of the user's own has arrived once it runs, long before its prompt ends.
events.on("session/update", function(params)
  if not vim.tbl_get(params.update, "_meta", "pillion", "byUser") then return end
  local message = vim.iter(draft.held()):find(
    function(message)
      return started[message.id] == false
        and message.session.id == params.sessionId
        and is_own_command(message)
    end
  )
  if not message then return end
  started[message.id] = true
  draft.release(message)
end)

--- Takes the current session's waiting messages back into the draft.
---@async
---@param id? string All by default.
function M.withdraw(id)
  local session = sessions.current
  local wanted = vim.tbl_filter(
    function(queued) return not id or queued.id == id end,
    session and session.queue or {}
  )
  if not session or queue.withdraw(session, wanted) == 0 then async.fail("No message waits.") end
end

---@return boolean
function M.is_at_work() return sessions.current ~= nil and sessions.is_at_work(sessions.current) end

--- Stops the current session's turn, or if it has none, that of another. What waits goes back to its draft.
---@async
function M.stop()
  local working = M.is_at_work() and { sessions.current }
    or vim.tbl_filter(sessions.is_at_work, vim.tbl_values(sessions.all))
  if #working == 0 then return notice.say("No turn is running.") end
  -- A chat in the background may be at work for another editor.
  local session = #working == 1 and not working[1].is_in_background and working[1]
    or async.select("Stop which chat?", working, function(session) return sessions.name(session.id) end)
  if not session then return end
  queue.withdraw(session, session.queue)
  server.notify("session/cancel", { sessionId = session.id })
end

return M

-- Sends the user's messages. Each stays here until its turn has started, and goes back to the draft if it never does.

local async = require("pillion.async")
local context = require("pillion.context")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local history = require("pillion.history")
local notice = require("pillion.notice")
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
local last_id = 0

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
---@return boolean has_arrived
local function deliver(message, is_for_later)
  local name, argument = vim.trim(message.text):match("^/(%l+)%f[%s%z]%s*(.*)$")
  if name == "new" and argument ~= "" then async.fail("`/new` takes no text. Send it alone first.") end
  if OWN_COMMANDS[name] and #message.images == 0 then
    OWN_COMMANDS[name](argument)
    return true
  end
  local blocks, session = blocks_of(message), sessions.ready()
  if message.text:find("@selection", 1, true) then context.send_selection() end
  last_id = last_id + 1
  local id = "neovim-" .. last_id
  message.id, started[id], session.prompts_open = id, false, session.prompts_open + 1
  local ours = { pillion = { id = id, queue = is_for_later, active = context.cursor() } }
  local result, fault =
    server.try("session/prompt", { sessionId = session.id, prompt = blocks, _meta = ours })
  local has_started = started[id]
  started[id], session.prompts_open = nil, session.prompts_open - 1
  sessions.catch_up()
  if fault and fault.code == NEEDS_KEY then
    notice.problem(
      (has_started and "" or fault.message .. "\n")
        .. ":Pillion setup asks for a model and a key.\n:Pillion login signs in with ChatGPT."
    )
  elseif fault and not has_started and not (fault.is_lost and session.is_closed) then
    notice.problem(fault.message)
  end
  -- A command of the user's own starts no turn, and is `cancelled` if it is stopped.
  return has_started
    or not fault and (result.stopReason ~= "cancelled" or message.text:find("^%s*![^%[!=]") ~= nil)
end

--- Returns at once.
---@param message pillion.Message
---@param is_for_later? boolean It waits for the running turn's end, and does not steer it.
function M.send(message, is_for_later)
  M.last_text = message.text
  notice.forget_problem()
  draft.hold(message)
  events.emit("sent")
  async.run(function()
    local has_arrived, refusal = async.attempt(deliver, message, is_for_later == true)
    if has_arrived then return draft.release(message) end
    draft.give_back(message)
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

--- Their prompts then end as cancelled, which returns them to the draft.
---@async
---@param id? string All by default.
function M.withdraw(id)
  local session = sessions.current
  local params = session and { sessionId = session.id, id = id }
  if not params or server.request("_pillion/queue/withdraw", params).withdrawn == 0 then
    async.fail("No message waits.")
  end
end

---@param session pillion.Session
local function is_at_work(session) return session.is_busy or session.prompts_open > 0 end

---@return boolean
function M.is_at_work() return sessions.current ~= nil and is_at_work(sessions.current) end

--- Stops the current session's turn, or if it has none, those of the others. What waits goes back to the draft.
---@async
function M.stop()
  local current = sessions.current
  local working = current and is_at_work(current) and { current }
    or vim.tbl_filter(is_at_work, vim.tbl_values(sessions.all))
  if #working == 0 then return notice.say("No turn is running.") end
  for _, session in ipairs(working) do
    if session.queue[1] then server.try("_pillion/queue/withdraw", { sessionId = session.id }) end
    server.notify("session/cancel", { sessionId = session.id })
  end
end

return M

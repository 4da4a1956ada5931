-- The message that is being written. It has a buffer of its own, so that no stream touches its text or its
-- undo history, and a copy on disk, so that it outlives Neovim. Each chat has its own draft, and the buffer holds
-- that of the current one.

local busy = require("pillion.busy")
local config = require("pillion.config")
local events = require("pillion.events")
local notice = require("pillion.notice")
local sessions = require("pillion.sessions")
local stashed = require("pillion.chat.stashed")
local state_files = require("pillion.state_files")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

M.NAME = "pillion://message"

---@class pillion.Message
---@field text string
---@field images string[] Paths.
---@field id? string Set once it is on its way.
---@field session? pillion.Session Where it was sent.
---@field number? integer Its place among the messages that this Neovim has sent.
---@field is_answered? boolean Its prompt has ended.

---@type string[]
M.images = {}

--- The messages that are neither in a draft nor in the server's hands.
---@type pillion.Message[]
local held = {}
---@type integer?
local loaded
--- The text, while no buffer holds it.
local aside = ""

--- The chat whose draft the buffer holds. With none, the text goes to the next chat that is shown.
---@type pillion.Session?
local owner

local own_copy = state_files.own_path("drafts", config.root())

---@return string
function M.text() return loaded and table.concat(api.nvim_buf_get_lines(loaded, 0, -1, true), "\n") or aside end

---@param texts string[]
---@return string
local function joined(texts)
  return table.concat(vim.tbl_filter(function(text) return text:find("%S") ~= nil end, texts), "\n\n")
end

local has_warned = false

local function store()
  local texts = vim.tbl_map(function(message) return message.text end, held)
  local text = joined(vim.list_extend(texts, { M.text() }))
  local fault = state_files.write(own_copy, text)
  if not fault then return end
  if not has_warned then notice.warn("The unsent message cannot be kept on disk: " .. fault) end
  has_warned = true
end
local store_soon = events.throttled(300, store)

--- Takes over what Neovims that have ended left unsent in this folder.
local function adopt()
  local paths = state_files.find("drafts", config.root())
  aside = joined(vim.tbl_map(function(path) return state_files.read(path) or "" end, paths))
  store()
  for _, path in ipairs(paths) do
    if path ~= own_copy and not has_warned then os.remove(path) end
  end
end

M.buffer = windows.own_buffer(M.NAME, function(buffer)
  -- A restored session brings the buffer back before the plugin is loaded.
  local typed = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
  if typed ~= "" then aside = joined({ aside, typed }) end
  api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(aside, "\n", { plain = true }))
  loaded = buffer
  vim.bo[buffer].filetype = "markdown"
  api.nvim_buf_attach(buffer, false, {
    on_lines = function()
      store_soon()
      vim.schedule(function() events.emit("drafted") end)
    end,
  })
  events.emit("draft_made", buffer)
end)

---@param first integer
---@param last integer
---@param text string
local function put(first, last, text)
  api.nvim_buf_set_lines(M.buffer(), first, last, true, vim.split(text, "\n", { plain = true }))
end

--- Puts the cursor after it.
---@param text string
function M.append(text)
  local lines = api.nvim_buf_get_lines(M.buffer(), -2, -1, true)
  local gap = lines[1] == "" and "" or text:find("\n") and "\n" or lines[1]:find("%S$") and " " or ""
  put(-2, -1, lines[1] .. gap .. text)
  for _, window in ipairs(vim.fn.win_findbuf(M.buffer())) do
    api.nvim_win_set_cursor(window, { api.nvim_buf_line_count(M.buffer()), vim.v.maxcol })
  end
end

--- Empties the draft. Nil if it holds nothing.
---@return pillion.Message?
function M.take()
  local message = { text = M.text():gsub("^%s*\n", ""):gsub("%s+$", ""), images = M.images }
  if message.text == "" then return end
  M.images = {}
  put(0, -1, "")
  return message
end

---@return pillion.Message[]
function M.held() return held end

---@param message pillion.Message
function M.hold(message)
  table.insert(held, message)
  store()
end

---@param message pillion.Message
function M.release(message)
  held = vim.tbl_filter(function(other) return other ~= message end, held)
  store()
end

--- The changes that wait until the buffer can take them, in order.
---@type function[]
local changes = {}

local function make_changes()
  local is_selecting = loaded == api.nvim_get_current_buf() and api.nvim_get_mode().mode:find("^[vV\22]")
  if is_selecting or busy.is_text_locked() or busy.is_completing(loaded) or busy.is_in_command(loaded) then
    vim.defer_fn(make_changes, 50)
    return
  end
  while changes[1] do
    table.remove(changes, 1)()
  end
  store()
  events.emit("drafted")
end

---@param change function
local function when_free(change)
  table.insert(changes, change)
  if #changes == 1 then make_changes() end
end

---@param message pillion.Message
local function put_above(message)
  vim.list_extend(M.images, message.images)
  if message.text == "" then return end
  if M.text() == "" then return M.append(message.text) end
  put(0, 0, message.text .. "\n")
end

--- Whether the user can come back to this chat. One that has had no prompt is not stored.
---@param session? pillion.Session
---@return boolean
local function is_stored(session) return session ~= nil and session.title ~= nil and not session.is_deleted end

--- The messages go to their chat's draft, above whatever has been typed since.
---@param messages pillion.Message[]
---@param session? pillion.Session
function M.give_back(messages, session)
  when_free(function()
    if session ~= owner and is_stored(session) then
      stashed.add(assert(session).id, stashed.joined(messages))
    else
      put_above(stashed.joined(messages))
    end
    held = vim.tbl_filter(function(message) return not vim.list_contains(messages, message) end, held)
  end)
end

--- Puts the draft away for its own chat, and brings out that of `session`.
---@param session? pillion.Session
local function turn_to(session)
  local is_empty = M.text() == "" and not M.images[1]
  if not changes[1] and (session == owner or is_empty and not session) then
    owner = session
    return
  end
  when_free(function()
    if session == owner then return end
    if is_stored(owner) and (M.text() ~= "" or M.images[1]) then
      stashed.add(assert(owner).id, { text = M.text(), images = M.images })
      M.images = {}
      put(0, -1, "")
    end
    owner = session
    if session then put_above(stashed.take(session.id)) end
  end)
end

-- What is typed while the next chat opens is meant for that one.
events.on("turning", function() turn_to(nil) end)
events.on("turned", function() turn_to(sessions.current) end)
events.autocmd("BufUnload", function(event)
  if event.buf ~= loaded then return end
  aside, loaded = M.text(), nil
end)
events.autocmd("VimLeavePre", store)
adopt()

return M

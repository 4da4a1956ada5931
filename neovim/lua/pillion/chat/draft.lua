-- The message that is being written. It has a buffer of its own, so that no stream touches its text or its
-- undo history, and a copy on disk, so that it outlives Neovim.

local busy = require("pillion.busy")
local config = require("pillion.config")
local events = require("pillion.events")
local notice = require("pillion.notice")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

M.NAME = "pillion://message"

---@class pillion.Message
---@field text string
---@field images string[] Paths.
---@field id? string Set once it is on its way.

---@type string[]
M.images = {}

--- Sent, and not yet in the history.
---@type pillion.Message[]
local held = {}
---@type integer?
local loaded
--- The text, while no buffer holds it.
local aside = ""

local folder = vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "pillion-drafts")
local prefix = vim.fn.sha256(config.root()):sub(1, 16) .. "-"
--- One a process, since two may work in the same folder.
local own_copy = vim.fs.joinpath(folder, prefix .. vim.uv.os_getpid())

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
  if text == "" then return os.remove(own_copy) end
  pcall(vim.fn.mkdir, folder, "p", "0o700")
  local file, fault = io.open(own_copy .. ".new", "wb")
  if file then
    local is_whole = file:write(text) and file:close()
    if is_whole and vim.uv.fs_rename(own_copy .. ".new", own_copy) then return end
  end
  if not has_warned then notice.warn("The unsent message cannot be kept on disk: " .. (fault or own_copy)) end
  has_warned = true
end
local store_soon = events.throttled(300, store)

--- Takes over what Neovims that have ended left unsent in this folder.
local function adopt()
  local texts, paths = {}, {}
  for name in vim.fs.dir(folder) do
    local process = vim.startswith(name, prefix) and tonumber(name:sub(#prefix + 1))
    local is_left = process
      and (process == vim.uv.os_getpid() or select(3, vim.uv.kill(process, 0)) == "ESRCH")
    local file = is_left and io.open(vim.fs.joinpath(folder, name), "rb")
    if file then
      table.insert(texts, file:read("*a"))
      table.insert(paths, vim.fs.joinpath(folder, name))
      file:close()
    end
  end
  aside = joined(texts)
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

--- It goes above whatever has been typed since.
---@param message pillion.Message
function M.give_back(message)
  local is_selecting = loaded == api.nvim_get_current_buf() and api.nvim_get_mode().mode:find("^[vV\22]")
  if is_selecting or busy.is_text_locked() or busy.is_completing(loaded) or busy.is_in_command(loaded) then
    vim.defer_fn(function() M.give_back(message) end, 50)
    return
  end
  if M.text() == "" then
    M.append(message.text)
  else
    put(0, 0, message.text .. "\n")
  end
  vim.list_extend(M.images, message.images)
  M.release(message)
end

events.autocmd("BufUnload", function(event)
  if event.buf ~= loaded then return end
  aside, loaded = M.text(), nil
end)
events.autocmd("VimLeavePre", store)
adopt()

return M

-- Keeps each buffer in step with a file that a command or a formatter has changed. Neovim would ask about a
-- file that is newer than its buffer, in the middle of the user's typing. It is left to ask only where the file
-- has a change that the buffer lacks.

local busy = require("pillion.busy")
local documents = require("pillion.documents")
local events = require("pillion.events")
local server = require("pillion.server")
local timestamps = require("pillion.timestamps")

local api = vim.api
local M = {}

--- What a buffer is built on.
---@class pillion.Origin
---@field stamp? string The state of the file when the buffer was last known to lack none of it.
---@field text? string The file's text that the buffer's unsaved changes start from.

---@type table<integer, pillion.Origin>
local origins = {}

local MISSING = "missing"
M.MISSING = MISSING

--- A text that changes whenever the file does.
---@param path string
---@return string
function M.stamp_of(path)
  local stat = vim.uv.fs_stat(path)
  return stat and ("%d.%d %d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size, stat.mode) or MISSING
end

---@param buffer integer
---@return string
local function stamp(buffer) return M.stamp_of(api.nvim_buf_get_name(buffer)) end

--- The text of a buffer's file as it is now, decoded as the buffer's was.
---@param buffer integer
---@return string?
local function saved_text(buffer)
  local file = io.open(api.nvim_buf_get_name(buffer), "rb")
  if not file then return end
  local bytes = file:read("*a")
  file:close()
  local options = vim.bo[buffer]
  local encoding = options.fileencoding
  if bytes and encoding ~= "" and encoding ~= "utf-8" then bytes = vim.iconv(bytes, encoding, "utf-8") end
  if bytes and options.fileformat == "mac" then bytes = bytes:gsub("\r", "\n") end
  return bytes and (bytes:gsub("^\239\187\191", ""))
end

--- Whether two texts differ at most in their line endings, the last one included.
---@param one string?
---@param other string?
---@return boolean
local function has_same_lines(one, other)
  ---@param text string
  local function lines(text) return (text:gsub("\r\n", "\n"):gsub("\n$", "")) end
  return one ~= nil and other ~= nil and lines(one) == lines(other)
end

--- For when the buffer and its file are known to hold the same text.
---@param buffer integer
local function note_same(buffer)
  origins[buffer] = { stamp = stamp(buffer), text = documents.uri(buffer) and documents.text(buffer) }
end

--- Whether the file has no change that the buffer lacks. If so, Neovim is kept from asking about it.
---@param buffer integer
---@return boolean
function M.reconcile(buffer)
  local origin = origins[buffer]
  local now = stamp(buffer)
  if not origin then return false end
  if origin.stamp == now or now == MISSING then return true end
  local saved = saved_text(buffer)
  local held = documents.text(buffer)
  if saved == held or has_same_lines(saved, origin.text) and vim.bo[buffer].modified then
    if timestamps.accept(buffer, saved == held) then origins[buffer] = { stamp = now, text = saved } end
    return true
  end
  if not has_same_lines(saved, held) then return false end
  -- Only a reload can give the buffer the file's line endings.
  origin.text = saved
  vim.bo[buffer].modified = false
  return true
end

---@param buffer integer
---@return boolean
local function has_autoread(buffer)
  return api.nvim_buf_call(buffer, function() return vim.o.autoread end)
end

--- For the end of a write, by when a formatter may have rewritten the file.
---@param buffer integer
function M.written(buffer)
  if not documents.uri(buffer) or vim.bo[buffer].modified then return end
  local written = documents.text(buffer)
  if saved_text(buffer) ~= written and has_autoread(buffer) then timestamps.reload(buffer) end
  if saved_text(buffer) == documents.text(buffer) then return note_same(buffer) end
  origins[buffer] = { text = written }
end

local is_reload_put_off = false

--- Reloads what 'autoread' would reload without a word, though not under the user's hands.
local function catch_up()
  is_reload_put_off = false
  for _, buffer in ipairs(documents.buffers()) do
    M.reconcile(buffer)
    local origin = origins[buffer]
    local now = stamp(buffer)
    local is_newer = origin and origin.stamp ~= now and now ~= MISSING
    if is_newer and not vim.bo[buffer].modified and has_autoread(buffer) then
      local is_typed_in = buffer == api.nvim_get_current_buf() and api.nvim_get_mode().mode ~= "n"
      if is_typed_in or busy.running_autocommands()[1] then
        is_reload_put_off = true
      elseif origin.stamp == MISSING then
        api.nvim_buf_call(buffer, function() vim.cmd("silent! edit") end)
      else
        timestamps.reload(buffer)
      end
    end
  end
end

--- The server has merged the file's change with the unsaved typing.
---@param params { uri: string, text: string }
events.on("_pillion/merged", function(params)
  local buffer = documents.buffer_of(params.uri)
  if not buffer or not origins[buffer] then return end
  origins[buffer].text = params.text
  M.reconcile(buffer)
end)

-- The server has edited the buffers by a call's end, except for ignored files and what goes on in the background.
events.on("session/update", function(params)
  if vim.tbl_get(params.update, "_meta", "pillion", "status") then catch_up() end
end)
events.on("_pillion/task/changed", function(task)
  if task.background and task.state ~= "running" then catch_up() end
end)
events.on("_pillion/turn/ended", catch_up)
-- A revert or a rewind puts back a binary file or a mode on disk, with no edit of the buffer.
events.on("_pillion/review/changed", events.throttled(100, catch_up))
events.on("_pillion/rewind/done", catch_up)
events.on("written_elsewhere", catch_up)
events.autocmd("ModeChanged", function(event)
  if is_reload_put_off and event.match:find(":n$") then vim.schedule(catch_up) end
end)

events.on("editing", M.reconcile)
events.on("opened", function(buffer)
  local origin = origins[buffer] or {}
  local is_current = origin.stamp == stamp(buffer)
  origins[buffer] = origin
  if saved_text(buffer) == documents.text(buffer) or is_current and not vim.bo[buffer].modified then
    return note_same(buffer)
  end
  -- The buffer was typed in before the plugin was loaded, so only Neovim knows whether its file has changed.
  local is_unknown = not origin.stamp and not origin.text
  if is_unknown and (stamp(buffer) == MISSING or not timestamps.has_changed(buffer)) then
    origins[buffer] = { stamp = stamp(buffer), text = saved_text(buffer) }
  end
end)
events.autocmd("BufReadPost", function(event) note_same(event.buf) end)
events.autocmd({ "BufUnload", "BufFilePre" }, function(event) origins[event.buf] = nil end)

return M

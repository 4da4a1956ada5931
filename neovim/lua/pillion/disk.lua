-- Saves a buffer for the server, and reloads those that its commands have changed. Neovim would ask about a
-- file that is newer than its buffer, in the middle of the user's typing, so that is worked out here first.

local documents = require("pillion.documents")
local events = require("pillion.events")
local server = require("pillion.server")

local api = vim.api
local M = {}

--- The state of each buffer's file when the two last held the same text.
---@type table<integer, string>
local stamps = {}

---@param buffer integer
---@return string
local function stamp(buffer)
  local stat = vim.uv.fs_stat(api.nvim_buf_get_name(buffer))
  return stat and ("%d.%d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size) or "missing"
end

--- The text of a buffer's file as it is now, decoded as the buffer's was.
---@param buffer integer
---@return string?
local function saved_text(buffer)
  local file, encoding = io.open(api.nvim_buf_get_name(buffer), "rb"), vim.bo[buffer].fileencoding
  if not file then return "" end
  local bytes = file:read("*a")
  file:close()
  if bytes and encoding ~= "" and encoding ~= "utf-8" then bytes = vim.iconv(bytes, encoding, "utf-8") end
  return bytes and (bytes:gsub("^\239\187\191", ""):gsub("\r\n", "\n"))
end

--- The server brings a clean buffer up to a newer file by an edit, of which Neovim knows no more than that.
---@param buffer integer
function M.compare(buffer)
  local now = stamp(buffer)
  if stamps[buffer] == now then return end
  local lines = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n") .. "\n"
  local held, saved = lines:gsub("\r\n", "\n"), saved_text(buffer)
  if saved and (saved == held or saved .. "\n" == held) then stamps[buffer] = now end
end

---@param params { uri: string, version: integer }
server.answers["_pillion/save"] = function(params)
  local buffer = documents.buffer_of(params.uri)
  if not buffer or documents.version(buffer) ~= params.version or vim.bo[buffer].readonly then
    return { saved = false }
  end
  local known = stamps[buffer]
  if known and known ~= stamp(buffer) then return { saved = false } end
  local command = ("silent lockmarks update%s ++p"):format(known and "!" or "")
  local fixes_end = vim.bo[buffer].fixendofline
  -- A final newline that the file lacked is a byte that nobody reviewed.
  vim.bo[buffer].fixendofline, vim.b[buffer].pillion_saving = false, true
  api.nvim_buf_call(buffer, function() pcall(api.nvim_command, command) end)
  vim.bo[buffer].fixendofline, vim.b[buffer].pillion_saving = fixes_end, nil
  return { saved = not vim.bo[buffer].modified }
end

local is_reload_put_off = false

--- Only what 'autoread' would reload without a word.
local function reload_changed()
  is_reload_put_off = false
  for _, buffer in ipairs(documents.buffers()) do
    local known, now = stamps[buffer], stamp(buffer)
    local is_newer = known and known ~= now and known ~= "missing" and now ~= "missing"
    local is_typed_in = buffer == api.nvim_get_current_buf() and api.nvim_get_mode().mode ~= "n"
    is_reload_put_off = is_reload_put_off or is_newer and is_typed_in or false
    if is_newer and not is_typed_in and not vim.bo[buffer].modified then
      api.nvim_buf_call(buffer, function()
        if vim.o.autoread then vim.cmd("silent! checktime " .. buffer) end
      end)
    end
  end
end

events.on("_pillion/task/changed", function(task)
  if task.state ~= "running" then reload_changed() end
end)
events.on("_pillion/turn/ended", reload_changed)
events.autocmd("ModeChanged", function(event)
  if is_reload_put_off and event.match:find(":n$") then vim.schedule(reload_changed) end
end)
events.on("opened", M.compare)
events.autocmd({ "BufReadPost", "BufWritePost" }, function(event)
  local is_same = event.event == "BufReadPost" or not vim.bo[event.buf].modified
  if is_same then stamps[event.buf] = stamp(event.buf) end
end)
events.autocmd({ "BufUnload", "BufFilePre" }, function(event) stamps[event.buf] = nil end)

return M

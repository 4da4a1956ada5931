-- Notices when the file of an open buffer is written from outside, as by another editor on the same session.

local documents = require("pillion.documents")
local events = require("pillion.events")
local paths = require("pillion.paths")
local sessions = require("pillion.sessions")

--- Long enough for most programs to finish writing.
local PAUSE_MS = 200

--- By folder, since a program that saves by renaming would end the watch of a file.
---@type table<string, uv.uv_fs_event_t>
local watchers = {}
--- The real paths of the open files.
---@type table<string, true>
local watched = {}

---@param session pillion.Session
---@return boolean
local function has_running_call(session)
  return not session.is_closed
    and vim
      .iter(session.transcript.calls)
      :any(function(_, entry) return entry.call.status == "in_progress" end)
end

-- What a running call writes reaches the buffers as the server's edit, and the call's end reloads the rest.
local report_soon = events.throttled(PAUSE_MS, function()
  if not vim.iter(vim.tbl_values(sessions.all)):any(has_running_call) then
    events.emit("written_elsewhere")
  end
end)

---@param folder string
---@return uv.uv_fs_event_t?
local function watch(folder)
  local watcher = vim.uv.new_fs_event()
  if not watcher then return end
  local function changed(_, name)
    if not name or watched[paths.join(folder, name)] then report_soon() end
  end
  if watcher:start(folder, {}, changed) then return watcher end
  watcher:close()
end

local function follow_buffers()
  local folders = {}
  watched = {}
  for _, buffer in ipairs(documents.buffers()) do
    local name = paths.of_uri(assert(documents.uri(buffer)))
    local path = vim.uv.fs_realpath(name) or name
    watched[paths.normal(path)] = true
    folders[vim.fs.dirname(path)] = true
  end
  for folder, watcher in pairs(watchers) do
    if not folders[folder] then
      watcher:close()
      watchers[folder] = nil
    end
  end
  for folder in pairs(folders) do
    watchers[folder] = watchers[folder] or watch(folder)
  end
end

local follow_soon = events.throttled(10, follow_buffers)
events.on("opened", follow_soon)
events.on("stopped", follow_soon)
events.autocmd("BufUnload", follow_soon)

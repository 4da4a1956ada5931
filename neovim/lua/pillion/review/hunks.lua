-- The review as the server last listed it.

local async = require("pillion.async")
local documents = require("pillion.documents")
local events = require("pillion.events")
local paths = require("pillion.paths")
local server = require("pillion.server")
local sessions = require("pillion.sessions")

local M = {}

---@class pillion.Hunk
---@field id integer
---@field session_id string
---@field chat? string The name of its chat, if that could be mistaken for another.
---@field kind "proposed"|"applied"
---@field conflicted boolean
---@field range lsp.Range
---@field other string
---@field words lsp.Range[]
---@field otherWords lsp.Range[]
---@field opaque? "binary"|"form" The change is in no line: the file is no text, or has another mode or encoding.
---@field part? { link: integer, number: integer, count: integer, hasConflict: boolean } It is decided with others.
---@field file? { change: "created"|"deleted", movedFrom: string?, movedTo: string? }
---@field move? pillion.Move What changes besides the name, if the hunk is one end of a move.

---@class pillion.Move
---@field isHere boolean The file is at this end now.
---@field hasConflict boolean Somebody has typed in either end.
---@field added integer
---@field removed integer
---@field edits { range: lsp.Range, other: string, words: lsp.Range[], otherWords: lsp.Range[] }[]

---@class pillion.ReviewedFile
---@field uri string
---@field path string
---@field version? integer Of the text that the ranges are in.
---@field hunks pillion.Hunk[] Of all sessions, from the top.

--- In the order of their paths.
---@type pillion.ReviewedFile[]
M.files = {}

---@alias pillion.Standing "passed"|"failed"|"unclear"|"outdated"

---@class pillion.LastRun
---@field sessionId string
---@field standing pillion.Standing
---@field line string

--- The trial that says most about each session's proposals.
---@type pillion.LastRun[]
M.last_runs = {}

---@param session_id string
---@return pillion.LastRun?
function M.last_run_of(session_id)
  return vim.iter(M.last_runs):find(function(run) return run.sessionId == session_id end)
end

--- Such a hunk is about the whole file, and is shown as a label on the first line.
---@param hunk pillion.Hunk
local function drop_lines_if_opaque(hunk)
  if not hunk.opaque then return end
  local top = { line = 0, character = 0 }
  hunk.range, hunk.other, hunk.words, hunk.otherWords = { start = top, ["end"] = top }, "", {}, {}
end

--- Names the chat of each hunk that is not the current chat's. With no current chat, it does so if there are several.
---@return boolean has_changed
local function name_chats()
  local all = vim.iter(M.files):map(function(file) return file.hunks end):flatten():totable()
  local has_several = vim.iter(all):any(function(hunk) return hunk.session_id ~= all[1].session_id end)
  local current = sessions.current
  local has_changed = false
  for _, hunk in ipairs(all) do
    local needs_name = current and current.id ~= hunk.session_id or not current and has_several
    local name = needs_name and sessions.name(hunk.session_id) or nil
    has_changed = has_changed or name ~= hunk.chat
    hunk.chat = name
  end
  return has_changed
end

---@param listed table[] A file comes once for each session that has hunks in it.
---@param only? string The URI that was asked for.
local function take(listed, only)
  local by_path = {}
  for _, file in ipairs(only and M.files or {}) do
    if
      file.path ~= paths.of_uri(only --[[@as string]])
    then
      by_path[file.path] = file
    end
  end
  for _, file in ipairs(listed) do
    for _, hunk in ipairs(file.hunks) do
      hunk.session_id = file.sessionId
      drop_lines_if_opaque(hunk)
    end
    local path = paths.of_uri(file.uri)
    by_path[path] = by_path[path] or { uri = file.uri, path = path, version = file.version, hunks = {} }
    vim.list_extend(by_path[path].hunks, file.hunks)
  end
  M.files = {}
  for _, file in vim.spairs(by_path) do
    table.sort(file.hunks, function(one, other)
      local gap = one.range.start.line - other.range.start.line
      return gap < 0 or gap == 0 and one.id < other.id
    end)
    if file.hunks[1] then table.insert(M.files, file) end
  end
  name_chats()
  events.emit("review")
end

---@param runs pillion.LastRun[]
local function take_last_runs(runs)
  if vim.deep_equal(runs, M.last_runs) then return end
  M.last_runs = runs
  events.emit("last_run")
end

local last_asked, last_taken = 0, 0

---@async
---@param only? string A URI.
function M.list(only)
  if not server.client then return end
  last_asked = last_asked + 1
  local number, listed = last_asked, server.try("_pillion/review/list", { uri = only })
  if not listed then return end
  -- Answers can overtake each other.
  if number < last_taken then return M.list(only) end
  last_taken = number
  take_last_runs(listed.lastRuns)
  take(listed.files, only)
end

--- Whether this is the end of a move at which there is no file. The other end stands for both, unless the user
--- has typed in this one.
---@param hunk pillion.Hunk
---@return boolean
function M.is_vacant_end(hunk) return hunk.move ~= nil and not hunk.move.isHere and not hunk.conflicted end

--- The hunks of all files, with each move once.
---@return pillion.Hunk[]
function M.all()
  local all = vim.iter(M.files):map(function(file) return file.hunks end):flatten()
  return all:filter(function(hunk) return not M.is_vacant_end(hunk) end):totable()
end

---@param session_id? string All sessions by default.
---@return integer
function M.count(session_id)
  return #vim.tbl_filter(function(hunk) return not session_id or hunk.session_id == session_id end, M.all())
end

---@param buffer integer
---@return pillion.ReviewedFile?
function M.of_buffer(buffer)
  local uri = documents.uri(buffer)
  local path = uri and paths.of_uri(uri)
  return path and vim.iter(M.files):find(function(file) return file.path == path end)
end

--- What a hunk is, in a few words.
---@param hunk pillion.Hunk
---@return string
function M.label(hunk)
  local file, label = hunk.file, hunk.kind
  local other_end = file and (file.movedFrom or file.movedTo)
  if file and other_end then
    local name = vim.fn.fnamemodify(paths.of_uri(other_end), ":~:.")
    label = ("%s move %s %s"):format(label, file.movedFrom and "from" or "to", name)
    local move = hunk.move
    if move and move.added + move.removed > 0 and not move.hasConflict then
      label = ("%s, with edits +%d -%d"):format(label, move.added, move.removed)
    end
  elseif file then
    label = label .. (file.change == "created" and " new file" or " deletion of the file")
  elseif hunk.opaque then
    label = label .. (hunk.opaque == "binary" and " change of a binary file" or " change of mode or encoding")
  end
  if hunk.part then label = ("%s, part %d of %d"):format(label, hunk.part.number, hunk.part.count) end
  if hunk.chat then label = label .. " in " .. hunk.chat end
  return hunk.conflicted and label .. ", conflicts with your typing" or label
end

--- Buffers whose hunks may have moved in a way that marks cannot follow, as under a formatter.
---@type table<integer, true>
local typed_in = {}

local list_typed_in = events.throttled(100, function()
  local buffers = typed_in
  typed_in = {}
  for buffer in pairs(buffers) do
    if documents.uri(buffer) then async.run(M.list, documents.uri(buffer)) end
  end
end)

---@param buffer integer
function M.list_soon(buffer)
  typed_in[buffer] = true
  list_typed_in()
end

local list_all = events.throttled(10, function() async.run(M.list) end)
events.on("_pillion/review/changed", list_all)
for _, name in ipairs({ "turned", "listed" }) do
  events.on(name, function()
    if name_chats() then list_all() end
  end)
end
events.on("session_opened", list_all)
events.on("opened", function()
  if M.files[1] then list_all() end
end)
events.on("typed", function(buffer)
  if M.of_buffer(buffer) then M.list_soon(buffer) end
end)
events.on("stopped", function()
  take_last_runs({})
  take({})
end)

return M

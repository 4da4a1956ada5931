-- Tells the server which changes were a formatter's, so that it does not take them for the user's typing.
--
-- Those are the changes that a write's autocommands make. A formatter that works in the background changes the
-- buffer later and writes it again, so the changes between two writes count too if no key came between them.

local busy = require("pillion.busy")
local documents = require("pillion.documents")
local events = require("pillion.events")
local server = require("pillion.server")

local M = {}

--- How long after a write a formatter that works in the background may write again.
local BACKGROUND_MS = 20000

--- For each buffer with changes of a formatter's that are not reported yet, the version from before them.
--- False if they cannot be told apart from typing.
---@type table<integer, integer|false>
local versions_before = {}

--- The last write of each buffer, for as long as neither the user nor the agent has done anything since.
---@type table<integer, { version: integer, time: integer }>
local last_writes = {}

--- The version that each buffer was written with by a command that has not ended yet.
---@type table<integer, integer>
local written_versions = {}

--- Ends a formatter's changes. In a save that the server has asked for, the answer names them instead.
---@param buffer integer
local function report(buffer)
  local from = versions_before[buffer]
  if from == nil then return end
  versions_before[buffer] = nil
  documents.open(buffer)
  local to = documents.version(buffer)
  if not from or not to or from == to or vim.b[buffer].pillion_saving then return end
  server.notify("_pillion/formatted", { uri = documents.uri(buffer), from = from, to = to })
end

--- For the formatters whose autocommands run after the plugin's own.
local function report_all()
  for buffer in pairs(versions_before) do
    if not busy.is_writing(buffer) then report(buffer) end
  end
end

--- Runs once the command that wrote has ended, since a change in the same command line is the user's.
---@param buffer integer
local function note_last_write(buffer)
  local version = written_versions[buffer]
  written_versions[buffer] = nil
  if version and documents.version(buffer) == version then
    last_writes[buffer] = { version = version, time = vim.uv.now() }
  end
end

--- For the end of a write.
---@param buffer integer
function M.written(buffer)
  report(buffer)
  written_versions[buffer] = documents.version(buffer)
  vim.schedule(function() note_last_write(buffer) end)
end

--- For when the answer to a save has named all of the changes so far.
---@param buffer integer
function M.forget(buffer)
  versions_before[buffer] = nil
  last_writes[buffer] = nil
end

events.on("changing", function(buffer)
  if not busy.is_writing(buffer) then
    if versions_before[buffer] then versions_before[buffer] = false end
  elseif versions_before[buffer] == nil then
    versions_before[buffer] = documents.version_before_change(buffer) or false
    vim.schedule(report_all)
  end
end)

events.autocmd("BufWritePre", function(event)
  local buffer = event.buf
  local last = last_writes[buffer]
  last_writes[buffer] = nil
  if last and vim.uv.now() - last.time < BACKGROUND_MS then versions_before[buffer] = last.version end
  documents.version(buffer)
  -- Queued now, so that it comes before the answer of a quick formatter that this write starts.
  vim.schedule(function() note_last_write(buffer) end)
end)

events.on("editing", M.forget)
events.on("opened", M.forget)
vim.on_key(function()
  last_writes = {}
  report_all()
end, vim.api.nvim_create_namespace("pillion.formatters"))

return M

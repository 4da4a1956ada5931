-- Tells the other language servers when Pillion has written a file that has no buffer.
--
-- On Linux, Neovim watches no files for them. They would go on reporting errors that the change has mended.

local disk = require("pillion.disk")
local documents = require("pillion.documents")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local lending = require("pillion.symbols.lending")
local paths = require("pillion.paths")
local server = require("pillion.server")

local CHANGE = vim.lsp.protocol.FileChangeType

--- The state on disk of each file that had hunks when the review was last listed, by its URI.
---@type table<string, string>
local stamps = {}

---@param uri string
---@param change lsp.FileChangeType
local function tell(uri, change)
  if documents.buffer_of(uri) then return end
  lending.take_back_file(paths.of_uri(uri))
  local file = { uri = uri, text = "" }
  for _, client in ipairs(vim.lsp.get_clients()) do
    if client ~= server.client and lending.serves(client, file) then
      client:notify("workspace/didChangeWatchedFiles", { changes = { { uri = uri, type = change } } })
    end
  end
end

events.on("review", function()
  local before = stamps
  stamps = {}
  for _, file in ipairs(hunks.files) do
    stamps[file.uri] = disk.stamp_of(file.path)
    local applied = vim.iter(file.hunks):find(function(hunk) return hunk.kind == "applied" end)
    -- A file that comes into the review with an applied hunk has just been written.
    if applied and not before[file.uri] then
      before[file.uri] = applied.file and applied.file.change == "created" and disk.MISSING or ""
    end
  end
  for uri, old in pairs(before) do
    local new = stamps[uri] or disk.stamp_of(paths.of_uri(uri))
    if new ~= old then
      tell(
        uri,
        new == disk.MISSING and CHANGE.Deleted or old == disk.MISSING and CHANGE.Created or CHANGE.Changed
      )
    end
  end
end)

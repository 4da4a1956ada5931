-- Takes the server's edits. Neovim's own handler says "applied" of a stale edit, checks the version of only
-- some, and joins an edit to whatever the user is typing, so that one undo would take both.

local disk = require("pillion.disk")
local documents = require("pillion.documents")
local events = require("pillion.events")
local place = require("pillion.place")
local server = require("pillion.server")
local waiting = require("pillion.waiting")

local api = vim.api

local MOST_WAIT_MS = 60000

--- The edits leave the final newline out, so they do not tell an empty file from one that is only a newline.
--- A blank buffer counts as empty unless it was the other before.
---@param buffer integer
---@param edits lsp.TextEdit[]
local function write(buffer, edits)
  local function is_blank() return vim.deep_equal(api.nvim_buf_get_lines(buffer, 0, 2, false), { "" }) end
  if is_blank() then vim.b[buffer].pillion_was_newline = not documents.is_empty(buffer) end
  vim.lsp.util.apply_text_edits(edits, buffer, "utf-8")
  if is_blank() and not vim.b[buffer].pillion_was_newline then
    api.nvim_buf_set_lines(buffer, 0, -1, true, {})
  end
end

---@async
---@param change lsp.TextDocumentEdit
---@return string? refusal
local function apply(change)
  local buffer = documents.buffer_of(change.textDocument.uri)
  if not waiting.until_free(buffer, MOST_WAIT_MS) then return "the editor is busy" end
  if not buffer or documents.version(buffer) ~= change.textDocument.version then
    return "the buffer has changed"
  end
  if not vim.bo[buffer].modifiable then return "the buffer is not modifiable" end

  local restore_selection = place.hold_selection(buffer)
  local options = vim.bo[buffer]
  local is_readonly = options.readonly
  events.emit("editing", buffer)
  place.end_undo_step(buffer)
  -- The warning about it would hold the editor up for a second.
  if is_readonly then options.readonly = false end
  local went_well, fault = pcall(write, buffer, change.edits)
  if is_readonly then options.readonly = true end
  place.end_undo_step(buffer)
  restore_selection()
  -- At once, or the next keystroke could go out in the same change.
  documents.version(buffer)
  disk.reconcile(buffer)
  return not went_well and tostring(fault) or nil
end

--- The server sends one open document a request.
---@async
---@param params lsp.ApplyWorkspaceEditParams
server.answers["workspace/applyEdit"] = function(params)
  local refusal = apply(params.edit.documentChanges[1] --[[@as lsp.TextDocumentEdit]])
  return { applied = not refusal, failureReason = refusal }
end

-- Takes the server's edits. Neovim's own handler says "applied" of a stale edit, checks the version of only
-- some, and joins an edit to whatever the user is typing, so that one undo would take both.

local async = require("pillion.async")
local busy = require("pillion.busy")
local disk = require("pillion.disk")
local documents = require("pillion.documents")
local server = require("pillion.server")

local api = vim.api

local WAIT_MS, WAITS_FOR_COMPLETION, MOST_WAITS = 30, 50, 2000

local namespace = api.nvim_create_namespace("pillion.edits")

--- Setting 'undolevels' closes the open undo block.
---@param buffer integer
local function end_undo_step(buffer)
  api.nvim_buf_call(buffer, function() vim.cmd("noautocmd let &l:undolevels = &l:undolevels") end)
end

--- An edit moves the cursor with its text, but not the other end of a selection.
---@param buffer integer
---@return fun() restore
local function hold_selection(buffer)
  if buffer ~= api.nvim_get_current_buf() or not api.nvim_get_mode().mode:find("^[vV\22]") then
    return function() end
  end
  local _, line, column = unpack(vim.fn.getpos("v"))
  local mark = api.nvim_buf_set_extmark(buffer, namespace, line - 1, column - 1, { strict = false })
  return function()
    local row, byte = unpack(api.nvim_buf_get_extmark_by_id(buffer, namespace, mark, {}))
    api.nvim_buf_del_extmark(buffer, namespace, mark)
    local view = vim.fn.winsaveview()
    vim.cmd("normal! o")
    api.nvim_win_set_cursor(0, { math.min(row + 1, api.nvim_buf_line_count(buffer)), byte })
    vim.cmd("normal! o")
    vim.fn.winrestview(view)
  end
end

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

--- A completion that the user does not finish soon is ended, with the text as it stands.
---@async
---@param buffer integer?
---@return boolean
local function wait_until_free(buffer)
  for round = 1, MOST_WAITS do
    local is_completing = busy.is_completing(buffer)
    if not is_completing and not busy.is_in_command(buffer) and not busy.is_text_locked() then return true end
    if is_completing and round >= WAITS_FOR_COMPLETION then
      api.nvim_feedkeys(vim.keycode("<C-x><C-z>"), "in", false)
    end
    async.sleep(WAIT_MS)
  end
  return false
end

---@async
---@param change lsp.TextDocumentEdit
---@return string? refusal
local function apply(change)
  local buffer = documents.buffer_of(change.textDocument.uri)
  if not wait_until_free(buffer) then return "the editor is busy" end
  if not buffer or documents.version(buffer) ~= change.textDocument.version then
    return "the buffer has changed"
  end
  if not vim.bo[buffer].modifiable then return "the buffer is not modifiable" end

  local restore_selection, options = hold_selection(buffer), vim.bo[buffer]
  local is_readonly = options.readonly
  disk.compare(buffer)
  end_undo_step(buffer)
  -- The warning about it would hold the editor up for a second.
  if is_readonly then options.readonly = false end
  local went_well, fault = pcall(write, buffer, change.edits)
  if is_readonly then options.readonly = true end
  end_undo_step(buffer)
  restore_selection()
  disk.compare(buffer)
  -- At once, or the next keystroke could go out in the same change.
  documents.version(buffer)
  return not went_well and tostring(fault) or nil
end

--- The server sends one open document a request.
---@async
---@param params lsp.ApplyWorkspaceEditParams
server.answers["workspace/applyEdit"] = function(params)
  local refusal = apply(params.edit.documentChanges[1] --[[@as lsp.TextDocumentEdit]])
  return { applied = not refusal, failureReason = refusal }
end

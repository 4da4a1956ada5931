-- Takes the server's edits. Neovim's own handler says "applied" of a stale edit, checks the version of only
-- some, and joins an edit to whatever the user is typing, so that one undo would take both.

local async = require("pillion.async")
local disk = require("pillion.disk")
local documents = require("pillion.documents")
local server = require("pillion.server")
local windows = require("pillion.windows")

local api = vim.api

local MENU_WAITS, MENU_WAIT_MS = 100, 30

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

---@async
---@param change lsp.TextDocumentEdit
---@return string? refusal
local function apply(change)
  local buffer = documents.buffer_of(change.textDocument.uri)
  -- Completion remembers its place by line and column.
  for _ = 1, MENU_WAITS do
    local is_completing = buffer == api.nvim_get_current_buf() and vim.fn.pumvisible() == 1
    if not is_completing and not windows.is_text_locked() then break end
    async.sleep(MENU_WAIT_MS)
  end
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
  local went_well, fault = pcall(vim.lsp.util.apply_text_edits, change.edits, buffer, "utf-8")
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

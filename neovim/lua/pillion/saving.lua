-- Saves a buffer when the server asks, and tells the server of every save.

local disk = require("pillion.disk")
local documents = require("pillion.documents")
local events = require("pillion.events")
local formatters = require("pillion.formatters")
local place = require("pillion.place")
local server = require("pillion.server")
local waiting = require("pillion.waiting")

local api = vim.api

--- The server waits for 20 seconds, and the formatter needs some of them.
local MOST_WAIT_MS = 10000

---@param buffer integer
local function written(buffer)
  documents.open(buffer)
  documents.note_final_newline(buffer)
  disk.written(buffer)
  formatters.written(buffer)
  documents.report_save(buffer)
end

--- Language servers hear of a save through an autocommand, and many check a file only then.
---@param buffer integer
local function tell_other_servers(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
    local wanted = vim.tbl_get(client.server_capabilities or {}, "textDocumentSync", "save")
    if wanted then
      local content = type(wanted) == "table" and wanted.includeText and documents.text(buffer) or nil
      local identifier = { uri = documents.uri(buffer) }
      client:notify("textDocument/didSave", { textDocument = identifier, text = content })
    end
  end
end

--- `disk` has made sure that the file holds nothing that the buffer lacks, so `!` only spares a question.
---@param buffer integer
---@param may_format boolean Without this, no autocommand runs, since any of them could be a formatter.
local function write(buffer, may_format)
  local options = vim.bo[buffer]
  local fixes_end = options.fixendofline
  -- A final newline that the file lacked is a byte that nobody reviewed.
  options.fixendofline = false
  vim.b[buffer].pillion_saving = true
  local command = (may_format and "" or "noautocmd ") .. "silent lockmarks update! ++p"
  api.nvim_buf_call(buffer, function() pcall(api.nvim_command, command) end)
  if not api.nvim_buf_is_loaded(buffer) then return end
  if not may_format and not options.modified then
    written(buffer)
    tell_other_servers(buffer)
  end
  documents.open(buffer)
  options.fixendofline = fixes_end
  vim.b[buffer].pillion_saving = nil
end

---@async
---@param params { uri: string, version: integer, format: boolean }
server.answers["_pillion/save"] = function(params)
  local buffer = documents.buffer_of(params.uri)
  local is_free = waiting.until_free(buffer, MOST_WAIT_MS)
  if not buffer or not is_free or documents.version(buffer) ~= params.version then
    return { saved = false }
  end
  if vim.bo[buffer].readonly or not disk.reconcile(buffer) then return { saved = false } end

  local restore_selection = place.hold_selection(buffer)
  local restore_cursors = place.hold_cursors(buffer)
  write(buffer, params.format)
  formatters.forget(buffer)
  local version = documents.version(buffer)
  if not version then return { saved = false } end
  place.end_undo_step(buffer)
  restore_cursors()
  restore_selection()
  local formatted = { from = params.version, to = version }
  if not vim.bo[buffer].modified then return { saved = true, formatted = formatted } end
  -- The formatter may have run before the write failed.
  server.notify("_pillion/formatted", vim.tbl_extend("error", formatted, { uri = params.uri }))
  return { saved = false }
end

events.autocmd("BufWritePost", function(event) written(event.buf) end)

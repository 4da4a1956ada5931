-- Attaches to every ordinary file buffer, and keeps the server's copy of it current.
--
-- The built-in client's own sync is turned off, since an edit's version could not be trusted with it: that
-- stays the same across a reload, and stops for good in a buffer that is typed in while no server runs.

local busy = require("pillion.busy")
local config = require("pillion.config")
local events = require("pillion.events")
local notice = require("pillion.notice")
local paths = require("pillion.paths")
local server = require("pillion.server")
local text = require("pillion.text")

local api = vim.api
local M = {}

--- The server reads no larger file, and a message of twice this size would not reach it.
local MOST_BYTES = 32 * 1024 * 1024
--- A larger change would cost too much to copy at each keystroke.
local MOST_COPIED_LINES = 200

---@class pillion.Document
---@field uri string
---@field version integer Of the text that the server has.
---@field sent_count integer The lines in that text.
---@field count integer The lines now, going by the changes.
---@field head? integer How many lines at the start are as they were sent. Nil if all are.
---@field tail? integer The same at the end.
---@field is_whole? boolean The changes do not describe the text.
---@field copied? lsp.TextDocumentContentChangeEvent The unsent change as of the last keystroke, if it is small.
---@field is_detached? boolean A formatter has run `:edit`, which ends Neovim's reports of changes.

---@type table<integer, pillion.Document>
local documents = {}
--- One count for all, so that no version comes twice.
local last_version = 1

---@param buffer integer
---@param lines string[]
---@return string
local function joined(buffer, lines)
  local ending = vim.bo[buffer].fileformat == "dos" and "\r\n" or "\n"
  return #lines == 0 and "" or table.concat(lines, ending) .. ending
end

--- A buffer always has a line, but this one would be written as no bytes, and not as a newline.
---@param buffer integer
---@return boolean
function M.is_empty(buffer)
  if api.nvim_buf_line_count(buffer) > 1 then return false end
  return api.nvim_buf_call(
    buffer,
    function() return vim.fn.getline(1) == "" and vim.fn.wordcount().bytes == 0 end
  )
end

---@param buffer integer
---@return string
function M.text(buffer)
  if M.is_empty(buffer) then return "" end
  local whole = joined(buffer, api.nvim_buf_get_lines(buffer, 0, -1, true))
  return vim.bo[buffer].endofline and whole or (whole:gsub("\r?\n$", ""))
end

---@param buffer integer
---@return boolean
local function is_too_large(buffer)
  return api.nvim_buf_get_offset(buffer, api.nvim_buf_line_count(buffer)) > MOST_BYTES
end

---@param buffer integer
local function forget(buffer)
  local document = documents[buffer]
  documents[buffer] = nil
  if document then server.notify("textDocument/didClose", { textDocument = { uri = document.uri } }) end
end

--- The server could only be sent stand-ins for stray bytes, which a revert would then write into the buffer.
---@param buffer integer
---@param content string
---@return boolean
local function can_send(buffer, content)
  if not text.stray_byte(content) then return true end
  if not vim.b[buffer].pillion_has_stray_bytes then
    vim.b[buffer].pillion_has_stray_bytes = true
    local name = vim.fs.basename(api.nvim_buf_get_name(buffer))
    notice.warn(("%s is not all UTF-8, so Pillion sees only its saved file."):format(name))
  end
  return false
end

---@param buffer integer
---@param document pillion.Document
local function mark_sent(buffer, document)
  last_version = last_version + 1
  document.version, document.count = last_version, api.nvim_buf_line_count(buffer)
  document.sent_count, document.head, document.tail, document.is_whole =
    document.count, nil, nil, M.is_empty(buffer)
  document.copied = nil
end

--- The unsent change as whole lines, unless only the whole text can describe it.
---@param buffer integer
---@param document pillion.Document
---@return lsp.TextDocumentContentChangeEvent?
local function changed_lines(buffer, document)
  local lacks_last_ending = document.tail == 0 and not vim.bo[buffer].endofline
  if document.is_whole or lacks_last_ending or document.count ~= api.nvim_buf_line_count(buffer) then
    return
  end
  local stop = { line = document.sent_count - document.tail, character = 0 }
  local lines = api.nvim_buf_get_lines(buffer, document.head, document.count - document.tail, true)
  return {
    range = { start = { line = document.head, character = 0 }, ["end"] = stop },
    text = joined(buffer, lines),
  }
end

--- For when the text has been replaced in a way that Neovim has not described.
---@param document pillion.Document
local function mark_all_changed(document)
  document.head, document.tail, document.is_whole, document.copied = 0, 0, true, nil
end

---@param buffer integer
---@param document pillion.Document
---@param change lsp.TextDocumentContentChangeEvent
---@return integer? version
local function send(buffer, document, change)
  if not can_send(buffer, change.text) then return forget(buffer) end
  mark_sent(buffer, document)
  local identifier = { uri = document.uri, version = document.version }
  server.notify("textDocument/didChange", { textDocument = identifier, contentChanges = { change } })
  events.emit("typed", buffer)
  return document.version
end

--- Sends what has changed, and gives the version of the text as it is now.
---@param buffer integer
---@return integer?
function M.version(buffer)
  local document = documents[buffer]
  if not document or not document.head then return document and document.version end
  if not api.nvim_buf_is_loaded(buffer) or is_too_large(buffer) then return forget(buffer) end
  local change = not M.is_empty(buffer) and changed_lines(buffer, document)
  return send(buffer, document, change or { text = M.text(buffer) })
end

--- For a listener to "changing": the version of the text just before that change. What the user had typed by
--- then is sent on its own. Nil if that can no longer be told apart.
---@param buffer integer
---@return integer?
function M.version_before_change(buffer)
  local document = documents[buffer]
  if not document.head then return document.version end
  local version = document.copied and send(buffer, document, document.copied)
  if version then mark_all_changed(document) end
  return version
end

---@param uri string
---@return integer?
function M.buffer_of(uri)
  local path = paths.of_uri(uri)
  for buffer, document in pairs(documents) do
    if document.uri == uri or paths.of_uri(document.uri) == path then return buffer end
  end
end

---@param buffer integer
---@return string?
function M.uri(buffer) return documents[buffer] and documents[buffer].uri end

---@return integer[]
function M.buffers() return vim.tbl_keys(documents) end

---@param buffer integer
local function close(buffer)
  -- The hunks follow the last keystrokes, if they can still be read.
  if api.nvim_buf_is_loaded(buffer) then M.version(buffer) end
  forget(buffer)
end

---@param buffer integer
---@return boolean
function M.is_ordinary(buffer)
  if not api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].buftype ~= "" then return false end
  local name = api.nvim_buf_get_name(buffer)
  if name == "" or name:find("^%a[%w+.-]*://") or vim.fn.isdirectory(name) == 1 then return false end
  return not vim.bo[buffer].binary and config.get("attach")(buffer)
end

--- The built-in client still carries the code actions, the lenses and completion in `ai:` comments.
---@param buffer integer
---@param client vim.lsp.Client
local function attach_client(buffer, client)
  local offered = assert(client.server_capabilities)
  local completion = offered.completionProvider
  -- Or Neovim would put that completion in the place of the file type's own.
  if vim.bo[buffer].omnifunc ~= "" then offered.completionProvider = nil end
  pcall(vim.lsp.buf_attach_client, buffer, client.id)
  offered.completionProvider = completion
end

---@param buffer integer
---@param document pillion.Document
---@return boolean is_open
local function announce(buffer, document)
  if is_too_large(buffer) then return false end
  local language, content = vim.bo[buffer].filetype, M.text(buffer)
  if not can_send(buffer, content) then return false end
  documents[buffer] = document
  mark_sent(buffer, document)
  server.notify("textDocument/didOpen", {
    textDocument = { uri = document.uri, version = document.version, languageId = language, text = content },
  })
  return true
end

--- Follows the buffer's changes. A file that is read again is opened anew for the server, unless a formatter
--- does that during a write: then it is one more change, whose versions can be named.
---@param buffer integer
---@param document pillion.Document
local function listen(buffer, document)
  local function take_formatted_file()
    events.emit("changing", buffer)
    mark_all_changed(document)
  end
  api.nvim_buf_attach(buffer, false, {
    on_lines = function(_, _, _, first, last, new_last)
      if documents[buffer] ~= document then return true end
      if not document.head then vim.schedule(function() M.version(buffer) end) end
      events.emit("changing", buffer)
      document.head = math.min(document.head or first, first)
      document.tail = math.min(document.tail or document.count, document.count - last)
      document.count = document.count + new_last - last
      -- A buffer whose lines were all deleted still has one.
      document.is_whole = document.is_whole or document.count == 0 or document.tail < 0
      local is_small = document.count - document.tail - document.head <= MOST_COPIED_LINES
      document.copied = is_small and changed_lines(buffer, document) or nil
    end,
    on_reload = function()
      if documents[buffer] ~= document then return end
      if busy.is_writing(buffer) then return take_formatted_file() end
      document.head = nil
      close(buffer)
      -- Not `open`: Neovim would call the new listener for this same reload, without end.
      if announce(buffer, document) then events.emit("opened", buffer) end
    end,
    on_detach = function()
      if documents[buffer] ~= document then return end
      if busy.is_writing(buffer) then
        document.is_detached = true
        return take_formatted_file()
      end
      document.head = nil
      close(buffer)
    end,
  })
  attach_client(buffer, server.client)
end

--- Opens the buffer for the server, or goes on following it after a formatter's `:edit`.
---@param buffer integer
function M.open(buffer)
  local known = documents[buffer]
  if known and known.is_detached then
    if not M.is_ordinary(buffer) then return forget(buffer) end
    known.is_detached = false
    mark_all_changed(known)
    listen(buffer, known)
    M.version(buffer)
  end
  if not server.client or known or not M.is_ordinary(buffer) then return end
  local document = { uri = paths.uri(api.nvim_buf_get_name(buffer)), version = 0, sent_count = 0, count = 0 }
  if not announce(buffer, document) then return end
  listen(buffer, document)
  events.emit("opened", buffer)
end

--- Tells the server that the buffer has been written.
---@param buffer integer
function M.report_save(buffer)
  M.open(buffer)
  -- `:write other` saves a copy.
  if not M.version(buffer) or vim.bo[buffer].modified then return end
  server.notify("textDocument/didSave", { textDocument = { uri = M.uri(buffer) }, text = M.text(buffer) })
end

--- A write adds the final newline, and Neovim would go on saying that there is none.
---@param buffer integer
function M.note_final_newline(buffer)
  local options = vim.bo[buffer]
  if not documents[buffer] or options.modified or not options.fixendofline or options.endofline then
    return
  end
  options.endofline = true
  mark_all_changed(documents[buffer])
end

--- For a command that must not wait for the scheduled opening.
function M.open_all() vim.tbl_map(M.open, api.nvim_list_bufs()) end

events.on("started", M.open_all)
events.on("stopped", function() documents = {} end)
events.on("requesting", function() vim.tbl_map(M.version, M.buffers()) end)

-- Not at once, since other plugins may yet make something else of the buffer.
events.autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufEnter" }, function(event)
  vim.schedule(function() M.open(event.buf) end)
end)
events.autocmd({ "BufUnload", "BufFilePre" }, function(event)
  if event.event == "BufFilePre" or not busy.is_writing(event.buf) then close(event.buf) end
end)

return M

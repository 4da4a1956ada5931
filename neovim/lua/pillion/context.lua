-- Tells the server what only the editor knows: the diagnostics of other tools, and the selection.

local documents = require("pillion.documents")
local events = require("pillion.events")
local paths = require("pillion.paths")
local server = require("pillion.server")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

--- The hunks are diagnostics too, for `]d` and for pickers. The review draws them, so these stay unseen.
local namespace = api.nvim_create_namespace("pillion.hunks")
vim.diagnostic.config(
  { signs = false, underline = false, virtual_text = false, virtual_lines = false },
  namespace
)

local is_setting_own = false
---@type integer?
local selected_in

---@param buffer integer
---@return lsp.Diagnostic[]
local function others(buffer)
  ---@param found vim.Diagnostic
  local function convert(found)
    if found.namespace == namespace then return end
    local start = { line = math.max(found.lnum, 0), character = math.max(found.col, 0) }
    local stop =
      { line = math.max(found.end_lnum or 0, start.line), character = math.max(found.end_col or 0, 0) }
    local range = { start = start, ["end"] = stop }
    return { range = range, severity = found.severity, message = found.message, source = found.source }
  end
  return vim.iter(vim.diagnostic.get(buffer)):map(convert):totable()
end

---@param buffer integer
local function forward(buffer)
  if not documents.version(buffer) then return end
  server.notify("_pillion/diagnostics", { uri = documents.uri(buffer), diagnostics = others(buffer) })
end

--- Where the user is, or was before they went to the chat.
---@return { uri: string, range: lsp.Range }?
function M.cursor()
  local window = windows.for_files()
  local uri = window and documents.uri(api.nvim_win_get_buf(window))
  if not window or not uri then return end
  local line, column = unpack(api.nvim_win_get_cursor(window))
  local place = { line = line - 1, character = column }
  return { uri = uri, range = { start = place, ["end"] = place } }
end

--- Says what `@selection` means: the last one in a file, since it has ended by the time a prompt is typed.
function M.send_selection()
  local buffers = { selected_in or 0, api.nvim_get_current_buf(), vim.fn.winbufnr(vim.fn.winnr("#")) }
  for _, buffer in ipairs(buffers) do
    local first = documents.version(buffer) and api.nvim_buf_get_mark(buffer, "<")
    if first and first[1] > 0 then
      local last = api.nvim_buf_get_mark(buffer, ">")
      local line = api.nvim_buf_get_lines(buffer, last[1] - 1, last[1], false)[1] or ""
      local column = last[2] < #line and last[2] + 1 + vim.str_utf_end(line, last[2] + 1) or #line
      local start, stop =
        { line = first[1] - 1, character = first[2] }, { line = last[1] - 1, character = column }
      local range = { start = start, ["end"] = stop }
      return server.notify("_pillion/selection", { uri = documents.uri(buffer), range = range })
    end
  end
end

events.autocmd("ModeChanged", function(event)
  if event.match:find("^[vV\22]") and documents.uri(event.buf) then selected_in = event.buf end
end)

-- A report counts as being about the text as it is now, so a change to our own must not repeat an old one.
events.autocmd("DiagnosticChanged", function(event)
  if not is_setting_own then forward(event.buf) end
end)

---@param buffer integer
events.on("opened", function(buffer)
  -- A language server, and not one that only completes, as ours does.
  local is_watched = #vim.lsp.get_clients({ bufnr = buffer, method = "textDocument/hover" }) > 0
  if is_watched or #others(buffer) > 0 then forward(buffer) end
end)

---@param params lsp.PublishDiagnosticsParams
events.on("textDocument/publishDiagnostics", function(params)
  local buffer = documents.buffer_of(params.uri)
  if not buffer and #params.diagnostics == 0 and vim.fn.bufexists(paths.of_uri(params.uri)) == 0 then
    return
  end
  local hunks = vim.tbl_map(function(hunk)
    local start, stop = hunk.range.start, hunk.range["end"]
    local place = { lnum = start.line, col = start.character, end_lnum = stop.line, end_col = stop.character }
    return vim.tbl_extend(
      "error",
      place,
      { message = hunk.message, severity = hunk.severity, source = hunk.source }
    )
  end, params.diagnostics)
  is_setting_own = true
  pcall(vim.diagnostic.set, namespace, buffer or vim.fn.bufadd(paths.of_uri(params.uri)), hunks)
  is_setting_own = false
end)

events.on("stopped", function() vim.diagnostic.reset(namespace) end)

-- Neovim shows a server only its own diagnostics, and `Fix` is for those of others.
events.on("requesting", function(request)
  local params = request.params
  local buffer = request.method == "textDocument/codeAction" and documents.buffer_of(params.textDocument.uri)
  if not buffer then return end
  local first, last = params.range.start.line, params.range["end"].line
  local function is_here(found) return found.range.start.line <= last and first <= found.range["end"].line end
  params.context =
    vim.tbl_extend("force", params.context, { diagnostics = vim.tbl_filter(is_here, others(buffer)) })
end)

return M

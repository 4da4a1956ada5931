-- Opens files for a language server that have no buffer, and closes them again a moment later.
--
-- Most servers answer only about open files. On Linux, Neovim does not tell them when a closed file changes.

local events = require("pillion.events")
local leftovers = require("pillion.symbols.leftovers")
local paths = require("pillion.paths")

local M = {}

--- One call of the tool asks several questions in a row, about the same files.
local LINGER_MS = 1000

---@class pillion.ClosedFile
---@field uri string
---@field text string
---@field filetype? string

--- The text of each lent file, by the client's id and then by URI.
---@type table<integer, table<string, string>>
local lent = {}
local open_requests = 0
local timer = assert(vim.uv.new_timer())

---@param client vim.lsp.Client
---@param uri string
---@return boolean
local function has_buffer(client, uri)
  local path = paths.of_uri(uri)
  for buffer in pairs(client.attached_buffers) do
    if vim.api.nvim_buf_is_loaded(buffer) and paths.of_buffer(buffer) == path then return true end
  end
  return false
end

---@param uri string
---@return boolean
local function is_lent(uri)
  return vim.iter(pairs(lent)):any(function(_, texts) return texts[uri] ~= nil end)
end

---@param client_id integer
---@param uri string
local function take_back(client_id, uri)
  local text = lent[client_id][uri]
  lent[client_id][uri] = nil
  -- The file may be lent again at once, or be opened by the user.
  vim.schedule(function()
    if not is_lent(uri) then leftovers.remove(paths.of_uri(uri)) end
  end)
  local client = vim.lsp.get_client_by_id(client_id)
  if not client or has_buffer(client, uri) then return end
  -- TypeScript reads a file again at its closing only if it was changed, and has not watched the disk meanwhile.
  local change = { textDocument = { uri = uri, version = 1 }, contentChanges = { { text = text } } }
  client:notify("textDocument/didChange", change)
  client:notify("textDocument/didClose", { textDocument = { uri = uri } })
end

---@param is_chosen fun(uri: string): boolean
local function take_back_each(is_chosen)
  for client_id, texts in pairs(lent) do
    for _, uri in ipairs(vim.tbl_filter(is_chosen, vim.tbl_keys(texts))) do
      take_back(client_id, uri)
    end
  end
end

--- Whether the server is for this type of file, and runs for a folder that holds it.
---@param client vim.lsp.Client
---@param file pillion.ClosedFile
---@return boolean
function M.serves(client, file)
  local path = paths.of_uri(file.uri)
  file.filetype = file.filetype or vim.filetype.match({ filename = path }) or ""
  local filetypes = (client.config --[[@as vim.lsp.Config]]).filetypes
    or vim.tbl_map(function(buffer) return vim.bo[buffer].filetype end, vim.tbl_keys(client.attached_buffers))
  if not vim.list_contains(filetypes, file.filetype) then return false end
  local function holds_file(folder)
    local root = paths.of_uri(folder.uri)
    return vim.fs.relpath(vim.uv.fs_realpath(root) or root, path) ~= nil
  end
  local folders = client.workspace_folders or {}
  return #folders == 0 or vim.iter(folders):any(holds_file)
end

--- Has the server hold exactly those of these files that are its own.
---@param client vim.lsp.Client
---@param files pillion.ClosedFile[]
function M.lend(client, files)
  local wanted = {}
  for _, file in ipairs(files) do
    if M.serves(client, file) and not has_buffer(client, file.uri) then wanted[file.uri] = file end
  end
  local texts = lent[client.id] or {}
  lent[client.id] = texts
  for uri, text in pairs(texts) do
    local is_outdated = wanted[uri] and wanted[uri].text ~= text
    -- Another request may still need a file that this one does not.
    if is_outdated or not wanted[uri] and open_requests == 1 then take_back(client.id, uri) end
  end
  for uri, file in pairs(wanted) do
    if not texts[uri] then
      texts[uri] = file.text
      leftovers.expect(paths.of_uri(uri), client.id)
      -- A config's own function may look at the buffer, and there is none.
      local is_named, language = pcall(client.get_language_id, -1, file.filetype)
      local document =
        { uri = uri, version = 0, languageId = is_named and language or file.filetype, text = file.text }
      client:notify("textDocument/didOpen", { textDocument = document })
    end
  end
end

--- Lent files stay open until the function that this gives has been called.
---@return fun()
function M.hold()
  open_requests = open_requests + 1
  local function take_back_all()
    if open_requests == 0 then take_back_each(function() return true end) end
  end
  return function()
    open_requests = open_requests - 1
    timer:start(LINGER_MS, 0, vim.schedule_wrap(take_back_all))
  end
end

---@param path string
function M.take_back_file(path)
  take_back_each(function(uri) return paths.of_uri(uri) == path end)
end

-- Neovim is about to open this file for the server itself.
events.autocmd("BufReadPre", function(event) M.take_back_file(paths.of_buffer(event.buf)) end)

return M

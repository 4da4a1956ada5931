-- Gives each path one spelling, so that paths can be compared as strings.
--
-- On Windows a buffer's name can have either slash and either case of its drive, and Neovim's own functions for URIs
-- know no network shares. The spelling here is that of the server: `C:\folder\file` or `\\host\share\file`.
-- The case of the rest needs no care, since the server names an open file as its editor did.

local M = {}

M.is_windows = vim.fn.has("win32") == 1

---@param path string
---@return string
function M.normal(path)
  if not M.is_windows then return path end
  return (vim.fs.normalize(path, { win = true, expand_env = false }):gsub("/", "\\"))
end

---@param buffer integer
---@return string
function M.of_buffer(buffer) return M.normal(vim.api.nvim_buf_get_name(buffer)) end

---@param uri string
---@return string
function M.of_uri(uri)
  if not M.is_windows or not vim.startswith(uri, "file:") then return vim.uri_to_fname(uri) end
  local place = vim.uri_decode(uri:sub(#"file:" + 1)):gsub("^[/\\]+", "")
  return M.normal(place:find("^%a:") and place or "//" .. place)
end

---@param path string
---@return string
function M.uri(path)
  path = M.normal(path)
  local on_share = M.is_windows and path:match("^\\\\(.*)")
  return on_share and "file://" .. vim.uri_encode((on_share:gsub("\\", "/"))) or vim.uri_from_fname(path)
end

---@param path string
---@return boolean
function M.is_absolute(path)
  if not M.is_windows then return vim.startswith(path, "/") end
  return path:find("^%a:[/\\]") ~= nil or path:find("^[/\\][/\\]") ~= nil
end

---@param folder string
---@param name string
---@return string
function M.join(folder, name)
  -- `joinpath` would make one slash of the two that start the path of a share.
  return M.is_windows and M.normal(folder .. "/" .. name) or vim.fs.joinpath(folder, name)
end

--- Takes out the backslashes that the command line's completion puts in, as before a space.
---@param typed string
---@return string
function M.unescaped(typed) return (typed:gsub(M.is_windows and "\\( )" or "\\(.)", "%1")) end

--- The folders of a value of PATH, without those that depend on the current folder.
---@param value string
---@return string[]
function M.search_folders(value)
  local folders = M.is_windows and vim.split(value:gsub('"', ""), ";") or vim.split(value, ":")
  return vim.tbl_filter(M.is_absolute, folders)
end

return M

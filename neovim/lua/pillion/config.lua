-- The user's options, from `vim.g.pillion`. They are read at each use, so that they can be set at any time.

local paths = require("pillion.paths")

---@class pillion.Config
---@field cmd? string[] What starts the server.
---@field root? fun(): string? The folder that a new session works in.
---@field attach? fun(buffer: integer): boolean Whether the agent sees this file's buffer, and not the disk.
---@field position? "auto"|"right"|"left"|"bottom" Where the chat opens.
---@field size? number The chat's share of the screen, or from 1 up its columns or lines.
---@field keys? boolean Whether the chat's own buffers get keys.
---@field popup? boolean Whether `@` and `/` open the menu as they are typed.
---@field reveal? boolean Whether `ask`, and a turn that is back after a restart, open the chat.

local M = {}

---@type pillion.Config
local DEFAULTS = {
  cmd = { "pillion", "lsp" },
  root = function() return nil end,
  attach = function() return true end,
  position = "auto",
  size = 0.4,
  keys = true,
  popup = true,
  reveal = true,
}

---@param name string
---@param value any
---@return string?
local function fault(name, value)
  local wanted = type(DEFAULTS[name])
  if wanted == "nil" then return ("There is no option `%s`."):format(name) end
  if type(value) ~= wanted then return ("`%s` must be a %s."):format(name, wanted) end
  if name == "cmd" and type(value[1]) ~= "string" then
    return "`cmd` must list a program and its arguments."
  end
  if name == "size" and value <= 0 then return "`size` must be above 0." end
  if name == "position" and not vim.list_contains({ "auto", "right", "left", "bottom" }, value) then
    return "`position` must be auto, right, left or bottom."
  end
end

---@return table<string, any>
local function given() return type(vim.g.pillion) == "table" and vim.g.pillion or {} end

--- A value that is wrong gives way to the default.
---@param name "cmd"|"root"|"attach"|"position"|"size"|"keys"|"popup"|"reveal"
---@return any
function M.get(name)
  local value = given()[name]
  if value == nil or fault(name, value) then return DEFAULTS[name] end
  return value
end

---@return string[]
function M.faults()
  if vim.g.pillion ~= nil and type(vim.g.pillion) ~= "table" then return { "It must be a table." } end
  return vim.iter(vim.spairs(given())):map(fault):totable()
end

--- The path of `cmd`'s program, or nil if there is none. A bare name is never taken from the current folder, where
--- Windows would look first, and where a project could have put a program of that name.
---@return string?
function M.program()
  local name = M.get("cmd")[1]
  local function in_folder(folder) return paths.join(folder, name) end
  local is_bare = vim.fs.basename(name) == name
  local places = is_bare and vim.tbl_map(in_folder, paths.search_folders(vim.env.PATH or "")) or { name }
  return vim.iter(places):map(vim.fn.exepath):find(function(found) return found ~= "" end)
end

--- `cmd`, with its program's path. It must have been found.
---@return string[]
function M.server_command() return { assert(M.program()), unpack(M.get("cmd"), 2) } end

--- The same, with another of Pillion's commands in place of `lsp` and its flags.
---@param name string
---@return string[]
function M.command(name)
  local words = M.server_command()
  local at = math.max(vim.fn.index(words, "lsp"), 1)
  return vim.list_extend(vim.list_slice(words, 1, at), { name })
end

---@return string
function M.missing_program()
  return ("`%s` is not on PATH. Install it, or see :help pillion-config."):format(M.get("cmd")[1])
end

---@return string
function M.root() return paths.normal(vim.fs.abspath(M.get("root")() or vim.fn.getcwd())) end

return M

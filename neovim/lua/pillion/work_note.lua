-- A note on disk of the sessions that are at work. It tells the next Neovim in this workspace to connect at once,
-- before the host's grace period is over. It is written as the work goes on, since Neovim may be killed.

local config = require("pillion.config")
local state_files = require("pillion.state_files")

local M = {}

local KIND = "work"

--- What this process's note holds.
local written = ""

---@param root string
---@param rows pillion.Row[] The current session first. With none, the note is removed.
function M.write(root, rows)
  local content = rows[1] and vim.json.encode(rows) or ""
  if content == written then return end
  written = content
  state_files.write(state_files.own_path(KIND, root), content)
end

---@param path string
---@return pillion.Row[]
local function read(path)
  local went_well, rows = pcall(vim.json.decode, state_files.read(path) or "")
  if not went_well or not vim.islist(rows) then return {} end
  return vim.tbl_filter(
    function(row)
      return type(row) == "table" and type(row.sessionId) == "string" and type(row.cwd) == "string"
    end,
    rows
  )
end

--- Loads the plugin if another Neovim has left work in this workspace. One that still runs counts too, since it may
--- be behind an SSH connection that is lost.
function M.take_over()
  local root = config.root()
  local left, in_use = state_files.find(KIND, root)
  if not left[1] and not in_use[1] then return end
  local rows = {}
  for _, path in ipairs(left) do
    vim.list_extend(rows, read(path))
  end
  -- This Neovim may end before it has connected, too.
  M.write(root, rows)
  for _, path in ipairs(left) do
    if path ~= state_files.own_path(KIND, root) or not rows[1] then os.remove(path) end
  end
  require("pillion.command")
  require("pillion.rejoin").take_over(rows)
end

return M

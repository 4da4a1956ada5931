-- Small files in Neovim's state folder, which hand something on to the next Neovim in the same workspace.

local M = {}

---@param kind string
---@return string
function M.folder(kind)
  return vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "pillion-" .. kind)
end

---@param root string
---@return string
local function prefix(root) return vim.fn.sha256(root):sub(1, 16) .. "-" end

--- This process's file. Each process has its own, since two may work in the same workspace.
---@param kind string
---@param root string
---@return string
function M.own_path(kind, root) return vim.fs.joinpath(M.folder(kind), prefix(root) .. vim.uv.os_getpid()) end

--- A process whose terminal has gone can stay a zombie, as in a container with nothing to collect it.
---@param process integer
---@return boolean
local function has_ended(process)
  if select(3, vim.uv.kill(process, 0)) == "ESRCH" then return true end
  return (M.read(("/proc/%d/stat"):format(process)) or ""):match(".*%) (%a)") == "Z"
end

--- The workspace's files. Call it before this process has written its own.
---@param kind string
---@param root string
---@return string[] left The paths of those whose Neovims have ended.
---@return string[] in_use The paths of the others.
function M.find(kind, root)
  local start = prefix(root)
  local left = {}
  local in_use = {}
  for name in vim.fs.dir(M.folder(kind)) do
    local process = vim.startswith(name, start) and tonumber(name:sub(#start + 1))
    if process then
      local is_left = process == vim.uv.os_getpid() or has_ended(process)
      table.insert(is_left and left or in_use, vim.fs.joinpath(M.folder(kind), name))
    end
  end
  return left, in_use
end

---@param path string
---@return string?
function M.read(path)
  local file = io.open(path, "rb")
  if not file then return end
  local content = file:read("*a")
  file:close()
  return content
end

--- Replaces the file in one step. Empty content removes it.
---@param path string
---@param content string
---@return string? fault
function M.write(path, content)
  if content == "" then
    os.remove(path)
    return
  end
  pcall(vim.fn.mkdir, vim.fs.dirname(path), "p", "0o700")
  local file, fault = io.open(path .. ".new", "wb")
  if not file then return fault or path end
  local is_whole = file:write(content) and file:close()
  if not is_whole or not vim.uv.fs_rename(path .. ".new", path) then return path end
end

return M

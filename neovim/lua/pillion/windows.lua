-- Pillion's own buffers, and the window in which files are shown.

local async = require("pillion.async")
local events = require("pillion.events")

local api = vim.api
local M = {}

--- Gives a function that returns the buffer of this name, which `prepare` sets up again after each
--- `:edit`, `:bdelete` or restored session.
---@param name string
---@param prepare fun(buffer: integer)
---@return fun(): integer
function M.own_buffer(name, prepare)
  local prepared
  ---@param buffer integer
  local function set_up(buffer)
    prepared = buffer
    local options = vim.bo[buffer]
    options.buftype, options.bufhidden, options.swapfile = "nofile", "hide", false
    options.buflisted, options.modeline = false, false
    prepare(buffer)
  end
  local function on(event, callback)
    api.nvim_create_autocmd(
      event,
      { group = events.group, pattern = name, nested = true, callback = callback }
    )
  end
  on("BufReadCmd", function(event) set_up(event.buf) end)
  on("BufUnload", function() prepared = nil end)
  return function()
    if prepared then return prepared end
    local buffer = vim.fn.bufadd(name)
    vim.fn.bufload(buffer)
    if not prepared then set_up(buffer) end
    return buffer
  end
end

--- For a buffer that the user cannot change.
---@param buffer integer
---@param first integer
---@param last integer
---@param lines string[]
function M.set_lines(buffer, first, last, lines)
  vim.bo[buffer].modifiable = true
  api.nvim_buf_set_lines(buffer, first, last, true, lines)
  vim.bo[buffer].modifiable = false
end

---@param window integer
---@return boolean
function M.is_split(window) return api.nvim_win_get_config(window).relative == "" end

---@param window integer
---@return boolean
local function is_for_files(window)
  if window == 0 or not M.is_split(window) then return false end
  return vim.bo[api.nvim_win_get_buf(window)].buftype == "" and not vim.wo[window].winfixbuf
end

---@type integer?
local last_for_files
events.autocmd("WinLeave", function()
  local window = api.nvim_get_current_win()
  if is_for_files(window) then last_for_files = window end
end)

--- The current window if it is for files, or else the one of this tab page that the user was in last.
---@return integer?
function M.for_files()
  local here = api.nvim_tabpage_list_wins(0)
  local last = vim.list_contains(here, last_for_files) and last_for_files or 0
  return vim.iter({ { api.nvim_get_current_win(), last }, here }):flatten():find(is_for_files)
end

--- Goes to a buffer, or to the file at a path.
---@param target integer|string
---@param line? integer From one.
function M.visit(target, line)
  local buffer = type(target) == "string" and vim.fn.bufadd(target) or target --[[@as integer]]
  local window = api.nvim_get_current_buf() == buffer and api.nvim_get_current_win()
    or vim.fn.bufwinid(buffer)
  if vim.fn.win_gotoid(window ~= -1 and window or M.for_files() or -1) == 0 then
    vim.cmd("topleft vnew")
    vim.bo.bufhidden = "wipe"
  end
  vim.cmd("normal! m'")
  if api.nvim_get_current_buf() ~= buffer then
    vim.bo[buffer].buflisted = vim.bo[buffer].buftype == ""
    -- A swap file is an error here, whatever the user has answered about it.
    local _, fault = pcall(api.nvim_command, "hide keepjumps buffer " .. buffer)
    if api.nvim_get_current_buf() ~= buffer then
      async.fail(("The file was not opened. %s"):format(fault and fault:match("E%d+:.*") or ""))
    end
  end
  if not line then return end
  api.nvim_win_set_cursor(0, { math.max(math.min(line, api.nvim_buf_line_count(0)), 1), 0 })
  vim.cmd("normal! ^zv")
end

return M

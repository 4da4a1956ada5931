-- Keeps the user's cursor, selection and undo steps as they are across a change that the user did not make.

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("pillion.place")

--- Setting 'undolevels' closes the open undo block.
---@param buffer integer
function M.end_undo_step(buffer)
  api.nvim_buf_call(buffer, function() vim.cmd("noautocmd let &l:undolevels = &l:undolevels") end)
end

--- An edit moves the cursor with its text, but not the other end of a selection.
---@param buffer integer
---@return fun() restore
function M.hold_selection(buffer)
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

--- How far from line `number` the nearest line is that reads as `wanted` does, apart from spaces.
---@param lines string[]
---@param number integer
---@param wanted string
---@return integer? shift Negative if that line is above.
local function find_nearby(lines, number, wanted)
  local words = wanted:gsub("%s", "")
  for distance = 0, math.max(#lines, number) do
    for _, shift in ipairs({ distance, -distance }) do
      local line = lines[number + shift]
      if line and line:gsub("%s", "") == words then return shift end
    end
  end
end

---@param window integer
---@return fun(lines: string[]) restore Takes the buffer's new lines.
local function hold_view(window)
  local buffer = api.nvim_win_get_buf(window)
  local view = api.nvim_win_call(window, vim.fn.winsaveview)
  local own_line = api.nvim_buf_get_lines(buffer, view.lnum - 1, view.lnum, true)[1]
  return function(lines)
    if not api.nvim_win_is_valid(window) or api.nvim_win_get_buf(window) ~= buffer then return end
    local shift = find_nearby(lines, view.lnum, own_line)
    if shift then
      view.lnum = view.lnum + shift
      view.topline = math.max(view.topline + shift, 1)
      view.col = math.max(view.col + #lines[view.lnum]:match("^%s*") - #own_line:match("^%s*"), 0)
    end
    api.nvim_win_call(window, function() vim.fn.winrestview(view) end)
  end
end

--- A formatter that filters the whole buffer leaves the cursor on its first line, where the user's next keys
--- would then land. This puts the cursor of each of the buffer's windows back on its own line.
---@param buffer integer
---@return fun() restore
function M.hold_cursors(buffer)
  local tick = api.nvim_buf_get_changedtick(buffer)
  local restorers = vim.tbl_map(hold_view, vim.fn.win_findbuf(buffer))
  return function()
    if api.nvim_buf_get_changedtick(buffer) == tick then return end
    local lines = api.nvim_buf_get_lines(buffer, 0, -1, true)
    for _, restore in ipairs(restorers) do
      restore(lines)
    end
  end
end

return M

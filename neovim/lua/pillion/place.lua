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

--- A formatter that filters the whole buffer leaves the cursor on its first line, where the user's next keys
--- would then land. The cursor goes back to the nearest line that reads as its own did, apart from spaces.
---@param buffer integer
---@return fun() restore
function M.hold_cursor(buffer)
  if buffer ~= api.nvim_get_current_buf() then
    return function() end
  end
  local window = api.nvim_get_current_win()
  local view = vim.fn.winsaveview()
  local own_line = api.nvim_get_current_line()
  local tick = api.nvim_buf_get_changedtick(buffer)
  ---@param line string?
  local function is_own(line) return line and line:gsub("%s", "") == own_line:gsub("%s", "") end
  return function()
    local is_there = api.nvim_get_current_win() == window and api.nvim_get_current_buf() == buffer
    if not is_there or api.nvim_buf_get_changedtick(buffer) == tick then return end
    local lines = api.nvim_buf_get_lines(buffer, 0, -1, true)
    for distance = 0, math.max(#lines, view.lnum) do
      local shift = is_own(lines[view.lnum + distance]) and distance
        or is_own(lines[view.lnum - distance]) and -distance
      if shift then
        view.lnum = view.lnum + shift
        view.topline = math.max(view.topline + shift, 1)
        view.col = math.max(view.col + #lines[view.lnum]:match("^%s*") - #own_line:match("^%s*"), 0)
        break
      end
    end
    vim.fn.winrestview(view)
  end
end

return M

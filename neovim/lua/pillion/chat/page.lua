-- The transcript's buffer. Only the entries that have changed are written again, so that cursors, selections
-- and open folds stay as they are. The folds are manual, since Neovim computes none during Insert mode.

local busy = require("pillion.busy")
local events = require("pillion.events")
local render = require("pillion.chat.render")
local sessions = require("pillion.sessions")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

M.NAME = "pillion://chat"

local namespace = api.nvim_create_namespace("pillion.chat")

---@class pillion.Drawn
---@field block pillion.Block
---@field entry? pillion.Entry The tail has none.
---@field revision? integer

---@type pillion.Drawn[]
local drawn = {}
---@type pillion.Drawn
local tail
---@type pillion.Transcript?
local shown
--- The windows whose folds are those of `drawn`.
---@type table<integer, true>
local folded = {}
---@type integer?
local loaded

---@param buffer integer
local function clear(buffer)
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  windows.set_lines(buffer, 0, -1, { "" })
  drawn, folded, tail = {}, {}, { block = { lines = { "" }, marks = {}, targets = {} } }
end

M.buffer = windows.own_buffer(M.NAME, function(buffer)
  loaded = buffer
  vim.bo[buffer].undolevels = -1
  clear(buffer)
  vim.bo[buffer].filetype = "markdown"
  pcall(vim.treesitter.start, buffer, "markdown")
  events.emit("page_made", buffer)
  events.emit("changed")
end)

---@return integer[]
function M.windows() return loaded and api.nvim_buf_is_loaded(loaded) and vim.fn.win_findbuf(loaded) or {} end

---@param block pillion.Block
---@param row integer The lines before it.
---@return integer
local function fold_start(block, row) return row + (block.lines[1] == "" and 2 or 1) end

--- In the current window.
---@param block pillion.Block
---@param row integer
---@param is_open? boolean As the block says by default.
local function fold(block, row, is_open)
  if not block.fold or vim.wo.foldmethod ~= "manual" then return end
  vim.cmd(("%d,%dfold"):format(fold_start(block, row), row + #block.lines))
  if is_open or is_open == nil and block.fold == "open" then vim.cmd(fold_start(block, row) .. "foldopen") end
end

--- A fold goes only with all of its lines.
---@param buffer integer
---@param row integer
---@param old pillion.Block
---@param new pillion.Block
local function replace_folded(buffer, row, old, new)
  local states = {}
  for window in pairs(folded) do
    api.nvim_win_call(window, function()
      states[window] = { view = vim.fn.winsaveview() }
      if old.fold then states[window].is_open = vim.fn.foldclosed(fold_start(old, row)) == -1 end
    end)
  end
  windows.set_lines(buffer, row, row + #old.lines, {})
  windows.set_lines(buffer, row, row, new.lines)
  ---@param line integer
  local function moved(line)
    return line > row + #old.lines and line + #new.lines - #old.lines or math.min(line, row + #new.lines)
  end
  for window, state in pairs(states) do
    api.nvim_win_call(window, function()
      fold(new, row, state.is_open)
      state.view.lnum, state.view.topline = moved(state.view.lnum), moved(state.view.topline)
      vim.fn.winrestview(state.view)
    end)
  end
end

---@param buffer integer
---@param row integer
---@param old pillion.Block
---@param new pillion.Block
local function replace(buffer, row, old, new)
  if #old.lines > 0 then api.nvim_buf_clear_namespace(buffer, namespace, row, row + #old.lines) end
  if old.fold or new.fold then
    replace_folded(buffer, row, old, new)
  elseif not vim.deep_equal(old.lines, new.lines) then
    local same = 0
    while old.lines[same + 1] == new.lines[same + 1] do
      same = same + 1
    end
    windows.set_lines(buffer, row + same, row + #old.lines, vim.list_slice(new.lines, same + 1))
  end
  for _, mark in ipairs(new.marks) do
    local at = row + mark.row - 1
    local stop = mark.stop or #new.lines[mark.row]
    local options = { end_col = stop, hl_group = mark.group, priority = mark.stop and 210 or 200 }
    api.nvim_buf_set_extmark(buffer, namespace, at, 0, options)
  end
end

--- Lines that are put right before a fold join it. So the fold of the block after this entry is taken away while the
--- entry is written.
---@param index integer
---@param row integer The lines before that block.
---@return fun(row: integer) put_back
local function lift_next_fold(index, row)
  repeat
    index = index + 1
  until not drawn[index] or #drawn[index].block.lines > 0
  local block = drawn[index] and drawn[index].block
  local was_open = {}
  for window in pairs(block and block.fold and block.lines[1] ~= "" and folded or {}) do
    api.nvim_win_call(window, function()
      if vim.wo.foldmethod ~= "manual" then return end
      local view = vim.fn.winsaveview()
      was_open[window] = vim.fn.foldclosed(row + 1) == -1
      vim.fn.cursor(row + 1, 1)
      vim.cmd("silent! noautocmd normal! zd")
      vim.fn.winrestview(view)
    end)
  end
  return function(new_row)
    for window, is_open in pairs(was_open) do
      api.nvim_win_call(window, function()
        local view = vim.fn.winsaveview()
        fold(block, new_row, is_open)
        vim.fn.winrestview(view)
      end)
    end
  end
end

---@param buffer integer
local function write(buffer)
  local session, row = sessions.current, 0
  local transcript = session and session.transcript
  if transcript ~= shown then clear(buffer) end
  shown = transcript
  for index, entry in ipairs(transcript and transcript.entries or {}) do
    local old = drawn[index] or { block = { lines = {}, marks = {}, targets = {} } }
    if old.revision ~= entry.revision then
      local block = render.entry(entry, assert(transcript).entries[index - 1])
      local put_back = lift_next_fold(index, row + #old.block.lines)
      replace(buffer, row, old.block, block)
      put_back(row + #block.lines)
      drawn[index] = { block = block, entry = entry, revision = entry.revision }
    end
    row = row + #drawn[index].block.lines
  end
  local block = render.tail(session)
  replace(buffer, row, tail.block, block)
  tail = { block = block }
end

local function fold_all()
  vim.cmd("silent! noautocmd normal! zE")
  local row = 0
  for _, item in ipairs(drawn) do
    fold(item.block, row)
    row = row + #item.block.lines
  end
end

--- The window that the user is in follows only from its last line, as a terminal does.
---@param window integer
---@return boolean
function M.follows(window)
  local last = api.nvim_buf_line_count(M.buffer())
  if api.nvim_win_get_cursor(window)[1] == last then return true end
  return window ~= api.nvim_get_current_win() and vim.fn.line("w$", window) == last
end

---@param window integer
function M.to_end(window)
  local top = math.min(vim.fn.line("w0", window), api.nvim_buf_line_count(M.buffer()))
  -- Neovim fills the window only when it scrolls down, so after lines have gone it must come from above.
  if
    top > 1 and api.nvim_win_text_height(window, { start_row = top - 1 }).all < vim.fn.winheight(window) - 1
  then
    api.nvim_win_set_cursor(window, { 1, 0 })
  end
  api.nvim_win_set_cursor(window, { api.nvim_buf_line_count(M.buffer()), 0 })
end

--- Does nothing while no window shows the chat.
function M.draw()
  local showing, session = M.windows(), sessions.current
  if #showing == 0 or session and session.is_replaying then return end
  local is_selecting = api.nvim_get_current_buf() == loaded and api.nvim_get_mode().mode:find("^[vV\22]")
  if is_selecting or busy.is_text_locked() then return M.draw_soon() end
  local is_another = (session and session.transcript) ~= shown
  local following = vim.tbl_filter(function(window) return is_another or M.follows(window) end, showing)
  for window in pairs(folded) do
    folded[window] = vim.list_contains(showing, window) or nil
  end
  write(M.buffer())
  for _, window in ipairs(showing) do
    if not folded[window] then api.nvim_win_call(window, fold_all) end
    folded[window] = true
  end
  vim.tbl_map(M.to_end, following)
end

M.draw_soon = events.throttled(40, M.draw)

---@param line integer From one.
---@return pillion.Entry? entry
---@return pillion.Target? target
function M.at(line)
  for _, item in ipairs(drawn) do
    if line <= #item.block.lines then return item.entry end
    line = line - #item.block.lines
  end
  return nil, tail.block.targets[line]
end

--- The lines on which the user's messages start.
---@return integer[]
function M.message_lines()
  local lines, row = {}, 0
  for _, item in ipairs(drawn) do
    if assert(item.entry).kind == "user" then table.insert(lines, fold_start(item.block, row)) end
    row = row + #item.block.lines
  end
  return lines
end

events.on("changed", M.draw_soon)
events.on("last_run", M.draw_soon)
events.autocmd("WinResized", M.draw_soon)
events.autocmd("BufWinEnter", function(event)
  if event.buf ~= loaded then return end
  folded[api.nvim_get_current_win()] = nil
  M.draw_soon()
end)

return M

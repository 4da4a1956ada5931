-- A few lines in the corner of the screen, for what must not be missed. They take neither focus nor keys.

local busy = require("pillion.busy")
local events = require("pillion.events")

local api = vim.api
local M = {}

local MOST_COLUMNS, MOST_LINES = 64, 10

---@type { problem: string[]?, question: string[]? }
local shown = {}
---@type integer?
local window

local function draw()
  -- No other window can be opened or closed from that one.
  if vim.fn.getcmdwintype() ~= "" then return end
  if busy.is_text_locked() then
    vim.defer_fn(draw, 50)
    return
  end
  if window and api.nvim_win_is_valid(window) then pcall(api.nvim_win_close, window, true) end
  window = nil
  local lines = vim.list_extend(vim.list_slice(shown.problem or {}), shown.question or {})
  if #lines == 0 then return end

  local buffer = api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  local widest = math.max(unpack(vim.tbl_map(api.nvim_strwidth, lines)))
  local width = math.max(1, math.min(widest, MOST_COLUMNS, vim.o.columns - 2))
  local is_cursor_low = vim.fn.win_screenpos(0)[1] + vim.fn.winline() > vim.o.lines / 2
  window = api.nvim_open_win(buffer, false, {
    relative = "editor",
    anchor = is_cursor_low and "NE" or "SE",
    row = is_cursor_low and 0 or vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " Pillion ",
    focusable = false,
    noautocmd = true,
  })
  local options = vim.wo[window][0]
  options.wrap, options.linebreak = true, true
  options.winhighlight = "FloatBorder:PillionQuestion,FloatTitle:PillionQuestion,NormalFloat:Normal"
  api.nvim_win_set_height(window, math.min(api.nvim_win_text_height(window, {}).all, MOST_LINES))
end

---@param place "problem"|"question"
---@param lines? string[] Nil takes them away.
function M.show(place, lines)
  local was_closed = window and not api.nvim_win_is_valid(window)
  if vim.deep_equal(shown[place], lines) and not was_closed then return end
  shown[place] = lines
  draw()
end

events.autocmd({ "TabEnter", "VimResized", "CmdwinLeave" }, vim.schedule_wrap(draw))

return M

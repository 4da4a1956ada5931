-- The chat's two windows, the transcript above the draft, which open and close together.

local async = require("pillion.async")
local busy = require("pillion.busy")
local config = require("pillion.config")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local page = require("pillion.chat.page")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

local LEAST_DRAFT_LINES, MOST_DRAFT_LINES = 3, 12
local LEAST_COLUMNS_FOR_SIDE = 100

local OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  colorcolumn = "",
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  smoothscroll = true,
  scrolloff = 0,
  scrollbind = false,
  cursorbind = false,
  diff = false,
  -- What is approved must be shown as it is.
  conceallevel = 0,
  foldmethod = "manual",
  foldenable = true,
  foldminlines = 1,
  foldtext = "",
  winhighlight = "Folded:PillionFold",
}

---@alias pillion.Pair { page: integer, draft: integer }

--- By tab page.
---@type table<integer, pillion.Pair>
local pairs_open = {}

---@return pillion.Pair?
function M.here()
  local pair = pairs_open[api.nvim_get_current_tabpage()]
  return pair and api.nvim_win_is_valid(pair.page) and api.nvim_win_is_valid(pair.draft) and pair or nil
end

---@param window integer
local function dress(window)
  for name, value in pairs(OPTIONS) do
    vim.wo[window][0][name] = value
  end
  vim.wo[window][0].fillchars = vim.go.fillchars .. (vim.go.fillchars == "" and "" or ",") .. "fold: ,eob: "
end

--- Whether the user can see what comes next.
---@return boolean
function M.shows_end()
  local pair = M.here()
  return pair ~= nil and page.follows(pair.page)
end

local function fit_draft()
  local pair = M.here()
  if not pair then return end
  local room = api.nvim_win_get_height(pair.draft) + api.nvim_win_get_height(pair.page)
  local least, most = room < 20 and 1 or LEAST_DRAFT_LINES, math.min(MOST_DRAFT_LINES, math.floor(room / 2))
  -- One more for its bar.
  local wanted = math.max(math.min(api.nvim_win_text_height(pair.draft, {}).all, most), least) + 1
  if wanted == vim.w[pair.draft].pillion_height then return end
  vim.w[pair.draft].pillion_height = wanted
  local follows = page.follows(pair.page)
  api.nvim_win_set_height(pair.draft, wanted)
  if follows then page.to_end(pair.page) end
end

function M.close()
  local tab = api.nvim_get_current_tabpage()
  local pair, files = pairs_open[tab], windows.for_files()
  if not pair then return end
  pairs_open[tab] = nil
  local was_inside = vim.list_contains({ pair.page, pair.draft }, api.nvim_get_current_win())
  for _, window in ipairs({ pair.draft, pair.page }) do
    -- The last window cannot be closed.
    if api.nvim_win_is_valid(window) and not pcall(api.nvim_win_close, window, true) then
      api.nvim_win_call(window, vim.cmd.enew)
    end
  end
  if was_inside and files then vim.fn.win_gotoid(files) end
end

--- Opens the window that is missing.
---@param half { page: integer?, draft: integer? }
---@return pillion.Pair
local function complete(half)
  local pair = {
    page = half.page or api.nvim_open_win(page.buffer(), false, { win = half.draft, split = "above" }),
    draft = half.draft or api.nvim_open_win(draft.buffer(), false, { win = half.page, split = "below" }),
  }
  pairs_open[api.nvim_get_current_tabpage()] = pair
  vim.tbl_map(dress, pair)
  vim.wo[pair.draft].winfixheight, vim.w[pair.draft].pillion_height = true, nil
  events.emit("chat_opened")
  fit_draft()
  page.draw()
  if not half.draft then
    api.nvim_win_set_cursor(pair.draft, { api.nvim_buf_line_count(draft.buffer()), vim.v.maxcol })
  end
  page.to_end(pair.page)
  return pair
end

--- Leaves the cursor where it is.
---@return pillion.Pair
function M.open()
  local pair = M.here()
  if pair then return pair end
  M.close()
  -- Those of a restored session.
  for _, window in ipairs(api.nvim_tabpage_list_wins(0)) do
    local name = vim.fn.bufname(api.nvim_win_get_buf(window))
    if name == page.NAME or name == draft.NAME then pcall(api.nvim_win_hide, window) end
  end
  local position, size = config.get("position"), config.get("size")
  if position == "auto" then position = vim.o.columns >= LEAST_COLUMNS_FOR_SIDE and "right" or "bottom" end
  local is_low = position == "bottom"
  local cells = math.floor(size >= 1 and size or size * (is_low and vim.o.lines or vim.o.columns))
  local place = { win = -1, split = is_low and "below" or position }
  place[is_low and "height" or "width"] = math.max(cells, is_low and 13 or 20)
  pair = complete({ page = api.nvim_open_win(page.buffer(), false, place) })
  vim.wo[pair.page].winfixwidth, vim.wo[pair.draft].winfixwidth = not is_low, not is_low
  vim.wo[pair.page].winfixheight = is_low
  return pair
end

--- Goes to the draft, in Normal mode.
function M.focus() api.nvim_set_current_win(M.open().draft) end

--- A file that is opened from the chat belongs in a window for files.
local function pass_on_guests()
  local pair = M.here()
  for window, own in pairs(pair and { [pair.page] = page.buffer, [pair.draft] = draft.buffer } or {}) do
    local guest = api.nvim_win_get_buf(window)
    if guest ~= own() then
      local cursor = api.nvim_win_get_cursor(window)
      api.nvim_win_call(window, function() vim.cmd("hide buffer " .. own()) end)
      dress(window)
      if api.nvim_buf_is_valid(guest) then
        windows.visit(guest)
        pcall(api.nvim_win_set_cursor, 0, cursor)
      end
    end
  end
end

local function tidy()
  if vim.fn.getcmdwintype() ~= "" or busy.is_text_locked() then return end
  if M.here() then return pass_on_guests() end
  local layout = vim.fn.winlayout()
  for name, window in pairs(pairs_open[api.nvim_get_current_tabpage()] or {}) do
    -- `:only` gives the chat the whole screen.
    local is_own = layout[2] == window
      and vim.startswith(vim.fn.bufname(vim.fn.winbufnr(window)), "pillion://")
    if is_own then return complete({ [name] = window }) end
  end
  M.close()
end

--- `:bdelete` closes a file's window if there is any other, and without the chat would show the next file there.
local function show_next_file()
  if not M.here() or #vim.tbl_filter(windows.is_split, api.nvim_tabpage_list_wins(0)) > 2 then return end
  local listed = vim.fn.getbufinfo({ buflisted = 1 })
  table.sort(listed, function(one, other) return one.lastused > other.lastused end)
  if not listed[1] then return end
  windows.visit(listed[1].bufnr)
  -- So that it has its own size again.
  M.close()
  M.open()
end

--- The buffer whose window the running command has closed.
---@type integer?
local just_closed
events.autocmd("WinClosed", function(event)
  just_closed = event.buf
  vim.schedule(function() just_closed = nil end)
end)
events.autocmd("BufDelete", function(event)
  if event.buf == just_closed then vim.schedule(function() async.run(show_next_file) end) end
end)
events.autocmd({ "WinClosed", "BufWinEnter", "TabEnter" }, vim.schedule_wrap(tidy))
-- So that `:quit` in the chat ends Neovim when nothing else is open.
events.autocmd("QuitPre", function()
  local pair, window = M.here(), api.nvim_get_current_win()
  local other = pair and (window == pair.page and pair.draft or window == pair.draft and pair.page)
  if other then pcall(api.nvim_win_close, other, true) end
end)
events.on("drafted", fit_draft)
events.autocmd("VimResized", vim.schedule_wrap(fit_draft))
events.on("wants_chat", M.open)
events.on("sent", function()
  local pair = M.here()
  if pair then page.to_end(pair.page) end
end)

return M

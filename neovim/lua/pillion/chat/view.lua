-- The chat's two windows, the transcript above the draft, which open and close together.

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

--- By tab page.
---@type table<integer, { page: integer, draft: integer }>
local pairs_open = {}

---@return { page: integer, draft: integer }?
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
  -- One more for its bar.
  local wanted = math.min(
    math.max(api.nvim_win_text_height(pair.draft, {}).all, LEAST_DRAFT_LINES),
    MOST_DRAFT_LINES
  ) + 1
  local height = api.nvim_win_get_height(pair.draft)
  local room = height + api.nvim_win_get_height(pair.page)
  wanted = math.min(wanted, math.max(math.floor(room / 2), 2))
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

--- Leaves the cursor where it is.
---@return { page: integer, draft: integer }
function M.open()
  local pair = M.here()
  if pair then return pair end
  M.close()
  local position, size = config.get("position"), config.get("size")
  if position == "auto" then position = vim.o.columns >= LEAST_COLUMNS_FOR_SIDE and "right" or "bottom" end
  local is_low = position == "bottom"
  local cells = math.floor(size >= 1 and size or size * (is_low and vim.o.lines or vim.o.columns))
  local place = { win = -1, split = is_low and "below" or position }
  place[is_low and "height" or "width"] = math.max(cells, is_low and 12 or 20)
  local above = api.nvim_open_win(page.buffer(), false, place)
  pair = { page = above, draft = api.nvim_open_win(draft.buffer(), false, { win = above, split = "below" }) }
  pairs_open[api.nvim_get_current_tabpage()] = pair
  for _, window in pairs(pair) do
    dress(window)
    vim.wo[window].winfixwidth = not is_low
  end
  vim.wo[pair.page].winfixheight, vim.wo[pair.draft].winfixheight = is_low, true
  events.emit("chat_opened")
  fit_draft()
  page.draw()
  page.to_end(pair.page)
  api.nvim_win_set_cursor(pair.draft, { api.nvim_buf_line_count(draft.buffer()), vim.v.maxcol })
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
  if vim.fn.getcmdwintype() ~= "" then return end
  if not M.here() then return M.close() end
  pass_on_guests()
end

events.autocmd({ "WinClosed", "BufWinEnter", "TabEnter" }, vim.schedule_wrap(tidy))
-- So that `:quit` in the chat ends Neovim when nothing else is open.
events.autocmd("QuitPre", function()
  local pair, window = M.here(), api.nvim_get_current_win()
  local other = pair and (window == pair.page and pair.draft or window == pair.draft and pair.page)
  if other then pcall(api.nvim_win_close, other, true) end
end)
events.on("drafted", fit_draft)
events.on("wants_chat", M.open)
events.on("sent", function()
  local pair = M.here()
  if pair then page.to_end(pair.page) end
end)

return M

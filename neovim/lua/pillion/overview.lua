-- A window that lists the chats by their states, stays current, and opens the one at the cursor.

local async = require("pillion.async")
local busy = require("pillion.busy")
local events = require("pillion.events")
local history = require("pillion.history")
local hunks = require("pillion.review.hunks")
local listing = require("pillion.listing")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local stashed = require("pillion.chat.stashed")
local text = require("pillion.text")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

local MOST_DONE = 20
local MOST_HEIGHT = 12

--- The states from the top of the list, each with its highlight group.
local STATES = {
  { "waiting", "PillionQuestion" },
  { "running", "PillionRunning" },
  { "interrupted", "PillionFailed" },
  { "idle", "PillionMuted" },
}

local namespace = api.nvim_create_namespace("pillion.overview")

---@type integer?
local buffer
--- The row of each line.
---@type pillion.Row[]
local shown = {}

---@param row pillion.Row
---@return string
local function line_of(row)
  local facts = { history.age(row.updatedAt) }
  local count = hunks.count(row.sessionId)
  if count > 0 then table.insert(facts, text.counted(count, "hunk")) end
  if stashed.has(row.sessionId) then table.insert(facts, "draft") end
  if sessions.current and sessions.current.id == row.sessionId then table.insert(facts, "current") end
  local state = listing.STATE_NAMES[listing.state(row)]
  return ("%-13s  %s (%s)"):format(state, text.line(row.title or "Untitled", 60), table.concat(facts, ", "))
end

--- The cursor stays on its chat when that moves, so that <CR> never opens another.
local function draw()
  if not buffer or not api.nvim_buf_is_loaded(buffer) then return end
  if busy.is_text_locked() then return vim.defer_fn(draw, 50) end
  local window = vim.fn.win_findbuf(buffer)[1]
  local at_cursor = window and shown[api.nvim_win_get_cursor(window)[1]]
  local groups = {}
  shown = {}
  for _, state in ipairs(STATES) do
    local rows = vim.tbl_filter(function(row) return listing.state(row) == state[1] end, listing.rows)
    for _, row in ipairs(state[1] == "idle" and vim.list_slice(rows, 1, MOST_DONE) or rows) do
      table.insert(shown, row)
      table.insert(groups, state[2])
    end
  end
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  windows.set_lines(buffer, 0, -1, vim.tbl_map(line_of, shown))
  for index, row in ipairs(shown) do
    api.nvim_buf_set_extmark(buffer, namespace, index - 1, 0, { end_col = 13, hl_group = groups[index] })
    if at_cursor and at_cursor.sessionId == row.sessionId then
      api.nvim_win_set_cursor(window, { index, 0 })
    end
  end
end

local function close()
  if buffer then pcall(api.nvim_buf_delete, buffer, { force = true }) end
  buffer = nil
  shown = {}
end

---@async
local function open_chat()
  local row = shown[vim.fn.line(".")]
  if not row then return end
  close()
  history.turn_to(row)
end

---@async
function M.show()
  server.start()
  hunks.list()
  listing.refresh()
  if not listing.rows[1] then async.fail("This folder has no sessions yet.") end
  close()
  buffer = api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].modeline = false
  pcall(api.nvim_buf_set_name, buffer, "pillion://overview")
  draw()
  local height = math.min(math.max(#shown, 3), MOST_HEIGHT) + 1
  local window =
    api.nvim_open_win(buffer, true, { split = "below", win = -1, height = height, style = "minimal" })
  local options = vim.wo[window][0]
  options.wrap = false
  options.cursorline = true
  options.winbar = "%#PillionBar# Chats%=%#PillionBarHint#<CR> opens, q closes "
  vim.keymap.set(
    "n",
    "<CR>",
    function() async.run(open_chat) end,
    { buffer = buffer, desc = "Pillion: open" }
  )
  vim.keymap.set("n", "q", close, { buffer = buffer, nowait = true, desc = "Pillion: close" })
end

for _, name in ipairs({ "listed", "review", "turned" }) do
  events.on(name, draw)
end

return M

-- Getting from hunk to hunk: motions that cross files, and a quickfix list that stays current.

local async = require("pillion.async")
local busy = require("pillion.busy")
local documents = require("pillion.documents")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local marks = require("pillion.review.marks")
local notice = require("pillion.notice")
local paths = require("pillion.paths")
local server = require("pillion.server")
local text = require("pillion.text")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

local TITLE = "Pillion review"

---@return { path: string, line: integer, hunk: pillion.Hunk, buffer: integer? }[]
local function stops()
  local all = {}
  for _, file in ipairs(hunks.files) do
    local buffer, lines = documents.buffer_of(file.uri), {}
    for _, placed in ipairs(buffer and marks.placed(buffer) or {}) do
      lines[placed.hunk.id] = placed.first
    end
    for _, hunk in ipairs(file.hunks) do
      local line = lines[hunk.id] or hunk.range.start.line + 1
      if not hunks.is_vacant_end(hunk) then
        table.insert(all, { path = file.path, line = line, hunk = hunk, buffer = buffer })
      end
    end
  end
  return all
end

--- Waits only if no hunk is known, so that a key typed after a motion acts where the motion ends.
---@async
function M.need_hunks()
  if hunks.files[1] then return end
  server.start()
  hunks.list()
  if not hunks.files[1] then async.fail("There is nothing to review.") end
end

---@async
---@param count integer Backwards if it is negative.
function M.jump(count)
  M.need_hunks()
  local all, window = stops(), windows.for_files() or 0
  local path, line = paths.of_buffer(api.nvim_win_get_buf(window)), api.nvim_win_get_cursor(window)[1]
  local before = #vim.tbl_filter(function(stop)
    if stop.path ~= path then return stop.path < path end
    return stop.line < line or count > 0 and stop.line == line
  end, all)
  local index = (before + count - (count > 0 and 1 or 0)) % #all + 1
  local stop = all[index]
  windows.visit(stop.buffer or stop.path, stop.line)
  local shown_below = stop.hunk.range["end"].line + 1 - stop.line + #text.split(stop.hunk.other)
  if vim.fn.winline() + shown_below > vim.fn.winheight(0) then vim.cmd("normal! zz") end
  marks.reveal_top(api.nvim_get_current_win())
  notice.say(("Hunk %d of %d: %s"):format(index, #all, hunks.label(stop.hunk)))
end

---@return table[]
local function items()
  return vim.tbl_map(function(stop)
    local words = not stop.hunk.move and stop.hunk.other:match("%S[^\n]*")
    local sign = stop.hunk.kind == "proposed" and "+" or "-"
    local summary = words and (": %s %s"):format(sign, words) or ""
    return {
      filename = stop.path,
      lnum = stop.line,
      text = text.line(hunks.label(stop.hunk) .. summary, 160),
      user_data = { pillion_hunk = stop.hunk.id },
    }
  end, stops())
end

--- The quickfix window's status line shows this.
---@return string
local function title()
  local lines = vim.tbl_map(function(run) return text.line(run.line) end, hunks.last_runs)
  return table.concat({ TITLE, unpack(lines) }, " · ")
end

---@type integer?
local list_id
---@type table[]?
local listed

---@return { nr: integer, idx: integer, title: string }?
local function own_list()
  local list = list_id and vim.fn.getqflist({ id = list_id, nr = 0, idx = 0, title = 0 })
  return list and list.id == list_id and list or nil
end

local function update_list()
  local list = own_list()
  local now = list and items()
  if not list or not now or vim.deep_equal(now, listed) and list.title == title() then return end
  if busy.is_text_locked() then return vim.defer_fn(update_list, 50) end
  listed = now
  local window = vim.fn.getqflist({ winid = 0 }).winid
  local cursor = window ~= 0 and api.nvim_win_get_cursor(window)
  local index = #now > 0 and math.min(math.max(list.idx, 1), #now) or nil
  vim.fn.setqflist({}, "r", { id = list_id, title = title(), items = now, idx = index })
  if cursor and vim.fn.getqflist({ id = 0 }).id == list_id then
    api.nvim_win_set_cursor(window, { math.max(math.min(cursor[1], #now), 1), 0 })
  end
end

---@async
function M.quickfix()
  M.need_hunks()
  local list = own_list()
  if list then
    vim.cmd(("silent %dchistory"):format(list.nr))
  else
    listed = items()
    vim.fn.setqflist({}, " ", { title = title(), items = listed, nr = "$" })
    list_id = vim.fn.getqflist({ id = 0 }).id
  end
  vim.fn.win_gotoid(windows.for_files() or 0)
  vim.cmd(("botright copen %d"):format(math.min(math.max(hunks.count(), 3), 10)))
end

--- The ids of the hunks on these lines of the quickfix window.
---@param range pillion.Range
---@return integer[]
function M.listed_on(range)
  local entries = vim.iter(vim.list_slice(vim.fn.getqflist(), range.first, range.last))
  return entries
    :map(function(entry) return type(entry.user_data) == "table" and entry.user_data.pillion_hunk or nil end)
    :totable()
end

events.on("review", update_list)

return M

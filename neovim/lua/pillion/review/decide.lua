-- Accepts and rejects hunks. To accept an applied hunk is to keep it, and to reject one is to revert it.

local async = require("pillion.async")
local diff = require("pillion.review.diff")
local hunks = require("pillion.review.hunks")
local marks = require("pillion.review.marks")
local notice = require("pillion.notice")
local server = require("pillion.server")
local text = require("pillion.text")
local travel = require("pillion.review.travel")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

--- The server's decision for each kind of hunk, its past tense, and whether it changes the text.
local DECISIONS = {
  accept = { proposed = { "accept", "Accepted", swaps = true }, applied = { "keep", "Kept" } },
  reject = { proposed = { "reject", "Rejected" }, applied = { "revert", "Reverted", swaps = true } },
}

---@param range? pillion.Range
---@return pillion.Hunk[]
local function on_lines(range)
  local window = diff.file_window()
  local line = api.nvim_win_get_cursor(window or 0)[1]
  if range and window then async.fail("Select the lines in the file itself.") end
  local lines = range or { first = line, last = line }
  if vim.bo.buftype == "quickfix" then
    local ids = vim.fn.win_gettype() == "quickfix" and travel.listed_on(lines) or {}
    return vim.tbl_filter(function(hunk) return vim.list_contains(ids, hunk.id) end, hunks.all())
  end
  local touched, just_below = {}, {}
  for _, placed in ipairs(marks.placed(api.nvim_win_get_buf(window or 0))) do
    if placed.first <= lines.last and lines.first <= placed.last then table.insert(touched, placed.hunk) end
    if placed.is_empty and placed.first == lines.last + 1 then table.insert(just_below, placed.hunk) end
  end
  return touched[1] and touched or just_below
end

---@async
---@param scope string
---@param range? pillion.Range
---@return pillion.Hunk[]
local function chosen(scope, range)
  travel.need_hunks()
  if scope == "all" then return hunks.all() end
  if scope == "file" then
    local file = hunks.of_buffer(api.nvim_win_get_buf(diff.file_window() or windows.for_files() or 0))
    return file and file.hunks or async.fail("This file has no hunks.")
  end
  local found = on_lines(range)
  return found[1] and found or async.fail("There is no hunk here. :Pillion next goes to one.")
end

--- The server takes the other parts of a change along. Naming them here makes the counts that the user is told right.
---@param named pillion.Hunk[]
---@return pillion.Hunk[]
local function with_other_parts(named)
  local links, is_named = {}, {}
  for _, hunk in ipairs(named) do
    is_named[hunk.id] = true
    if hunk.part and not hunk.part.hasConflict then links[hunk.part.link] = true end
  end
  local function goes_along(hunk) return hunk.part ~= nil and links[hunk.part.link] and not is_named[hunk.id] end
  return vim.list_extend(vim.tbl_filter(goes_along, hunks.all()), named)
end

---@async
---@param verb "accept"|"reject"
---@param call pillion.Invocation
function M.decide(verb, call)
  local scope, reason = call.text:match("^(%S*)%s*(.*)$")
  if not vim.list_contains({ "", "hunk", "file", "all" }, scope) or verb == "accept" and reason ~= "" then
    async.fail(
      ("Give hunk, file or all%s."):format(verb == "reject" and ", and then the reason" or ", or nothing")
    )
  end
  local is_wide = scope == "file" or scope == "all"
  if is_wide and (call.bang or call.range) then
    async.fail(("`%s` takes no range and no `!`."):format(scope))
  end

  local ids, tenses, conflicts = vim.defaulttable(function() return {} end), {}, 0
  local held = 0
  for _, hunk in ipairs(with_other_parts(chosen(scope, call.range))) do
    local decision = DECISIONS[verb][hunk.kind]
    local is_over_typing = decision.swaps and hunk.conflicted
    local whole = hunk.part or hunk.move
    if is_over_typing and not call.bang then
      conflicts = conflicts + 1
    elseif decision.swaps and not hunk.conflicted and whole and whole.hasConflict then
      held = held + 1
    else
      local name = decision[1] .. (is_over_typing and "_over_typing" or "")
      table.insert(ids[name], hunk.id)
      tenses[name] = decision[2]
    end
  end

  local said = {}
  for name, named in vim.spairs(ids) do
    local params = { decision = name, hunks = named, reason = reason ~= "" and reason or nil }
    local decided = server.request("_pillion/review/decide", params).decided
    if decided > 0 then table.insert(said, ("%s %s."):format(tenses[name], text.counted(decided, "hunk"))) end
    if decided < #named then table.insert(said, ("%d changed meanwhile."):format(#named - decided)) end
  end
  hunks.list()
  diff.close_if_decided()
  if conflicts > 0 then
    table.insert(
      said,
      ("You typed in %s: :Pillion! %s there replaces that."):format(text.counted(conflicts, "hunk"), verb)
    )
    return notice.warn(table.concat(said, " "))
  end
  if held > 0 and not (call.bang and said[1]) then
    table.insert(said, "You typed in another part of this change. Decide that one first.")
    return notice.warn(table.concat(said, " "))
  end
  if hunks.count() > 0 then table.insert(said, ("%d left."):format(hunks.count())) end
  notice.say(table.concat(said, " "))
end

return M

-- The subcommands for comments and findings.

local annotation_lists = require("pillion.review.annotation_lists")
local annotations = require("pillion.review.annotations")
local async = require("pillion.async")
local documents = require("pillion.documents")
local marks = require("pillion.review.marks")
local notice = require("pillion.notice")
local server = require("pillion.server")
local text = require("pillion.text")

local api = vim.api
local M = {}

local NONE = {
  comment = "No comment waits. :Pillion comment adds one.",
  finding = "There is no finding. :Pillion /review looks for some.",
}

local namespace = api.nvim_create_namespace("pillion.annotate")

--- Words that could not be made a comment. The next prompt starts with them.
---@type string?
local unused

--- The lines of the hunk under the cursor, or else the cursor's own.
---@return pillion.Range
local function lines_at_cursor()
  local line = vim.fn.line(".")
  for _, placed in ipairs(marks.placed(api.nvim_get_current_buf())) do
    if placed.first <= line and line <= placed.last then
      return { first = placed.first, last = placed.last }
    end
  end
  return { first = line, last = line }
end

---@async
---@param buffer integer
---@param lines pillion.Range
---@param words? string They are asked for if there are none.
function M.comment_on(buffer, lines, words)
  server.start()
  local uri = documents.uri(buffer)
  if not uri then async.fail("A comment needs the buffer of a file.") end
  -- The agent's edits may move the lines while the user types the comment.
  local place = { end_row = lines.last - 1, strict = false }
  local mark = api.nvim_buf_set_extmark(buffer, namespace, lines.first - 1, 0, place)
  words = words or async.input("Comment: ", unused)
  if not api.nvim_buf_is_loaded(buffer) then return end
  local row, _, details = unpack(api.nvim_buf_get_extmark_by_id(buffer, namespace, mark, { details = true }))
  api.nvim_buf_del_extmark(buffer, namespace, mark)
  if not words then return end
  local stop = { line = (details and details.end_row or row) + 1, character = 0 }
  unused = words
  server.request(
    "_pillion/comments/add",
    { uri = uri, range = { start = { line = row, character = 0 }, ["end"] = stop }, text = words }
  )
  unused = nil
  annotations.list()
  local count = text.counted(#annotations.of_kind("comment"), "comment")
  notice.say(("%s for your next message, or :Pillion comments send."):format(count))
end

---@async
---@param call pillion.Invocation
function M.comment(call)
  M.comment_on(
    api.nvim_get_current_buf(),
    call.range or lines_at_cursor(),
    call.text ~= "" and call.text or nil
  )
end

---@async
---@param ids integer[]
---@return integer removed
local function remove(ids)
  local removed = server.request("_pillion/annotations/remove", { ids = ids }).removed
  annotations.list()
  return removed
end

--- Lists the comments or the findings. With `clear` it removes them, and with `send` it sends the comments.
---@async
---@param kind pillion.AnnotationKind
---@param word string
function M.all(kind, word)
  server.start()
  annotations.list()
  local all = annotations.of_kind(kind)
  if not all[1] then async.fail(NONE[kind]) end
  if word == "send" then
    notice.say(("Sent %s."):format(text.counted(server.request("_pillion/comments/send").sent, kind)))
  elseif word == "clear" then
    local removed = remove(vim.tbl_map(function(annotation) return annotation.id end, all))
    notice.say(("Removed %s."):format(text.counted(removed, kind)))
  else
    annotation_lists.open(kind)
  end
end

--- Removes the comments and the findings on these lines, of a file or of the quickfix window.
---@async
---@param call pillion.Invocation
function M.dismiss(call)
  local lines = call.range or { first = vim.fn.line("."), last = vim.fn.line(".") }
  local buffer = api.nvim_get_current_buf()
  local ids = vim.fn.win_gettype() == "quickfix" and annotation_lists.listed_on(lines) or {}
  annotations.list()
  for _, annotation in ipairs(vim.list_extend(annotations.of_kind("comment"), annotations.of_kind("finding"))) do
    local is_on_lines = annotation.range.start.line < lines.last
      and lines.first <= annotation.range["end"].line
    if is_on_lines and documents.buffer_of(annotation.uri) == buffer then table.insert(ids, annotation.id) end
  end
  if not ids[1] then async.fail("There is no comment or finding here.") end
  notice.say(("Dismissed %d."):format(remove(ids)))
end

return M

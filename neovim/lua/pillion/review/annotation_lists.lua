-- One quickfix list for the comments and one for the findings, which stay current.

local annotations = require("pillion.review.annotations")
local async = require("pillion.async")
local busy = require("pillion.busy")
local events = require("pillion.events")
local paths = require("pillion.paths")
local sessions = require("pillion.sessions")
local text = require("pillion.text")
local windows = require("pillion.windows")

local M = {}

local TITLES = { comment = "Pillion comments", finding = "Pillion findings" }

---@type table<pillion.AnnotationKind, { id: integer, items: table[] }>
local lists = {}

---@param kind pillion.AnnotationKind
---@return table[]
local function items(kind)
  return vim.tbl_map(
    function(annotation)
      return {
        filename = paths.of_uri(annotation.uri),
        lnum = annotation.range.start.line + 1,
        text = text.line(annotation.text, 1000),
        user_data = { pillion_annotation = annotation.id },
      }
    end,
    annotations.of_kind(kind)
  )
end

--- Nil if the list was never made, or has left Neovim's stack of lists.
---@param kind pillion.AnnotationKind
---@return { nr: integer, idx: integer }?
local function in_stack(kind)
  local list = lists[kind] and vim.fn.getqflist({ id = lists[kind].id, nr = 0, idx = 0 })
  return list and list.id == lists[kind].id and list or nil
end

local function update()
  for kind, own in pairs(lists) do
    local list, now = in_stack(kind), items(kind)
    if list and not vim.deep_equal(now, own.items) then
      if busy.is_text_locked() then return vim.defer_fn(update, 50) end
      own.items = now
      local index = #now > 0 and math.min(math.max(list.idx, 1), #now) or nil
      vim.fn.setqflist({}, "r", { id = own.id, items = now, idx = index })
    end
  end
end

--- Makes it the list that `:cnext` goes through.
---@param kind pillion.AnnotationKind
local function make_current(kind)
  local list = in_stack(kind)
  if list then return vim.cmd(("silent %dchistory"):format(list.nr)) end
  local now = items(kind)
  vim.fn.setqflist({}, " ", { title = TITLES[kind], items = now, nr = "$" })
  lists[kind] = { id = vim.fn.getqflist({ id = 0 }).id, items = now }
end

---@param kind pillion.AnnotationKind
function M.open(kind)
  make_current(kind)
  vim.fn.win_gotoid(windows.for_files() or 0)
  vim.cmd(("botright copen %d"):format(math.min(math.max(#annotations.of_kind(kind), 3), 10)))
end

--- The ids of the annotations on these lines of the quickfix window.
---@param range pillion.Range
---@return integer[]
function M.listed_on(range)
  local function id_of(entry)
    return type(entry.user_data) == "table" and entry.user_data.pillion_annotation or nil
  end
  return vim.iter(vim.list_slice(vim.fn.getqflist(), range.first, range.last)):map(id_of):totable()
end

events.on("annotations", update)

-- As after `:make`, the findings become the current list. No window opens, since the user may be typing.
events.on("_pillion/findings", function(params)
  if params.count == 0 or not sessions.current or sessions.current.id ~= params.sessionId then return end
  async.run(function()
    annotations.list()
    while busy.is_text_locked() do
      async.sleep(50)
    end
    lists.finding = nil
    make_current("finding")
  end)
end)

return M

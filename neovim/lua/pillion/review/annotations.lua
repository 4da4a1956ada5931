-- The comments and the findings as the server last listed them, drawn below their lines.

local async = require("pillion.async")
local documents = require("pillion.documents")
local events = require("pillion.events")
local server = require("pillion.server")
local text = require("pillion.text")

local api = vim.api
local M = {}

---@alias pillion.AnnotationKind "comment"|"finding"

---@class pillion.Annotation
---@field id integer
---@field sessionId string
---@field kind pillion.AnnotationKind
---@field uri string
---@field range lsp.Range Whole lines.
---@field text string

local LOOKS = {
  comment = { heading = "Comment: ", group = "PillionComment" },
  finding = { heading = "Finding: ", group = "PillionFinding" },
}
--- What the signs, the numbers and the bar before the words may take of a window's width.
local MARGIN = 10

local namespace = api.nvim_create_namespace("pillion.annotations")

---@type pillion.Annotation[]
local listed = {}
---@type table<integer, true>
local drawn_in = {}

---@param kind pillion.AnnotationKind
---@return pillion.Annotation[]
function M.of_kind(kind)
  return vim.tbl_filter(function(annotation) return annotation.kind == kind end, listed)
end

--- Neovim cuts a virtual line at the window's edge, so the words are wrapped here.
---@param annotation pillion.Annotation
---@param width integer
---@return string[][][]
local function virtual_lines(annotation, width)
  local look, rows = LOOKS[annotation.kind], {}
  for word in text.plain(look.heading .. annotation.text):gmatch("%S+") do
    local longer = rows[1] and rows[#rows] .. " " .. word
    if longer and api.nvim_strwidth(longer) <= width then
      rows[#rows] = longer
    else
      table.insert(rows, word)
    end
  end
  return vim.tbl_map(function(row) return { { "┃ " .. row, look.group } } end, rows)
end

local function draw()
  for buffer in pairs(drawn_in) do
    if api.nvim_buf_is_valid(buffer) then api.nvim_buf_clear_namespace(buffer, namespace, 0, -1) end
  end
  drawn_in = {}
  for _, annotation in ipairs(listed) do
    local buffer = documents.buffer_of(annotation.uri)
    if buffer then
      local window = vim.fn.bufwinid(buffer)
      local width = (window == -1 and vim.o.columns or api.nvim_win_get_width(window)) - MARGIN
      local row = math.min(annotation.range["end"].line, api.nvim_buf_line_count(buffer)) - 1
      api.nvim_buf_set_extmark(buffer, namespace, row, 0, { virt_lines = virtual_lines(annotation, width) })
      drawn_in[buffer] = true
    end
  end
end

---@param annotations pillion.Annotation[]
local function take(annotations)
  listed = annotations
  draw()
  events.emit("annotations")
end

local last_asked, last_taken = 0, 0

---@async
function M.list()
  if not server.client then return end
  last_asked = last_asked + 1
  local number, answer = last_asked, server.try("_pillion/annotations/list")
  -- Answers can overtake each other.
  if not answer or number < last_taken then return end
  last_taken = number
  take(answer.annotations)
end

local list_soon = events.throttled(10, function() async.run(M.list) end)
events.on("_pillion/annotations/changed", list_soon)
events.on("stopped", function() take({}) end)
-- A listing has the lines as they are now, which the last one may not.
events.autocmd({ "WinResized", "BufWinEnter" }, function()
  if listed[1] then list_soon() end
end)

return M

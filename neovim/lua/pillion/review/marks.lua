-- Draws hunks in their buffers: the lines that are there tinted, the other text as virtual lines, and the
-- words that differ marked in both. What goes is always red, and above what comes.

local documents = require("pillion.documents")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local paths = require("pillion.paths")
local text = require("pillion.text")

local api = vim.api
local M = {}

local MOST_VIRTUAL_LINES = 300

local namespace = api.nvim_create_namespace("pillion.review")

--- What the user sees, and so what a decision at the cursor is about.
---@type table<integer, { hunk: pillion.Hunk, mark: integer }[]>
local drawn = {}

--- How many of the buffer's lines it covers.
---@param hunk pillion.Hunk
---@return integer
local function line_count(hunk)
  local start, stop = hunk.range.start, hunk.range["end"]
  return stop.line - start.line + (stop.character > start.character and 1 or 0)
end

--- One line of the other text, in pieces of plain and changed words.
---@param line string
---@param row integer
---@param words lsp.Range[]
---@param group string
---@return string[][]
local function pieces(line, row, words, group)
  local found, at = {}, 0
  for _, word in ipairs(words) do
    if word.start.line <= row and row <= word["end"].line then
      local from = word.start.line == row and word.start.character or 0
      local to = word["end"].line == row and word["end"].character or #line
      vim.list_extend(
        found,
        { { line:sub(at + 1, from), group }, { line:sub(from + 1, to), group .. "Word" } }
      )
      at = to
    end
  end
  return vim.list_extend(found, { { line:sub(at + 1), group } })
end

--- Neovim cuts a virtual line at the window's edge, which would hide text that is up for review.
---@param chunks string[][]
---@param width integer
---@param tab_width integer
---@param rows string[][][] They are added here.
local function wrap(chunks, width, tab_width, rows)
  local row, used = {}, 0
  local function end_row()
    table.insert(row, { (" "):rep(vim.o.columns), chunks[#chunks][2] })
    table.insert(rows, row)
    row, used = {}, 0
  end
  for _, chunk in ipairs(chunks) do
    for character in text.visible(chunk[1]):gmatch(".[\128-\191]*") do
      if character == "\t" then character = (" "):rep(tab_width - used % tab_width) end
      local cells = character:byte() < 128 and #character or api.nvim_strwidth(character)
      if used + cells > width then end_row() end
      if #rows > MOST_VIRTUAL_LINES then return end
      local last = row[#row]
      if last and last[2] == chunk[2] then
        last[1] = last[1] .. character
      else
        table.insert(row, { character, chunk[2] })
      end
      used = used + cells
    end
  end
  end_row()
end

---@param hunk pillion.Hunk
---@param width integer
---@param tab_width integer
---@return string[][][]
local function virtual_lines(hunk, width, tab_width)
  local rows, lines = {}, text.split(hunk.other)
  local group = hunk.kind == "proposed" and "PillionAdd" or "PillionDelete"
  for index, line in ipairs(lines) do
    wrap(pieces(line, index - 1, hunk.otherWords, group), width, tab_width, rows)
    if #rows > MOST_VIRTUAL_LINES then
      table.insert(rows, { { "… :Pillion diff shows the rest", "PillionConflict" } })
      break
    end
  end
  return rows
end

---@param hunk pillion.Hunk
---@return string
local function colour_of(hunk)
  return hunk.conflicted and "PillionConflict"
    or hunk.kind == "proposed" and "PillionProposed"
    or "PillionApplied"
end

---@param buffer integer
---@param hunk pillion.Hunk
---@param width? integer Nil draws nothing but the place.
---@param label? string
---@return integer mark
local function draw_lines(buffer, hunk, width, label)
  local total, count, is_proposed = api.nvim_buf_line_count(buffer), line_count(hunk), hunk.kind == "proposed"
  local first = math.min(hunk.range.start.line, total - 1)
  local last = math.min(first + math.max(count, 1), total) - 1
  local function mark(row, column, options)
    options.strict = false
    return api.nvim_buf_set_extmark(buffer, namespace, row, column, options)
  end
  local place = { end_row = last, end_col = #api.nvim_buf_get_lines(buffer, last, last + 1, true)[1] }
  if not width then return mark(first, 0, place) end

  local colour = colour_of(hunk)
  local group = is_proposed and "PillionDelete" or "PillionAdd"
  if count > 0 then
    mark(first, 0, { end_row = last + 1, hl_group = group, hl_eol = true, priority = 150 })
  end
  for _, word in ipairs(hunk.words) do
    local stop = word["end"]
    local options =
      { end_row = stop.line, end_col = stop.character, hl_group = group .. "Word", priority = 151 }
    mark(word.start.line, word.start.character, options)
  end
  local is_above = hunk.range.start.line < total and (count == 0 or not is_proposed)
  -- The buffer of a file that the agent has deleted still shows the text.
  local is_shown = not is_proposed
    and hunk.file
    and hunk.file.change == "deleted"
    and not documents.is_empty(buffer)
  local rows = is_shown and {} or virtual_lines(hunk, width, vim.bo[buffer].tabstop)
  mark(is_above and first or last, 0, { virt_lines = rows, virt_lines_above = is_above })
  place.sign_text = hunk.conflicted and "!"
    or hunk.opaque and "~"
    or count == 0 and (is_above and "↑" or "↓")
    or is_proposed and "-"
    or "+"
  place.sign_hl_group, place.hl_mode = colour, "combine"
  place.virt_text = label and { { label, colour } }
  return mark(first, 0, place)
end

--- A move covers its whole file, but only the lines that change with it are drawn.
---@param buffer integer
---@param hunk pillion.Hunk
---@param width? integer Nil draws nothing but the place.
---@return integer mark
local function draw_hunk(buffer, hunk, width)
  local label = " " .. text.line(hunks.label(hunk))
  local move = hunk.move
  if not move or not width or hunk.conflicted or hunk.opaque then
    return draw_lines(buffer, hunk, width, label)
  end
  for _, edit in ipairs(move.edits) do
    draw_lines(buffer, vim.tbl_extend("force", hunk, edit), width)
  end
  local colour = colour_of(hunk)
  api.nvim_buf_set_extmark(buffer, namespace, 0, 0, {
    sign_text = "→",
    sign_hl_group = colour,
    priority = 100,
    hl_mode = "combine",
    virt_text = { { label, colour } },
    virt_lines = not move.isHere and { { { ":Pillion diff shows the file", colour } } } or nil,
  })
  return draw_lines(buffer, hunk)
end

--- Neovim does not scroll to virtual lines above a buffer's first line by itself, nor back once they are gone.
---@param window integer
function M.reveal_top(window)
  api.nvim_win_call(window, function()
    local filled = api.nvim_win_text_height(window, { start_row = 0, end_row = 0 }).fill
    local room = vim.fn.winheight(0) - vim.fn.winline() + vim.fn.winsaveview().topfill
    if vim.fn.line("w0") == 1 and not vim.wo.diff then
      vim.fn.winrestview({ topfill = math.min(filled, room) })
    end
  end)
end

--- Nil in a diff, which shows the hunks in its own way.
---@param showing integer[]
---@return integer?
local function text_width(showing)
  local width = vim.o.columns
  for _, window in ipairs(showing) do
    if vim.wo[window].diff then return end
    local info = vim.fn.getwininfo(window)[1]
    -- The signs may yet need their column.
    width = math.min(width, info.width - math.max(info.textoff, 2) - (vim.wo[window].number and 2 or 0))
  end
  return math.max(width, 10)
end

---@type table<integer, { file: pillion.ReviewedFile, width: integer? }>
local drawn_from = {}

---@param buffer integer
local function draw(buffer)
  local file = hunks.of_buffer(buffer)
  if not file and not drawn[buffer] then return end
  -- The marks that are there have followed the typing, which this listing has not.
  if file and file.version ~= documents.version(buffer) then return hunks.list_soon(buffer) end
  local showing = vim.tbl_filter(
    function(window) return api.nvim_win_get_buf(window) == buffer end,
    api.nvim_tabpage_list_wins(0)
  )
  local width, before = text_width(showing), drawn_from[buffer]
  if before and before.file == file and before.width == width then return end
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  drawn[buffer], drawn_from[buffer] = nil, nil
  if file then
    local function place(hunk) return { hunk = hunk, mark = draw_hunk(buffer, hunk, width) } end
    drawn[buffer], drawn_from[buffer] = vim.tbl_map(place, file.hunks), { file = file, width = width }
  end
  vim.tbl_map(M.reveal_top, vim.fn.win_findbuf(buffer))
end

local function draw_all()
  for buffer in pairs(drawn) do
    if not api.nvim_buf_is_loaded(buffer) then
      drawn[buffer], drawn_from[buffer] = nil, nil
    elseif not documents.uri(buffer) then
      draw(buffer)
    end
  end
  vim.tbl_map(draw, documents.buffers())
end

---@class pillion.Placed
---@field hunk pillion.Hunk
---@field first integer From one.
---@field last integer
---@field is_empty boolean It lies between lines.

--- A buffer that has only just been loaded has no marks yet, and holds the text that the hunks were listed in.
---@param buffer integer
---@return pillion.Placed[]
local function placed_as_listed(buffer)
  local path = paths.of_buffer(buffer)
  local file = vim.iter(hunks.files):find(function(file) return file.path == path and not file.version end)
  return vim.tbl_map(function(hunk)
    local first = math.min(hunk.range.start.line + 1, api.nvim_buf_line_count(buffer))
    local count = line_count(hunk)
    return { hunk = hunk, first = first, last = first + math.max(count - 1, 0), is_empty = count == 0 }
  end, file and not vim.bo[buffer].modified and file.hunks or {})
end

--- Where the hunks are now.
---@param buffer integer
---@return pillion.Placed[]
function M.placed(buffer)
  if not drawn[buffer] then return placed_as_listed(buffer) end
  return vim.tbl_map(function(item)
    local row, _, details =
      unpack(api.nvim_buf_get_extmark_by_id(buffer, namespace, item.mark, { details = true }))
    local first = math.min((row or item.hunk.range.start.line) + 1, api.nvim_buf_line_count(buffer))
    local last = math.max(details and details.end_row + 1 or first, first)
    return { hunk = item.hunk, first = first, last = last, is_empty = line_count(item.hunk) == 0 }
  end, drawn[buffer])
end

events.on("review", draw_all)
events.autocmd({ "WinResized", "BufWinEnter", "TabEnter", "DiffUpdated" }, events.throttled(10, draw_all))

return M

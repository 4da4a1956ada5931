-- A file's review side by side, in a tab page of its own. The file's own buffer is one side, so it can be
-- typed in. The text before the applied hunks is on its left, and the text with the proposals on its right.

local async = require("pillion.async")
local busy = require("pillion.busy")
local documents = require("pillion.documents")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local paths = require("pillion.paths")
local server = require("pillion.server")
local text = require("pillion.text")
local travel = require("pillion.review.travel")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

local SIDES = {
  before = { kind = "applied", split = "left" },
  after = { kind = "proposed", split = "right" },
}

---@class pillion.Diff
---@field tab integer
---@field window integer The file's.
---@field buffer integer
---@field sides table<string, integer> Buffers.

---@type pillion.Diff?
local open

---@return pillion.Diff?
local function current() return open and api.nvim_win_is_valid(open.window) and open or nil end

--- From either side, the window of the file.
---@return integer?
function M.file_window()
  local diff = current()
  return diff and vim.list_contains(vim.tbl_values(diff.sides), api.nvim_get_current_buf()) and diff.window
    or nil
end

function M.close()
  local diff = open
  open = nil
  if not diff then return end
  local is_there = api.nvim_win_is_valid(diff.window)
  local was_here = api.nvim_get_current_tabpage() == diff.tab
  if is_there then api.nvim_win_call(diff.window, vim.cmd.diffoff) end
  for _, buffer in pairs(diff.sides) do
    pcall(api.nvim_buf_delete, buffer, { force = true })
  end
  local previous = vim.fn.tabpagenr() - 1
  if is_there then pcall(api.nvim_win_hide, diff.window) end
  if was_here and previous > 0 and not api.nvim_tabpage_is_valid(diff.tab) then vim.cmd.tabnext(previous) end
end

--- For after a decision. Typing that ends the last hunk must not move the cursor to another window.
function M.close_if_decided()
  local diff = current()
  if diff and not hunks.of_buffer(diff.buffer) then M.close() end
end

---@async
---@param diff pillion.Diff
local function fill(diff)
  local uri = documents.uri(diff.buffer)
  local texts = uri and server.try("_pillion/review/text", { uri = uri })
  if current() ~= diff or busy.is_text_locked() then return end
  for name, buffer in pairs(diff.sides) do
    local lines = texts and text.split(texts[name]) or api.nvim_buf_get_lines(diff.buffer, 0, -1, false)
    if
      api.nvim_buf_is_loaded(buffer)
      and not vim.deep_equal(lines, api.nvim_buf_get_lines(buffer, 0, -1, true))
    then
      local window = vim.fn.win_findbuf(buffer)[1]
      local view = api.nvim_win_call(window, vim.fn.winsaveview)
      windows.set_lines(buffer, 0, -1, lines)
      api.nvim_win_call(window, function()
        vim.cmd.diffupdate()
        vim.fn.winrestview(view)
      end)
    end
  end
end

---@param diff pillion.Diff
---@param name string
local function add_side(diff, name)
  local buffer = api.nvim_create_buf(false, true)
  diff.sides[name] = buffer
  local options = vim.bo[buffer]
  options.bufhidden, options.modeline, options.undolevels = "wipe", false, -1
  windows.set_lines(buffer, 0, -1, api.nvim_buf_get_lines(diff.buffer, 0, -1, true))
  api.nvim_buf_set_name(
    buffer,
    ("pillion://%s/%s"):format(name, vim.fs.basename(api.nvim_buf_get_name(diff.buffer)))
  )
  local window = api.nvim_open_win(buffer, false, { win = diff.window, split = SIDES[name].split })
  api.nvim_win_call(window, function()
    options.filetype = vim.bo[diff.buffer].filetype
    vim.cmd.diffthis()
  end)
  vim.keymap.set("n", "q", M.close, { buffer = buffer, nowait = true, desc = "Pillion: close the diff" })
end

--- One end of a move has no text to compare, so this goes from there to the other.
---@async
local function leave_vacant_end()
  local file = hunks.of_buffer(api.nvim_get_current_buf())
  local hunk = file and vim.iter(file.hunks):find(hunks.is_vacant_end)
  if hunk then windows.visit(paths.of_uri(hunk.file.movedFrom or hunk.file.movedTo)) end
end

--- Of the current file, or else of the next one with hunks. In the diff, it closes that.
---@async
function M.toggle()
  if current() and assert(open).tab == api.nvim_get_current_tabpage() then return M.close() end
  M.close()
  travel.need_hunks()
  vim.fn.win_gotoid(windows.for_files() or 0)
  if not hunks.of_buffer(api.nvim_get_current_buf()) then travel.jump(1) end
  leave_vacant_end()
  documents.open_all()
  local buffer = api.nvim_get_current_buf()
  local file = hunks.of_buffer(buffer) or async.fail("This buffer is not attached, so it has no diff.")
  vim.cmd("tab split")
  local diff =
    { tab = api.nvim_get_current_tabpage(), window = api.nvim_get_current_win(), buffer = buffer, sides = {} }
  open = diff
  for name, side in pairs(SIDES) do
    if vim.iter(file.hunks):any(function(hunk) return hunk.kind == side.kind end) then
      add_side(diff, name)
    end
  end
  vim.cmd.diffthis()
  fill(diff)
end

events.on("review", function()
  if current() then async.run(fill, open) end
end)
-- With the file's window gone, or another file in it, the sides mean nothing.
events.autocmd(
  { "WinClosed", "BufWinEnter" },
  vim.schedule_wrap(function()
    local diff = open
    if
      not diff or api.nvim_win_is_valid(diff.window) and api.nvim_win_get_buf(diff.window) == diff.buffer
    then
      return
    end
    if api.nvim_win_is_valid(diff.window) then
      api.nvim_win_call(diff.window, function() vim.cmd("diffoff!") end)
    end
    diff.window = -1
    M.close()
  end)
)

return M

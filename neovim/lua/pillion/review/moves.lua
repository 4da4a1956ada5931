-- Has the windows of a file follow it when a move is made or taken back. A write in the old buffer would make
-- the old file again.

local busy = require("pillion.busy")
local events = require("pillion.events")
local hunks = require("pillion.review.hunks")
local notice = require("pillion.notice")
local paths = require("pillion.paths")

local api = vim.api

--- By old path, the new path and where the file was last seen. A move stays here after its review, for a rewind.
---@type table<string, { to: string, at: string }>
local moves = {}

---@param path string
---@return boolean
local function exists(path) return vim.uv.fs_stat(path) ~= nil end

---@param path string
---@return integer?
local function buffer_at(path)
  return vim
    .iter(api.nvim_list_bufs())
    :find(function(buffer) return api.nvim_buf_is_loaded(buffer) and paths.of_buffer(buffer) == path end)
end

--- The old buffer is only unlisted, so it keeps its undo history for when the file comes back.
---@param old integer
---@param path string
local function replace(old, path)
  if vim.bo[old].modified then
    local old_name = vim.fn.fnamemodify(api.nvim_buf_get_name(old), ":~:.")
    local words = "%s has moved to %s. Your unsaved typing is still under the old name."
    return notice.warn(words:format(old_name, vim.fn.fnamemodify(path, ":~:.")))
  end
  local new = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
  vim.bo[new].buflisted = vim.bo[new].buflisted or vim.bo[old].buflisted
  -- Neovim would ask about a file that has come since its buffer was loaded.
  if api.nvim_buf_is_loaded(new) and not vim.bo[new].modified then
    api.nvim_buf_call(new, function() vim.cmd("silent! edit") end)
  end
  for _, window in ipairs(vim.fn.win_findbuf(old)) do
    api.nvim_win_call(window, function()
      local view = vim.fn.winsaveview()
      -- A swap file or 'winfixbuf' can keep the window where it is.
      pcall(api.nvim_command, "silent hide keepalt keepjumps buffer " .. new)
      vim.fn.winrestview(view)
    end)
  end
  if api.nvim_buf_is_valid(old) and not vim.fn.win_findbuf(old)[1] then vim.bo[old].buflisted = false end
end

--- Notes the moves under review.
---@return table<string, true> old_paths
local function note_moves()
  local listed = {}
  for _, file in ipairs(hunks.files) do
    for _, hunk in ipairs(file.hunks) do
      local to = hunk.file and hunk.file.movedTo and paths.of_uri(hunk.file.movedTo)
      local known = moves[file.path]
      if to then listed[file.path] = true end
      if to and not (known and known.to == to) then
        -- A file that moves on is still one move from its first path.
        moves[file.path] = { to = to, at = known and not exists(known.at) and known.at or file.path }
      end
    end
  end
  return listed
end

local function follow()
  local listed = note_moves()
  for from, move in pairs(moves) do
    local now = vim.iter({ move.at, move.to, from }):find(exists) or move.at
    local buffer = now ~= move.at and buffer_at(move.at)
    if buffer and (busy.is_text_locked() or busy.is_in_command(buffer) or busy.is_completing(buffer)) then
      vim.defer_fn(follow, 50)
      return
    end
    move.at = now
    if now == from and not listed[from] then moves[from] = nil end
    if buffer then replace(buffer, now) end
  end
end

events.on("review", follow)
events.on("_pillion/rewind/done", follow)

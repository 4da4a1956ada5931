-- Changes what Neovim remembers of a buffer's file, by which it decides to warn that the file has changed.

local busy = require("pillion.busy")

local api = vim.api
local M = {}

local group = api.nvim_create_augroup("pillion.timestamps", {})

--- Runs `action` in the buffer, with `listener` as the last autocommand for `event`.
---@param buffer integer
---@param event vim.api.keyset.events
---@param listener fun()
---@param action fun()
local function listening(buffer, event, listener, action)
  local id = api.nvim_create_autocmd(event, { group = group, buffer = buffer, callback = listener })
  api.nvim_buf_call(buffer, function() pcall(action) end)
  pcall(api.nvim_del_autocmd, id)
end

--- Runs `:checktime`, and gives Neovim's question about a changed file this answer, one of `v:fcs_choice`.
---@param buffer integer
---@param choice ""|"edit"
---@return boolean has_changed
local function check(buffer, choice)
  local has_changed = false
  local function answer()
    has_changed = true
    vim.v.fcs_choice = choice
  end
  -- Nil if the buffer follows the global value.
  local own_autoread = api.nvim_get_option_value("autoread", { buf = buffer })
  listening(buffer, "FileChangedShell", answer, function()
    -- 'autoread' would reload without asking, and with the line endings and the encoding from before.
    vim.cmd("noautocmd setlocal noautoread")
    vim.cmd("silent! checktime " .. buffer)
  end)
  api.nvim_buf_call(buffer, function()
    if own_autoread == nil then vim.cmd("noautocmd set autoread<") end
    if own_autoread then vim.cmd("noautocmd setlocal autoread") end
  end)
  return has_changed
end

--- Whether the file has changed since Neovim last looked. Neovim still asks before it writes over that change.
---@param buffer integer
---@return boolean
function M.has_changed(buffer) return check(buffer, "") end

--- Reads the file again if it has changed.
---@param buffer integer
function M.reload(buffer) check(buffer, "edit") end

--- Whether another plugin writes this buffer's file in Neovim's place.
---@param buffer integer
---@return boolean
local function has_own_writer(buffer)
  local path = api.nvim_buf_get_name(buffer)
  return vim.iter(api.nvim_get_autocmds({ event = "BufWriteCmd" })):any(function(writer)
    if writer.buflocal then return writer.buffer == buffer end
    local name = writer.pattern:find("/") and path or vim.fs.basename(path)
    local case = vim.o.fileignorecase and "\\c" or "\\C"
    return vim.regex(case .. vim.fn.glob2regpat(writer.pattern)):match_str(name) ~= nil
  end)
end

--- Has Neovim take the file as it is now for the one that the buffer was read from, and gives false if it cannot.
--- No function does that, but Neovim does it after a `BufWriteCmd`, so this runs one that writes nothing.
---@param buffer integer
---@param is_same boolean The buffer holds the file's very text, and so is no longer modified.
---@return boolean
function M.accept(buffer, is_same)
  if busy.running_autocommands()[1] or has_own_writer(buffer) then return false end
  local calls = 0
  local function write_nothing()
    calls = calls + 1
    if is_same and calls == 2 then vim.bo[buffer].modified = false end
  end
  listening(buffer, "BufWriteCmd", write_nothing, function()
    -- Where autocommands are ignored, the write would be a real one.
    vim.cmd("silent doautocmd <nomodeline> pillion.timestamps BufWriteCmd")
    if calls == 1 then vim.cmd("silent lockmarks write!") end
    -- An undo file is only read if it was written for the file's text.
    if calls == 2 and is_same and vim.bo[buffer].undofile then
      vim.cmd("silent! wundo " .. vim.fn.fnameescape(vim.fn.undofile(api.nvim_buf_get_name(buffer))))
    end
  end)
  return calls == 2
end

return M

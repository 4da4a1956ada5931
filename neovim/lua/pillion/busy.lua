-- Tells when a change to a buffer must wait, since Neovim is in the middle of something.

local events = require("pillion.events")

local api = vim.api
local M = {}

---@type integer?
local probe

--- No buffer can change while a mapping's expression waits for a key, as those of motion plugins do.
---@return boolean
function M.is_text_locked()
  if not probe or not api.nvim_buf_is_loaded(probe) then
    local went_well, buffer = pcall(api.nvim_create_buf, false, true)
    if not went_well then return true end
    probe = buffer
    vim.bo[buffer].undolevels = -1
  end
  return not pcall(api.nvim_buf_set_lines, probe, 0, -1, true, {})
end

--- Completion remembers its place by line and column, and deletes lines if a change has moved that.
---@param buffer integer?
---@return boolean
function M.is_completing(buffer)
  return buffer == api.nvim_get_current_buf() and api.nvim_get_mode().mode:find("^[iR]v?c") ~= nil
end

--- The mode does not tell such an insert from any other.
local is_inserting_in_block = false
events.autocmd("ModeChanged", function(event)
  local old, new = event.match:match("(.*):(.*)")
  is_inserting_in_block = new:find("^[icR]") ~= nil and (is_inserting_in_block or old:find("[\19\22]") ~= nil)
end)

--- A command that is half typed remembers the number of its line, and would finish on whatever a change has
--- moved there: an operator, a search, `:substitute` and its questions, Select mode, and an insert in a block.
---@param buffer integer?
---@return boolean
function M.is_in_command(buffer)
  if buffer ~= api.nvim_get_current_buf() then return false end
  local mode = api.nvim_get_mode().mode
  -- These remember no line. A prompt can take long to write, and `:wq` must not overtake an accepted hunk.
  if vim.fn.getcmdtype() == ":" and vim.fn.getcmdline():find("^[Pwqx]") then return false end
  return is_inserting_in_block or mode:find("^no") ~= nil or mode:find("^[crsS\19]") ~= nil
end

--- The autocommands that are running, outermost first, each as a line that has its event's name.
---@return string[]
function M.running_autocommands()
  return vim.iter(vim.fn.getstacktrace()):map(function(frame) return frame.event end):totable()
end

--- Whether the autocommands of this buffer's write are running, which is where formatters do their work.
---@param buffer integer?
---@return boolean
function M.is_writing(buffer)
  local is_in_write = vim.iter(M.running_autocommands()):any(function(line) return line:find("BufWrite") end)
  return is_in_write and tonumber(vim.fn.expand("<abuf>")) == buffer
end

return M

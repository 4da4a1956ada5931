-- The ways into the chat from a file: opening it, asking, and adding lines or an image to the draft.

local async = require("pillion.async")
local config = require("pillion.config")
local documents = require("pillion.documents")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local notice = require("pillion.notice")
local outbox = require("pillion.outbox")
local paths = require("pillion.paths")
local sessions = require("pillion.sessions")
local text = require("pillion.text")
local view = require("pillion.chat.view")

require("pillion.chat.bars")
require("pillion.chat.complete")
require("pillion.chat.keys")

local api = vim.api
local M = {}

--- A mention of lines of the current buffer, or the lines themselves if a mention cannot reach them.
---@param range pillion.Range
---@return string
local function quoted(range)
  local folder = sessions.current and sessions.current.folder or config.root()
  local path = documents.is_ordinary(0) and vim.fs.relpath(folder, api.nvim_buf_get_name(0))
  if path and not path:find('["`%c]') then
    local lines = range.first == range.last and range.first or ("%d-%d"):format(range.first, range.last)
    return ("@%s:%s"):format(path:find(" ") and ('"%s"'):format(path) or path, lines)
  end
  local lines = table.concat(api.nvim_buf_get_lines(0, range.first - 1, range.last, true), "\n")
  return ("%s\n%s\n%s\n"):format(text.fence(lines), lines, text.fence(lines))
end

--- The windows come before the server is asked, so that the next keystroke already lands in the draft.
---@async
---@param range? pillion.Range
function M.open(range)
  local quote = range and quoted(range)
  view.focus()
  if quote then draft.append(quote:find("\n") and quote or quote .. " ") end
  local _, refusal = async.attempt(sessions.ready)
  if refusal then notice.problem(refusal) end
end

---@async
function M.toggle()
  if view.here() then return view.close() end
  M.open()
end

---@async
---@param words string They are asked for if there are none.
---@param range? pillion.Range
---@param is_for_later? boolean
function M.ask(words, range, is_for_later)
  local quote = range and quoted(range)
  local message = words ~= "" and words or async.input("Ask Pillion: ")
  if not message then return end
  if quote then message = message .. (quote:find("\n") and "\n\n" or " ") .. quote end
  outbox.send({ text = message, images = {} }, is_for_later)
  if config.get("reveal") then view.open() end
end

---@async
---@param path string With none, the draft's images are dropped.
function M.attach_image(path)
  if path == "" then
    notice.say(("Dropped %s."):format(text.counted(#draft.images, "image")))
    draft.images = {}
    return events.emit("drafted")
  end
  path = vim.fs.abspath(vim.uv.fs_stat(path) and path or paths.unescaped(path))
  outbox.check_image(path)
  table.insert(draft.images, path)
  events.emit("drafted")
  M.open()
end

return M

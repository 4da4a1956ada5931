-- The drafts of the chats that are not shown. Their text is on disk, so that it outlives Neovim.

local state_files = require("pillion.state_files")

local M = {}

--- By session id: the images, and the text if it could not be written.
---@type table<string, pillion.Message>
local in_memory = {}

---@param session_id string
---@return string
local function path_of(session_id)
  return vim.fs.joinpath(state_files.folder("drafts"), "chat-" .. vim.fn.sha256(session_id):sub(1, 16))
end

--- Makes one message of several, with a blank line between their texts.
---@param messages pillion.Message[]
---@return pillion.Message
function M.joined(messages)
  local texts = {}
  local images = {}
  for _, message in ipairs(messages) do
    if message.text:find("%S") then table.insert(texts, message.text) end
    vim.list_extend(images, message.images)
  end
  return { text = table.concat(texts, "\n\n"), images = images }
end

---@param session_id string
---@return pillion.Message
local function read(session_id)
  local on_disk = { text = state_files.read(path_of(session_id)) or "", images = {} }
  return M.joined({ on_disk, in_memory[session_id] })
end

---@param session_id string
---@return boolean
function M.has(session_id) return read(session_id).text ~= "" end

--- Removes a chat's draft and gives it. Its text is empty if there was none.
---@param session_id string
---@return pillion.Message
function M.take(session_id)
  local message = read(session_id)
  in_memory[session_id] = nil
  os.remove(path_of(session_id))
  return message
end

--- Puts a message above what the chat's draft holds.
---@param session_id string
---@param message pillion.Message
function M.add(session_id, message)
  local whole = M.joined({ message, M.take(session_id) })
  local fault = state_files.write(path_of(session_id), whole.text)
  in_memory[session_id] = { text = fault and whole.text or "", images = whole.images }
end

return M

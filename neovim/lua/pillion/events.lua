-- Tells modules of each other's news, and of the server's notifications, which go by their method names.

---@alias pillion.Event
---| "started" # The server has answered `initialize`.
---| "stopping" # It is about to be asked to end, or has died. The sessions still stand as they did.
---| "stopped" # It is gone. The argument says whether it is about to be started again.
---| "changed" # Something that the chat or the status line shows is different.
---| "turning" # The user has asked for another session, which is not open yet.
---| "turned" # The current session is settled. It may be the same as before.
---| "session_opened" # The session that is the argument has been loaded or resumed.
---| "listed" # The sessions have been listed anew.
---| "written_elsewhere" # Another program has written the file of an open buffer.
---| "review" # The hunks have been listed anew.
---| "last_run" # A trial has ended, or what one says about the text under review has changed.
---| "annotations" # The comments and the findings have been listed anew.
---| "changing" # A buffer has changed, and `documents` is about to take that in. The argument is the buffer.
---| "editing" # The server's edit is about to change the buffer that is the argument.
---| string

local M = {}

M.group = vim.api.nvim_create_augroup("pillion", {})

---@type table<string, function[]>
local listeners = vim.defaulttable(function() return {} end)

---@param name pillion.Event
---@param listener function
function M.on(name, listener) table.insert(listeners[name], listener) end

---@param name pillion.Event
---@param argument? any
function M.emit(name, argument)
  for _, listener in ipairs(listeners[name]) do
    listener(argument)
  end
end

--- Listens to Neovim. Unlike a bare autocommand's, the listener's result does not remove it.
---@param names vim.api.keyset.events|vim.api.keyset.events[]
---@param listener fun(event: vim.api.keyset.create_autocmd.callback_args)
---@param buffer? integer
function M.autocmd(names, listener, buffer)
  local function callback(event) listener(event) end
  vim.api.nvim_create_autocmd(names, { group = M.group, buffer = buffer, nested = true, callback = callback })
end

--- Gives a function that has `action` run once after `milliseconds`, however often it is called meanwhile.
---@param milliseconds integer
---@param action fun()
---@return fun()
function M.throttled(milliseconds, action)
  local is_due = false
  return function()
    if is_due then return end
    is_due = true
    vim.defer_fn(function()
      is_due = false
      action()
    end, milliseconds)
  end
end

return M

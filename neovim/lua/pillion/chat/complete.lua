-- Completes `@` mentions and `/` commands in the draft, as they are typed and for CTRL-X CTRL-O.

local async = require("pillion.async")
local config = require("pillion.config")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local text = require("pillion.text")

local api = vim.api
local M = {}

--- The text on which the menu was closed, so that it does not come straight back.
---@type string?
local settled

---@return string
local function before_cursor() return api.nvim_get_current_line():sub(1, api.nvim_win_get_cursor(0)[2]) end

---@async
---@param word string
---@return table[]
local function items_for(word)
  local session = sessions.current
  if not session or session.is_closed then return {} end
  if word:sub(1, 1) == "@" then
    local found = server.try("_pillion/mentions", { sessionId = session.id, query = word:sub(2) })
    -- `equal`, since the server has done the matching, and that is fuzzy.
    local function convert(item) return { word = "@" .. item.text, menu = text.line(item.detail), equal = 1 } end
    return vim.tbl_map(convert, found and found.items or {})
  end
  local first, in_groups = {}, {}
  for _, command in ipairs(session.commands) do
    local at = (":" .. command.name):find(":" .. word:sub(2), 1, true)
    if at then table.insert(at == 1 and first or in_groups, command) end
  end
  local commands = vim.list_extend(first, in_groups)
  local function convert(command)
    -- Once it is clear which is meant, what it takes matters more than what it does.
    local about = #commands == 1 and command.input and command.input.hint or command.description
    return { word = "/" .. command.name, menu = text.line(about, 40), equal = 1 }
  end
  return vim.tbl_map(convert, commands)
end

---@async
local function offer()
  local buffer, typed = api.nvim_get_current_buf(), before_cursor()
  local word = (" " .. typed):match("[%s(%[{](@[^%s`]*)$")
    or vim.fn.line(".") == 1 and typed:match("^/[%w_:-]*$")
  if not word then return end
  local items = items_for(word)
  local is_still_wanted = api.nvim_get_current_buf() == buffer and api.nvim_get_mode().mode:find("^i")
  if
    not is_still_wanted
    or before_cursor() ~= typed
    or vim.fn.complete_info({ "selected" }).selected >= 0
  then
    return
  end
  settled = typed
  if #items > 0 or vim.fn.pumvisible() == 1 then pcall(vim.fn.complete, #typed - #word + 1, items) end
end

local offer_soon = vim.schedule_wrap(function() async.run(offer) end)

--- The menu comes when the server has answered, so that typing never waits for it.
---@return integer
function M.omnifunc()
  offer_soon()
  return -3
end

---@param buffer integer
events.on("draft_made", function(buffer)
  vim.bo[buffer].omnifunc = "v:lua.require'pillion.chat.complete'.omnifunc"
  vim.bo[buffer].completeopt = "menuone,noselect"
  events.autocmd({ "TextChangedI", "TextChangedP" }, function()
    if config.get("popup") and before_cursor() ~= settled then offer_soon() end
  end, buffer)
  events.autocmd("CompleteDone", function()
    local reason = vim.v.event.reason
    if reason == "accept" or reason == "cancel" then settled = before_cursor() end
  end, buffer)
  events.autocmd("InsertLeave", function() settled = nil end, buffer)
end)
-- A `/` can be typed before a new session's commands have come.
events.on("session/update", function(params)
  local has_commands = params.update.sessionUpdate == "available_commands_update"
  if has_commands and config.get("popup") and api.nvim_buf_get_name(0) == draft.NAME then offer_soon() end
end)
events.on("sent", function()
  -- The menu would stay over the emptied draft.
  if api.nvim_buf_get_name(0) == draft.NAME and vim.fn.pumvisible() == 1 then
    pcall(vim.fn.complete, 1, {})
  end
  settled = nil
end)

return M

-- Goes back to before a turn: picks it, shows what would change, and asks how much to take back.

local async = require("pillion.async")
local history = require("pillion.history")
local notice = require("pillion.notice")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local text = require("pillion.text")

local api = vim.api
local M = {}

local UNSURE_HEADING = {
  "",
  "# These changes came while a command ran, and may be yours.",
  "# They stay, unless you choose to rewind them too:",
}

--- The preview of a rewind, as the server gives it.
---@class pillion.Preview
---@field id integer
---@field prompts string[]
---@field files { diff: string }[]
---@field commands { diff: string }[] Changes made while a command ran, by it or maybe by the user.
---@field withdrawn integer
---@field kept { path: string, why: string }[]

---@param preview pillion.Preview
---@return string[]
local function describe(preview)
  local lines = { "# Goes back to before:" }
  for _, prompt in ipairs(preview.prompts) do
    table.insert(lines, "#   " .. text.line(prompt, 200))
  end
  if preview.withdrawn > 0 then
    table.insert(lines, ("# Drops %s."):format(text.counted(preview.withdrawn, "waiting proposal")))
  end
  for _, kept in ipairs(preview.kept) do
    table.insert(lines, text.line(("# Stays in %s: %s"):format(text.short_path(kept.path), kept.why)))
  end
  if #preview.files == 0 then table.insert(lines, "# No change of the agent's is taken back.") end
  for _, file in ipairs(preview.files) do
    vim.list_extend(lines, text.exact_lines("\n" .. file.diff))
  end
  for index, file in ipairs(preview.commands) do
    if index == 1 then vim.list_extend(lines, UNSURE_HEADING) end
    vim.list_extend(lines, text.exact_lines("\n" .. file.diff))
  end
  return lines
end

---@async
---@param session pillion.Session
---@param preview pillion.Preview
---@return boolean is_done
local function confirm(session, preview)
  local scopes = {
    { "Cancel" },
    { "The files and the conversation", files = true, conversation = true },
    { "Only the files", files = true, conversation = false },
    { "Only the conversation", files = false, conversation = true },
  }
  if #preview.commands > 0 then
    table.insert(
      scopes,
      { "Both, and also what may be yours", files = true, conversation = true, commands = true }
    )
  end
  local scope = async.select("Rewind what?", scopes, function(scope) return scope[1] end)
  if not scope or scope.files == nil then return false end
  local params = { sessionId = session.id, id = preview.id, commands = scope.commands }
  params.files, params.conversation = scope.files, scope.conversation
  server.request("_pillion/rewind/confirm", params)
  notice.say("Rewound. :Pillion rewind undo takes that back.")
  return true
end

--- In a window that can be scrolled and searched, which a picker would not allow.
---@param session pillion.Session
---@param preview pillion.Preview
local function show(session, preview)
  local buffer, lines, from = api.nvim_create_buf(false, true), describe(preview), api.nvim_get_current_win()
  api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  local options = vim.bo[buffer]
  options.bufhidden, options.modeline, options.modifiable = "wipe", false, false
  local height = math.min(#lines + 1, math.floor(vim.o.lines / 2))
  local window = api.nvim_open_win(buffer, true, { split = "above", win = -1, height = height })
  options.filetype = "diff"
  pcall(api.nvim_buf_set_name, buffer, "pillion://rewind")
  vim.wo[window][0].winbar = " Rewind preview%=<CR> rewinds, q cancels "
  local function close()
    pcall(api.nvim_win_close, window, true)
    pcall(api.nvim_set_current_win, from)
  end
  ---@async
  local function go_on()
    if confirm(session, preview) then close() end
  end
  vim.keymap.set("n", "q", close, { buffer = buffer, nowait = true, desc = "Pillion: cancel the rewind" })
  vim.keymap.set("n", "<CR>", function() async.run(go_on) end, { buffer = buffer, desc = "Pillion: rewind" })
end

---@async
---@param argument string Nothing, `undo`, or how many prompts to go back by.
function M.start(argument)
  -- After a restart, the last session is what the user has in mind.
  if not sessions.current then history.resume("") end
  local session = sessions.ready()
  local params = { sessionId = session.id, undo = argument == "undo" }
  if not params.undo then
    local turns =
      vim.iter(server.request("_pillion/rewind/turns", { sessionId = session.id }).turns):rev():totable()
    if #turns == 0 then async.fail("There is no turn to rewind.") end
    local chosen = turns[tonumber(argument) or #turns == 1 and argument == "" and 1]
    if not chosen and argument ~= "" then
      async.fail(("Give `undo`, or a number from 1 to %d."):format(#turns))
    end
    chosen = chosen
      or async.select(
        "Go back to before which prompt?",
        turns,
        function(turn) return text.line(turn.prompt, 70) end
      )
    if not chosen then return end
    params.turn = chosen.turn
  end
  show(session, server.request("_pillion/rewind/preview", params))
end

return M

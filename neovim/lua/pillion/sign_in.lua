-- Signs in with ChatGPT, and out. A window shows the page's address for as long as the sign-in waits.

local async = require("pillion.async")
local notice = require("pillion.notice")
local server = require("pillion.server")
local windows = require("pillion.windows")

local api = vim.api
local M = {}

local HEIGHT = 14

--- The buffer of the sign-in that waits.
---@type integer?
local waiting

--- Asks for the address in a prompt that has no history, since it holds a code.
---@async
local function paste()
  local was_answered, address = pcall(vim.fn.inputsecret, "The address that the browser ended on: ")
  if not was_answered or not address:find("%S") then return end
  server.request("_pillion/chatgpt/paste", { address = address })
end

---@param begun { url: string, account: string? }
---@return string[]
local function instructions(begun)
  local lines = {
    "Continue with ChatGPT at this page, within five minutes:",
    "",
    begun.url,
    "",
    "If the browser runs on another machine, it ends on a page that does not load.",
    "Press p, and paste that page's address. Press q to cancel.",
  }
  if begun.account then
    table.insert(
      lines,
      ("This signs in %s again. For another account, :Pillion logout."):format(begun.account)
    )
  end
  return lines
end

--- Closing the window cancels the sign-in.
---@param lines string[]
---@return integer buffer
local function show(lines)
  local buffer = api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  pcall(api.nvim_buf_set_name, buffer, "pillion://login")
  windows.set_lines(buffer, 0, -1, lines)
  local window =
    api.nvim_open_win(buffer, true, { split = "below", win = -1, height = HEIGHT, style = "minimal" })
  vim.wo[window][0].wrap = true
  api.nvim_win_set_cursor(window, { 3, 0 })
  vim.keymap.set(
    "n",
    "p",
    function() async.run(paste) end,
    { buffer = buffer, desc = "Pillion: paste the address" }
  )
  vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = buffer, nowait = true, desc = "Pillion: cancel" })
  api.nvim_create_autocmd("BufWipeout", {
    buffer = buffer,
    callback = function()
      if waiting ~= buffer then return end
      waiting = nil
      async.run(server.try, "_pillion/chatgpt/cancel")
    end,
  })
  return buffer
end

---@async
function M.sign_in()
  local begun = server.request("_pillion/chatgpt/begin")
  local earlier = waiting
  waiting = nil
  if earlier then pcall(api.nvim_buf_delete, earlier, { force = true }) end
  local buffer = show(instructions(begun))
  waiting = buffer
  -- Without a browser, the window has the address.
  pcall(vim.ui.open, begun.url)

  local outcome, fault = server.try("_pillion/chatgpt/wait")
  if waiting == buffer then waiting = nil end
  pcall(api.nvim_buf_delete, buffer, { force = true })
  if fault then async.fail(fault.message) end
  if outcome.signedIn then notice.forget_problem() end
  notice.say_whole(outcome.message)
end

---@async
function M.sign_out()
  local outcome = server.request("_pillion/chatgpt/sign_out")
  local tell = outcome.isStillValid and notice.warn or notice.say
  tell(outcome.message)
end

return M

-- Defines the command and the <Plug> maps. No module is loaded until one of them is used, unless another Neovim
-- has left a note of running work.

if vim.g.loaded_pillion then return end
vim.g.loaded_pillion = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.api.nvim_create_user_command(
    "Pillion",
    "echoerr 'Pillion needs Neovim 0.11 or later.'",
    { nargs = "*" }
  )
  return
end

vim.api.nvim_create_user_command("Pillion", function(input) require("pillion.command").run(input) end, {
  nargs = "*",
  range = true,
  bang = true,
  complete = function(...) return require("pillion.command").complete(...) end,
  desc = "Chat with Pillion, and review its work",
})

---@param mode string
---@param name string
---@param action string|function
---@param description string
---@param is_expression? boolean
local function plug(mode, name, action, description, is_expression)
  local options = { desc = "Pillion: " .. description, silent = true, expr = is_expression }
  vim.keymap.set(mode, ("<Plug>(Pillion%s)"):format(name), action, options)
end

for name, command in pairs({
  Chat = "chat",
  Toggle = "toggle",
  Ask = "ask",
  Refine = "refine",
  Accept = "accept",
  AcceptFile = "accept file",
  AcceptAll = "accept all",
  Reject = "reject",
  RejectFile = "reject file",
  RejectAll = "reject all",
  Comment = "comment",
  SendComments = "comments send",
  Findings = "findings",
  Review = "review",
  Diff = "diff",
  Deny = "deny",
  Tasks = "tasks",
  New = "new",
  Sessions = "sessions",
  Overview = "overview",
  Rewind = "rewind",
  Model = "model",
  Mode = "mode",
  Stop = "stop",
}) do
  plug("n", name, ("<Cmd>Pillion %s<CR>"):format(command), command)
end

for name, command in pairs({
  Chat = "chat",
  Ask = "ask",
  Edit = "edit",
  Accept = "accept",
  Reject = "reject",
  Comment = "comment",
}) do
  plug("x", name, (":Pillion %s<CR>"):format(command), command .. " with the selected lines")
end

plug("n", "NextHunk", "<Cmd>execute 'Pillion next' v:count1<CR>", "next hunk")
plug("n", "PreviousHunk", "<Cmd>execute 'Pillion previous' v:count1<CR>", "previous hunk")
plug("n", "Allow", function() require("pillion.command").allow_by_key() end, "allow")
plug("n", "Edit", function()
  vim.o.operatorfunc = "v:lua.require'pillion.command'.operator"
  return "g@"
end, "edit the lines of a motion", true)

-- A script, and a Neovim that git has started for a message, leave running work to the next one.
local function look_for_work()
  if package.loaded["pillion.server"] or #vim.api.nvim_list_uis() == 0 or vim.bo.filetype:find("^git") then
    return
  end
  local notes = vim.uv.fs_scandir(vim.fn.stdpath("state") .. "/pillion-work")
  if notes and vim.uv.fs_scandir_next(notes) then require("pillion.work_note").take_over() end
end

if vim.v.vim_did_enter == 1 then
  vim.schedule(look_for_work)
else
  vim.api.nvim_create_autocmd("VimEnter", { once = true, nested = true, callback = look_for_work })
end

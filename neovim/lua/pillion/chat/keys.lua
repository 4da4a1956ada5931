-- The keys of the chat's own two buffers.

local async = require("pillion.async")
local config = require("pillion.config")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local outbox = require("pillion.outbox")
local page = require("pillion.chat.page")
local paths = require("pillion.paths")
local questions = require("pillion.questions")
local sessions = require("pillion.sessions")
local tasks = require("pillion.tasks")
local view = require("pillion.chat.view")
local windows = require("pillion.windows")

local api = vim.api

--- Picks the answer or the question, takes back the waiting message, or opens or closes the fold.
---@async
local function act()
  local _, target = page.at(vim.fn.line("."))
  if target and target.answer then
    questions.check_was_read()
    return questions.answer(target.question, target.answer)
  end
  if target and target.question then
    questions.bring_forward(target.question)
    return page.to_end(api.nvim_get_current_win())
  end
  if target and target.queued then return outbox.withdraw(target.queued) end
  if vim.fn.foldlevel(".") > 0 then vim.cmd("normal! za") end
end

--- The task or the file of the call at the cursor, or else the `path:line` there.
---@async
local function visit()
  local entry = page.at(vim.fn.line("."))
  local call, name = entry and entry.call, vim.fn.expand("<cfile>")
  -- The model's paths start at the session's folder, wherever `:cd` has gone since.
  local is_relative = sessions.current and not paths.is_absolute(name) and not name:find("^~")
  local path = is_relative and paths.join(sessions.current.folder, name) or vim.fs.normalize(name)
  if
    vim.fn.filereadable(path) == 1 and not (call and call.tool == "shell" and vim.fn.foldclosed(".") > 0)
  then
    return windows.visit(path, tonumber(api.nvim_get_current_line():match(vim.pesc(name) .. ":(%d+)")))
  end
  if call and tasks.show(call.id) then return end
  if not call or not call.path then async.fail("There is no file or task here.") end
  local patch = assert(call).patches and assert(call).patches[1]
  windows.visit(assert(call).path, patch and tonumber(patch.diff:match("\n@@ %-(%d+)")))
end

---@param step integer
local function to_message(step)
  local here, lines = vim.fn.line("."), vim.iter(page.message_lines())
  local line = (step > 0 and lines or lines:rev()):find(function(line) return (line - here) * step > 0 end)
  if line or step > 0 then vim.cmd(("normal! %dG"):format(line or vim.fn.line("$"))) end
end

local function write()
  view.focus()
  api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  vim.cmd("startinsert!")
end

---@async
local function recall()
  if draft.text() ~= "" then return api.nvim_feedkeys(vim.keycode("<Up>"), "in", false) end
  if outbox.last_text then draft.append(outbox.last_text) end
end

---@param buffer integer
---@return fun(modes: string|string[], key: string, description: string, action: async fun())
local function mapper(buffer)
  local function map(modes, key, description, action)
    local options = { buffer = buffer, nowait = true, desc = "Pillion: " .. description }
    vim.keymap.set(modes, key, function() async.run(action) end, options)
  end
  map("n", "ga", "allow, or pick the answer of the count", questions.allow_by_key)
  map("n", "gd", "deny", questions.deny_by_key)
  map("n", "<C-c>", "stop the turn", outbox.stop)
  map("n", "g?", "help", function() vim.cmd.help("pillion-chat-keys") end)
  return map
end

events.on("page_made", function(buffer)
  if not config.get("keys") then return end
  local map = mapper(buffer)
  map("n", "<CR>", "answer, withdraw or fold", act)
  map("n", "gf", "go to the file or the task", visit)
  map("n", "]]", "next message", function() to_message(1) end)
  map("n", "[[", "previous message", function() to_message(-1) end)
  map("n", "q", "close the chat", view.close)
  for _, key in ipairs({ "i", "a", "o", "I", "A" }) do
    map("n", key, "write a message", write)
  end
end)

events.on("draft_made", function(buffer)
  if not config.get("keys") then return end
  local map = mapper(buffer)
  map("n", "<CR>", "send", outbox.send_draft)
  map({ "n", "i" }, "<C-s>", "send", outbox.send_draft)
  map("n", "g<CR>", "send after this turn", function() outbox.send_draft(true) end)
  map({ "n", "i" }, "<Up>", "the last message again", recall)
  map("i", "<C-c>", "stop the turn, or leave Insert mode", function()
    if outbox.is_at_work() then return outbox.stop() end
    vim.cmd.stopinsert()
  end)
  for key, in_menu in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    local function choose() return vim.fn.pumvisible() == 1 and in_menu or key end
    vim.keymap.set("i", key, choose, { buffer = buffer, expr = true, desc = "Pillion: move in the menu" })
  end
end)

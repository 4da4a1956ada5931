-- Lets a test type at the worst moments: just before Neovim takes an edit, and just after. Neovim's own
-- handler still takes it, and says "applied" whatever becomes of it.

Race = { before = {}, after = {}, skipped = 0 }

local stock = vim.lsp.handlers["workspace/applyEdit"]

local function act(commands)
  local command = table.remove(commands, 1)
  if command then vim.cmd(command) end
end

vim.lsp.handlers["workspace/applyEdit"] = function(...)
  act(Race.before)
  local tick = vim.b.changedtick
  local answer = stock(...)
  if tick == vim.b.changedtick and answer.applied then
    Race.skipped = Race.skipped + 1
  else
    act(Race.after)
  end
  return answer
end

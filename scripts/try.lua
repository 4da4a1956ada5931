-- Lays out Neovim for `scripts/try`: the chat, and for the tour its guide.

---@type string?
local guide = os.getenv("PILLION_TOUR")

vim.o.swapfile = false
vim.o.splitright = true
vim.o.linebreak = true
vim.o.confirm = true

if guide then
  local code = vim.api.nvim_get_current_win()
  vim.cmd("botright vsplit " .. vim.fn.fnameescape(guide))
  vim.bo.modifiable = false
  vim.api.nvim_set_current_win(code)
  vim.api.nvim_create_autocmd("LspAttach", { once = true, command = "echo 'Pillion is ready.'" })
else
  vim.api.nvim_create_autocmd("LspAttach", { once = true, command = "Pillion" })
  vim.lsp.start(assert(vim.lsp.config.pillion))
end

local handlers = { ["window/showMessage"] = function(_, note) vim.notify(note.message) end }
vim.lsp.config("pillion", { cmd = { "pillion", "lsp" }, root_dir = vim.fn.getcwd(), handlers = handlers })
vim.lsp.enable("pillion")
vim.diagnostic.config({ virtual_lines = true }) -- shows what each hunk proposes
vim.cmd("autocmd LspAttach */pillion-pages/* setlocal buftype=nowrite") -- the chat needs no saving
vim.api.nvim_create_user_command("Pillion", function(input)
  local client = vim.lsp.get_clients({ name = "pillion" })[1]
  if not client then return vim.notify("Open a file first") end
  local edit = ('/edit "%s":%d-%d '):format(vim.fn.expand("%:p"), input.line1, input.line2)
  local text = (input.range > 0 and edit or "") .. input.args
  client:exec_cmd({ title = "Pillion", command = "pillion.prompt", arguments = { text } })
end, { nargs = "*", range = true, desc = "Send a prompt, edit a range, or open the chat" })

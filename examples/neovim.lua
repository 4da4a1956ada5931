local handlers = { ["window/showMessage"] = function(_, note) vim.notify(note.message) end }
vim.lsp.config("pillion", { cmd = { "pillion", "lsp" }, root_dir = vim.fn.getcwd(), handlers = handlers })
vim.lsp.enable("pillion")
vim.diagnostic.config({ virtual_lines = true }) -- shows what each hunk proposes
vim.cmd("autocmd LspAttach */pillion-pages/* setlocal buftype=nowrite") -- the chat needs no saving
vim.api.nvim_create_user_command("Pillion", function(input)
  local client = vim.lsp.get_clients({ name = "pillion" })[1]
  if not client then return vim.notify("Open a file first") end
  client:exec_cmd({ title = "Pillion", command = "pillion.prompt", arguments = { input.args } })
end, { nargs = "*", desc = "Send a prompt, or with none open the chat" })

vim.lsp.config("pillion", { cmd = { "pillion", "lsp" }, root_dir = vim.fn.getcwd() })
vim.lsp.enable("pillion")
vim.diagnostic.config({ virtual_lines = true }) -- shows what each hunk proposes

-- :Pillion TEXT sends a prompt, and :Pillion alone opens the chat
vim.api.nvim_create_user_command("Pillion", function(input)
  local client = assert(vim.lsp.get_clients({ name = "pillion" })[1], "Open a file first")
  client:exec_cmd({ title = "Pillion", command = "pillion.prompt", arguments = { input.args } })
end, { nargs = "*" })

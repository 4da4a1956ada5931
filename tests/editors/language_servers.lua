-- Enables the language servers that the tool `symbols` is tested with. None of them may download anything.

local tsserver = vim.fs.dirname(vim.uv.fs_realpath(vim.fn.exepath("tsserver"))) .. "/../lib/tsserver.js"
vim.lsp.config.typescript = {
  cmd = { "typescript-language-server", "--stdio" },
  filetypes = { "typescript" },
  root_markers = { "tsconfig.json" },
  init_options = {
    disableAutomaticTypingAcquisition = true,
    tsserver = { path = vim.fs.normalize(tsserver) },
  },
}
vim.lsp.config.pyright = {
  cmd = { "pyright-langserver", "--stdio" },
  filetypes = { "python" },
  root_markers = { "pyproject.toml" },
}
vim.lsp.config.gopls = {
  cmd = { "gopls" },
  filetypes = { "go" },
  root_markers = { "go.mod" },
  cmd_env = { GOTOOLCHAIN = "local", GOPROXY = "off", CGO_ENABLED = "0" },
}
vim.lsp.enable({ "typescript", "pyright", "gopls" })

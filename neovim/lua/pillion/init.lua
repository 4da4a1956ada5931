-- What a user's config may call. None of it starts the server.

local M = {}

--- Optional. It does what setting `vim.g.pillion` does.
---@param options? pillion.Config
function M.setup(options) vim.g.pillion = options end

--- Nil until Pillion has been used.
---@return pillion.Status?
function M.status() return package.loaded["pillion.status"] and require("pillion.status").get() or nil end

--- Empty until Pillion has been used. It holds no `%`, so any status line can take it as it is.
---@return string
function M.statusline() return package.loaded["pillion.status"] and require("pillion.status").line() or "" end

return M

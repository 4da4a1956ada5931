-- `:checkhealth pillion`. It starts no server.

local config = require("pillion.config")
local text = require("pillion.text")

local health = vim.health
local M = {}

local DOCTOR_MS = 20000
-- The code that `vim.system` gives a program that it has ended for taking too long.
local TIMED_OUT = 124

local function check_plugin()
  health.start("Plugin")
  local version = vim.version()
  health.ok(("Neovim %d.%d.%d"):format(version.major, version.minor, version.patch))
  local faults = config.faults()
  for _, fault in ipairs(faults) do
    health.error("vim.g.pillion: " .. fault, ":help pillion-config")
  end
  if #faults == 0 then health.ok("The options are valid.") end
  local server = package.loaded["pillion.server"]
  if server and server.client then
    health.ok(
      ("The server runs, with %s."):format(text.counted(#require("pillion.documents").buffers(), "buffer"))
    )
  elseif server and server.last_exit then
    health.warn(("The server has ended (%s)."):format(server.last_exit), {
      ":Pillion start",
      "What it printed is in " .. vim.lsp.log.get_filename(),
    })
  else
    health.info("The server starts with the first :Pillion.")
  end
  if vim.lsp.is_enabled and vim.lsp.is_enabled("pillion") then
    health.warn(
      "Your config enables Pillion as a plain language server too.",
      'Remove `vim.lsp.enable("pillion")`.'
    )
  end
end

local function check_program()
  health.start("Program")
  local program = config.program()
  if not program then return health.error(config.missing_program()) end
  health.ok(program)
  local doctor = vim.system(config.command("doctor"), { cwd = config.root(), text = true }):wait(DOCTOR_MS)
  local lines = vim.iter(text.lines((doctor.stdout or "") .. (doctor.stderr or "")))
  -- Its search for editors' configs says nothing about the one that is asking.
  local report = lines:filter(function(line) return not line:find("^%S+ editors: ") end):join("\n")
  if doctor.code == 0 then return health.ok("`pillion doctor` found no fault:\n" .. report) end
  if doctor.code == TIMED_OUT then
    return health.warn("The model is slow to answer:\n" .. report, "Run `pillion doctor` in a terminal.")
  end
  health.error(("`pillion doctor` ended with code %d:\n%s"):format(doctor.code, report), ":Pillion setup")
end

function M.check()
  if vim.fn.has("nvim-0.11") == 0 then return health.error("Pillion needs Neovim 0.11 or later.") end
  check_plugin()
  check_program()
end

return M

-- Warns of running work as Neovim quits. Neovim lets no plugin ask first without breaking `:qa`, so the warning is
-- left in the terminal, where it stands above the shell's prompt.

local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local rejoin = require("pillion.rejoin")
local server = require("pillion.server")
local sessions = require("pillion.sessions")

local MOST_WAIT_MS = 300
local TO_MAIN_SCREEN = "\27[?1049l"
local TO_ALTERNATE_SCREEN = "\27[?1049h"

-- A message that the server has just taken must not stay in the draft's copy as well.
events.autocmd("ExitPre", function()
  local function is_on_its_way(message) return message.id ~= nil and not message.is_answered end
  vim.wait(
    MOST_WAIT_MS,
    function() return not server.client or not vim.iter(draft.held()):any(is_on_its_way) end,
    5
  )
end)

events.autocmd("VimLeave", function()
  local names = vim.tbl_map(function(session) return sessions.name(session.id) end, rejoin.working_sessions())
  local has_terminal = vim.iter(vim.api.nvim_list_uis()):any(function(ui) return ui.stdout_tty end)
  if not names[1] or not has_terminal or vim.v.dying > 0 then return end
  local lines = {
    ("Pillion is still working on %s."):format(table.concat(names, ", ")),
    "Start Neovim here again to get it back. Work that is not detached and that no",
    "editor shows is interrupted after host.grace_ms, a minute by default.",
    "",
  }
  pcall(
    vim.api.nvim_chan_send,
    vim.v.stderr,
    TO_MAIN_SCREEN .. table.concat(lines, "\r\n") .. TO_ALTERNATE_SCREEN
  )
end)

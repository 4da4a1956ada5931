-- The highlight groups, which a colour scheme or the user may define first.

local events = require("pillion.events")

local LINKS = {
  PillionYou = "Title",
  PillionAgent = "Title",
  PillionMessage = "CursorLine",
  PillionBar = "WinBar",
  PillionBarHint = "WinBarNC",
  PillionMuted = "Comment",
  PillionRunning = "DiagnosticInfo",
  PillionDone = "DiagnosticOk",
  PillionFailed = "DiagnosticError",
  PillionQuestion = "DiagnosticWarn",
  PillionOption = "Special",
  PillionConflict = "DiagnosticWarn",
  PillionProposed = "Changed",
  PillionApplied = "Added",
  PillionComment = "DiagnosticInfo",
  PillionFinding = "DiagnosticWarn",
  PillionEditing = "CursorLine",
}

--- Each with its colour, how much of that is mixed into the background, and the 256-colour stand-ins for a
--- dark and a light one. The diff groups will not do: many schemes give those a text colour or no background.
local TINTS = {
  PillionAdd = { 0x2ea043, 0.18, 22, 194 },
  PillionAddWord = { 0x2ea043, 0.45, 28, 157 },
  PillionDelete = { 0xf85149, 0.16, 52, 224 },
  PillionDeleteWord = { 0xf85149, 0.42, 88, 217 },
}

---@param over integer
---@param under integer
---@param share number
---@return integer
local function mixed(over, under, share)
  local colour = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local top, bottom = math.floor(over / unit) % 256, math.floor(under / unit) % 256
    colour = colour + unit * math.floor(top * share + bottom * (1 - share))
  end
  return colour
end

local function define()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  -- Empty, so that the window's own colours show.
  vim.api.nvim_set_hl(0, "PillionFold", { default = true })
  vim.api.nvim_set_hl(0, "PillionCall", { default = true, nocombine = true })
  local is_dark = vim.o.background == "dark"
  local background = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
    or (is_dark and 0x14161b or 0xffffff)
  for name, tint in pairs(TINTS) do
    -- Through a link, so that ours follow the background and the user's are never replaced.
    local colours = { bg = mixed(tint[1], background, tint[2]), ctermbg = tint[is_dark and 3 or 4] }
    vim.api.nvim_set_hl(0, name .. "Tint", colours)
    vim.api.nvim_set_hl(0, name, { link = name .. "Tint", default = true })
  end
end

define()
events.autocmd("ColorScheme", define)
vim.api.nvim_create_autocmd("OptionSet", { group = events.group, pattern = "background", callback = define })

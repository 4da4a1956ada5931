-- The bars above the transcript and the draft.

local config = require("pillion.config")
local draft = require("pillion.chat.draft")
local events = require("pillion.events")
local sessions = require("pillion.sessions")
local status = require("pillion.status")
local text = require("pillion.text")
local view = require("pillion.chat.view")

--- The right side gives way if there is no room for both.
---@param window integer
---@param left string
---@param right string
---@param group string
local function set(window, left, right, group)
  local width = vim.api.nvim_win_get_width(window) - 2
  left = text.line(left, width)
  right = text.line(right)
  if vim.api.nvim_strwidth(left .. right) + 2 > width then right = "" end
  local bar = ("%%#%s# %s%%=%%#PillionBarHint#%s "):format(
    group,
    left:gsub("%%", "%%%%"),
    (right:gsub("%%", "%%%%"))
  )
  if vim.wo[window].winbar ~= bar then vim.wo[window][0].winbar = bar end
end

local function draw()
  local pair, session, now = view.here(), sessions.current, status.get()
  if not pair then return end
  set(pair.page, session and session.title or "New session", now.model or "", "PillionBar")
  local hint = config.get("keys") and (session and session.is_busy and "^S steers, ^C stops" or "^S sends")
    or ""
  local images = #draft.images > 0 and text.counted(#draft.images, "image") .. " · " or ""
  set(pair.draft, images .. status.line(), hint, now.state == "waiting" and "PillionQuestion" or "PillionBar")
end

local draw_soon = events.throttled(40, draw)
events.on("chat_opened", draw)
for _, name in ipairs({ "changed", "review", "annotations", "started", "drafted" }) do
  events.on(name, draw_soon)
end
events.autocmd({ "WinResized", "TabEnter", "BufWinEnter" }, draw_soon)

-- Makes text from the model and from tools safe to show, and short enough.

local M = {}

--- Replaces what would hide or reorder text.
---@param text string
---@return string
function M.visible(text)
  text = text:gsub("[%z\1-\8\11-\31\127]", "�"):gsub("\194[\128-\159]", "�")
  text = text:gsub("\243\160[\128\129].", "�")
  return (text:gsub("\226\128[\139\170-\174]", "�"):gsub("\226\129[\160-\169]", "�"))
end

--- The same, without escape sequences.
---@param text string
---@return string
function M.plain(text)
  text = text:gsub("\27%[[0-?]*[ -/]*[@-~]", ""):gsub("\27%][^\7\27\n]*[\7\27]\\?", ""):gsub("\r\n", "\n")
  return M.visible(text)
end

--- The place of the first byte that is no part of a UTF-8 character, which no JSON can carry.
---@param text string
---@param from? integer
---@return integer?
function M.stray_byte(text, from)
  local at = from or 1
  while at <= #text do
    local lead = text:byte(at)
    if lead >= 0x80 then
      if lead < 0xc2 or lead > 0xf4 then return at end
      local length = lead < 0xe0 and 2 or lead < 0xf0 and 3 or 4
      -- These leave out overlong forms, surrogates, and what lies beyond Unicode.
      local least = lead == 0xe0 and 0xa0 or lead == 0xf0 and 0x90 or 0x80
      local most = lead == 0xed and 0x9f or lead == 0xf4 and 0x8f or 0xbf
      for offset = 1, length - 1 do
        local byte = text:byte(at + offset) or 0
        if byte < least or byte > most then return at end
        least, most = 0x80, 0xbf
      end
      at = at + length - 1
    end
    at = at + 1
  end
end

--- With a replacement character for each stray byte.
---@param text string
---@return string
function M.utf8(text)
  local pieces, from, stray = {}, 1, M.stray_byte(text)
  while stray do
    table.insert(pieces, text:sub(from, stray - 1) .. "�")
    from, stray = stray + 1, M.stray_byte(text, stray + 1)
  end
  return table.concat(pieces) .. text:sub(from)
end

--- A code fence that nothing in the text can close.
---@param text string
---@return string
function M.fence(text)
  local longest = 2
  for ticks in text:gmatch("`+") do
    longest = math.max(longest, #ticks)
  end
  return ("`"):rep(longest + 1)
end

--- Without a line for the final newline.
---@param text string
---@return string[]
function M.split(text)
  if text == "" then return {} end
  return vim.split((text:gsub("\r\n", "\n"):gsub("\n$", "")), "\n", { plain = true })
end

---@param text string
---@return string[]
function M.lines(text) return M.split(M.plain(text)) end

--- For what is approved: an escape sequence that was left out could have any text in it.
---@param text string
---@return string[]
function M.exact_lines(text) return vim.tbl_map(M.visible, M.split(text)) end

--- On one line, and cut to `width` cells if that is given.
---@param text string
---@param width? integer
---@return string
function M.line(text, width)
  text = vim.trim((M.plain(text):gsub("%s*\n%s*", " "):gsub("\t", " ")))
  if not width or vim.api.nvim_strwidth(text) <= width then return text end
  text = vim.fn.strcharpart(text, 0, math.max(width - 1, 0))
  while text ~= "" and vim.api.nvim_strwidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

---@param count integer
---@param noun string
---@return string
function M.counted(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---@param path string
---@return string
function M.short_path(path) return vim.fn.fnamemodify(path, ":~:.") end

return M

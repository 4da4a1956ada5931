-- Turns the several shapes of LSP's results into the one that `_pillion/symbols` takes.

local M = {}

---@class pillion.SymbolAnswer
---@field positionEncoding? string
---@field places? { uri: string, range: lsp.Range, text?: string }[]
---@field text? string
---@field changesFiles? boolean
---@field error? string

---@param result lsp.Location|lsp.Location[]|lsp.LocationLink[]
---@return pillion.SymbolAnswer
function M.locations(result)
  local function place(found)
    return { uri = found.targetUri or found.uri, range = found.targetSelectionRange or found.range }
  end
  return { places = vim.tbl_map(place, result.uri and { result } or result) }
end

---@param result lsp.Hover
---@return pillion.SymbolAnswer
function M.hover(result)
  return { text = table.concat(vim.lsp.util.convert_input_to_markdown_lines(result.contents or ""), "\n") }
end

---@param result lsp.WorkspaceEdit
---@return pillion.SymbolAnswer
function M.edit(result)
  local answer = { places = {} }
  local function add(uri, edits)
    for _, edit in ipairs(edits) do
      table.insert(answer.places, { uri = uri, range = edit.range, text = edit.newText })
    end
  end
  for _, change in ipairs(result.documentChanges or {}) do
    if change.kind then
      answer.changesFiles = true
    else
      add(change.textDocument.uri, change.edits)
    end
  end
  for uri, edits in pairs(not result.documentChanges and result.changes or {}) do
    add(uri, edits)
  end
  return answer
end

---@param result lsp.SymbolInformation[]|lsp.WorkspaceSymbol[]
---@return pillion.SymbolAnswer
function M.symbols(result)
  local places = {}
  for _, symbol in ipairs(result) do
    local uri, range = symbol.location.uri, symbol.location.range
    if range then table.insert(places, { uri = uri, range = range, text = symbol.name }) end
  end
  return { places = places }
end

return M

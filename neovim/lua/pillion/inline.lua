-- Inline edits: some lines and an instruction go to the model, and come back as a proposal.

local async = require("pillion.async")
local documents = require("pillion.documents")
local notice = require("pillion.notice")
local server = require("pillion.server")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("pillion.inline")

--- The last instruction, if it came to nothing. The next prompt starts with it.
---@type string?
local unused

---@async
---@param params table
local function request(params)
  unused = params.instruction
  local result = server.request("_pillion/edit", params)
  if result.stopReason == "end_turn" and unused == params.instruction then unused = nil end
end

---@async
---@param buffer integer
---@param mark integer
---@param instruction string?
local function edit_marked(buffer, mark, instruction)
  instruction = instruction or async.input("Edit these lines: ", unused)
  if not instruction then return end
  unused = instruction
  server.start()
  local uri = documents.uri(buffer)
  if not uri then async.fail("An inline edit needs the buffer of a file.") end
  -- The lines may have moved while the user typed the instruction, or the server started.
  local row, _, details = unpack(api.nvim_buf_get_extmark_by_id(buffer, namespace, mark, { details = true }))
  local last = assert(details).end_row or row
  local stop =
    { line = last, character = math.max(#api.nvim_buf_get_lines(buffer, last, last + 1, false)[1], 1) }
  notice.say("Editing…")
  request({
    uri = uri,
    range = { start = { line = row, character = 0 }, ["end"] = stop },
    instruction = instruction,
  })
end

---@async
---@param buffer integer
---@param first integer From one.
---@param last integer
---@param instruction? string It is asked for if there is none.
function M.edit(buffer, first, last, instruction)
  local mark = api.nvim_buf_set_extmark(buffer, namespace, first - 1, 0, {
    end_row = last - 1,
    end_col = #api.nvim_buf_get_lines(buffer, last - 1, last, true)[1],
    line_hl_group = "PillionEditing",
  })
  local went_well, fault = pcall(edit_marked, buffer, mark, instruction)
  if api.nvim_buf_is_valid(buffer) then api.nvim_buf_del_extmark(buffer, namespace, mark) end
  if not went_well then error(fault, 0) end
end

--- A further instruction for the last edit.
---@async
---@param instruction? string
function M.refine(instruction)
  instruction = instruction or async.input("Refine the edit: ", unused)
  if instruction then request({ instruction = instruction }) end
end

return M

-- Shows a task in a terminal buffer, and passes the user's keys on to it.

local async = require("pillion.async")
local events = require("pillion.events")
local notice = require("pillion.notice")
local server = require("pillion.server")
local text = require("pillion.text")

local api = vim.api
local M = {}

local MOST_INPUT_BYTES = 60000

---@class pillion.Terminal
---@field task pillion.Task
---@field buffer integer
---@field channel integer
---@field line string What has been typed for a pipe, and not yet ended with Enter.
---@field input (string|false)[] Waits to be written. False closes the input.
---@field is_writing? boolean
---@field is_done? boolean

---@type table<string, pillion.Terminal>
local terminals = {}

---@param task pillion.Task
---@return string
function M.state(task)
  if task.leftProcessesRunning then return "left processes running" end
  if task.state == "exited" and task.exitCode then return "exit " .. task.exitCode end
  return task.state == "cancelled" and "stopped" or (task.state:gsub("_", " "))
end

---@param terminal pillion.Terminal
---@param data string
local function print_to(terminal, data) pcall(api.nvim_chan_send, terminal.channel, data) end

--- One request at a time, since the server runs them side by side and keys must keep their order.
---@async
---@param terminal pillion.Terminal
---@param data string|false
local function write(terminal, data)
  table.insert(terminal.input, data)
  if terminal.is_writing then return end
  terminal.is_writing = true
  while #terminal.input > 0 do
    local piece = table.remove(terminal.input, 1)
    while piece and terminal.input[1] do
      piece = piece .. table.remove(terminal.input, 1)
    end
    if piece and #piece > MOST_INPUT_BYTES then
      local cut = MOST_INPUT_BYTES + vim.str_utf_end(piece, MOST_INPUT_BYTES)
      table.insert(terminal.input, 1, piece:sub(cut + 1))
      piece = piece:sub(1, cut)
    end
    local method = piece and "_pillion/task/write" or "_pillion/task/close_stdin"
    local _, fault = server.try(method, { taskId = terminal.task.taskId, data = piece or nil })
    if fault then
      terminal.input = {}
      notice.warn(fault.message)
    end
  end
  terminal.is_writing = false
end

--- A pipe has no terminal driver, so echo, Backspace, CTRL-C and CTRL-D are done here.
---@param terminal pillion.Terminal
---@param data string
local function type_into_pipe(terminal, data)
  for key in data:gsub("\27[%[O][0-?]*[@-~]", ""):gmatch("[%z\1-\127\194-\244][\128-\191]*") do
    if key == "\3" then
      async.run(server.request, "_pillion/task/stop", { taskId = terminal.task.taskId })
    elseif not terminal.task.takesInput then
      return notice.say("This task takes no input. CTRL-C stops it.")
    elseif key == "\r" or key == "\n" then
      print_to(terminal, "\r\n")
      async.run(write, terminal, terminal.line .. "\n")
      terminal.line = ""
    elseif key == "\4" then
      async.run(write, terminal, terminal.line ~= "" and terminal.line)
      terminal.line = ""
    elseif key == "\127" or key == "\8" then
      local kept, last = terminal.line:match("^(.-)([^\128-\191][\128-\191]*)$")
      print_to(terminal, ("\8 \8"):rep(api.nvim_strwidth(last or "")))
      terminal.line = kept or ""
    elseif key == "\t" or key:byte() >= 32 then
      print_to(terminal, key)
      terminal.line = terminal.line .. key
    end
  end
end

---@param terminal pillion.Terminal
local function resize(terminal)
  local window = vim.fn.bufwinid(terminal.buffer)
  if window == -1 or not terminal.task.tty or terminal.is_done then return end
  local info = vim.fn.getwininfo(window)[1]
  local size = { taskId = terminal.task.taskId, columns = info.width - info.textoff, rows = info.height }
  async.run(server.try, "_pillion/task/resize", size)
end

---@param terminal pillion.Terminal
---@param last_words string
local function finish(terminal, last_words)
  if terminal.is_done then return end
  terminal.is_done = true
  print_to(terminal, ("\27[0m\r\n[%s]"):format(last_words))
end

---@param task pillion.Task
---@param buffer integer
local function start(task, buffer)
  local terminal = { task = task, buffer = buffer, channel = 0, line = "", input = {} }
  terminals[task.taskId] = terminal
  local function on_input(_, _, _, data)
    if terminal.is_done then return end
    if task.tty then return async.run(write, terminal, data) end
    type_into_pipe(terminal, data)
  end
  terminal.channel =
    api.nvim_open_term(buffer, { on_input = vim.schedule_wrap(on_input), force_crlf = not task.tty })
  local name = text.line(task.command, 40):gsub("/", "∕")
  pcall(api.nvim_buf_set_name, buffer, ("pillion://task/%s/%s"):format(task.taskId, name))
  vim.b[buffer].pillion_task, vim.bo[buffer].modeline = task.taskId, false
  events.autocmd("BufUnload", function()
    if terminals[task.taskId] == terminal then terminals[task.taskId] = nil end
    if not terminal.is_done then server.notify("_pillion/task/unfollow", { taskId = task.taskId }) end
  end, buffer)
  resize(terminal)
  async.run(server.request, "_pillion/task/follow", { taskId = task.taskId })
end

---@param task pillion.Task
function M.show(task)
  local known = terminals[task.taskId]
  local buffer = known and known.buffer or api.nvim_create_buf(true, true)
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 1 then return end
  api.nvim_open_win(
    buffer,
    true,
    { split = "below", win = -1, height = math.max(math.floor(vim.o.lines / 3), 3) }
  )
  local options = vim.wo[0][0]
  options.number, options.relativenumber, options.signcolumn, options.foldcolumn = false, false, "no", "0"
  if not known then start(task, buffer) end
  -- A terminal's view follows its output only from the last line.
  api.nvim_win_set_cursor(0, { api.nvim_buf_line_count(buffer), 0 })
end

events.on("_pillion/task/output", function(output)
  local terminal = terminals[output.taskId]
  if not terminal then return end
  if output.skippedBytes > 0 then
    print_to(terminal, ("\r\n[%d bytes are left out]\r\n"):format(output.skippedBytes))
  end
  print_to(terminal, output.data)
  if not output.done then return end
  -- The task's last change may come after its last output.
  async.run(function()
    local task = server.try("_pillion/task/unfollow", { taskId = output.taskId })
    finish(terminal, task and M.state(task) or "ended")
  end)
end)

---@param task pillion.Task
events.on("_pillion/task/changed", function(task)
  if terminals[task.taskId] then terminals[task.taskId].task = task end
end)
events.on("stopped", function()
  for _, terminal in pairs(terminals) do
    finish(terminal, "disconnected; :Pillion tasks shows it again if it still runs")
  end
  terminals = {}
end)
events.autocmd("WinResized", function() vim.tbl_map(resize, terminals) end)

return M

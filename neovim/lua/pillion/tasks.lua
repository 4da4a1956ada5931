-- The commands that run or have lately ended, and picking one of them.

local async = require("pillion.async")
local events = require("pillion.events")
local notice = require("pillion.notice")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local terminal = require("pillion.terminal")
local text = require("pillion.text")

local M = {}

---@class pillion.Task
---@field sessionId string
---@field taskId string
---@field toolCallId string
---@field command string
---@field background boolean
---@field tty boolean
---@field takesInput boolean
---@field state string
---@field exitCode? integer
---@field signal? integer|string
---@field leftProcessesRunning boolean

--- Those that have outlived their calls, by id.
---@type table<string, pillion.Task>
M.running = {}

---@param task pillion.Task
---@return boolean
local function is_alive(task) return task.state == "running" or task.leftProcessesRunning end

---@param task pillion.Task
---@return string
local function describe(task)
  return ("%s%s (%s)"):format(
    sessions.prefix(task.sessionId),
    text.line(task.command, 60),
    terminal.state(task)
  )
end

---@async
---@return pillion.Task[]
local function list() return server.client and server.request("_pillion/task/list").tasks or {} end

--- How many of a session's tasks have outlived their calls.
---@param session_id string
---@return integer
function M.count(session_id)
  return #vim.tbl_filter(function(task) return task.sessionId == session_id end, vim.tbl_values(M.running))
end

--- Running ones come first, and a lone one of those needs no picker.
---@async
---@param wants_all boolean
function M.pick(wants_all)
  local all = vim.iter(list()):rev():totable()
  local tasks = vim.tbl_filter(is_alive, all)
  if wants_all or #tasks == 0 then
    vim.list_extend(tasks, vim.tbl_filter(function(task) return not is_alive(task) end, all))
  end
  if #tasks == 0 then async.fail("There are no tasks.") end
  local task = #tasks == 1 and tasks[1] or async.select("Show which task?", tasks, describe)
  if task then terminal.show(task) end
end

---@async
---@param id string Of the task, or of the call that started it.
---@return boolean was_found
function M.show(id)
  local task = vim.iter(list()):rfind(function(task) return task.taskId == id or task.toolCallId == id end)
  if task then terminal.show(task) end
  return task ~= nil
end

--- The task of this terminal buffer, the only one that runs, or the one that the user picks.
---@async
function M.stop()
  local here, tasks = vim.b.pillion_task, vim.tbl_filter(is_alive, list())
  if here then tasks = vim.tbl_filter(function(task) return task.taskId == here end, tasks) end
  if #tasks == 0 then async.fail(here and "This task has ended." or "No task is running.") end
  local task = #tasks == 1 and tasks[1] or async.select("Stop which task?", tasks, describe)
  if task then server.request("_pillion/task/stop", { taskId = task.taskId }) end
end

---@param task pillion.Task
events.on("_pillion/task/changed", function(task)
  if M.running[task.taskId] and not is_alive(task) then notice.say("Task ended: " .. describe(task)) end
  M.running[task.taskId] = is_alive(task) and (task.background or task.leftProcessesRunning) and task or nil
  events.emit("changed")
end)
events.on("stopped", function() M.running = {} end)

return M

-- Lets a job that waits for the server or the user read from top to bottom, as a coroutine.

local notice = require("pillion.notice")

local M = {}

--- Ends the job, and tells the user why.
---@param message string
---@return any never
function M.fail(message) error({ refusal = message }) end

--- Runs a part of a job, and gives the reason if that part has failed.
---@async
---@param part async fun(...): any
---@return any result
---@return string? refusal
function M.attempt(part, ...)
  local went_well, outcome = pcall(part, ...)
  if went_well then return outcome end
  if type(outcome) ~= "table" then error(outcome, 0) end
  return nil, outcome.refusal
end

--- Runs `job` up to its first wait.
---@param job async fun(...)
---@return fun(): boolean is_done
function M.run(job, ...)
  local is_done = false
  local function describe(fault) return type(fault) == "table" and fault or debug.traceback(fault) end
  coroutine.wrap(function(...)
    local went_well, fault = xpcall(job, describe, ...)
    is_done = true
    if went_well then return end
    if type(fault) == "table" then return notice.warn(fault.refusal) end
    notice.problem("The plugin has failed. Please report this: " .. tostring(fault))
  end)(...)
  return function() return is_done end
end

--- Waits until `start` has called its argument, which it may do at once. Later calls count for nothing.
---@async
---@param start fun(done: fun(...))
---@return any ...
function M.await(start)
  local thread, is_waiting, results = coroutine.running(), false, nil
  start(function(...)
    if results then return end
    results = vim.F.pack_len(...)
    if is_waiting then assert(coroutine.resume(thread)) end
  end)
  if not results then
    is_waiting = true
    coroutine.yield()
  end
  return vim.F.unpack_len(assert(results))
end

---@async
---@param milliseconds integer
function M.sleep(milliseconds)
  M.await(function(done) vim.defer_fn(done, milliseconds) end)
end

---@async
---@generic T
---@param prompt string
---@param items T[]
---@param describe fun(item: T): string
---@return T?
function M.select(prompt, items, describe)
  local options = { prompt = prompt, format_item = describe, kind = "pillion" }
  local choice = M.await(function(done) vim.ui.select(items, options, done) end)
  -- The built-in picker leaves its list on the screen, where the next message would join it.
  vim.cmd.redraw()
  return choice
end

--- Nil if the user gave up, or typed nothing.
---@async
---@param prompt string
---@param default? string
---@return string?
function M.input(prompt, default)
  local typed = M.await(function(done) vim.ui.input({ prompt = prompt, default = default }, done) end)
  return typed and typed:find("%S") and typed or nil
end

return M

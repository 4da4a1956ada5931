-- Starts `pillion lsp` under the built-in LSP client, talks to it, and starts it again if it dies.

local async = require("pillion.async")
local config = require("pillion.config")
local events = require("pillion.events")
local notice = require("pillion.notice")
local paths = require("pillion.paths")
local text = require("pillion.text")

local M = {}

local MOST_CRASHES, CRASHES_COUNT_FOR_MS = 3, 60000

--- Set from the answer to `initialize` until the process ends.
---@type vim.lsp.Client?
M.client = nil

--- The workspace of the first start. A later start after `:cd` must reach the same host.
---@type string?
M.root = nil

--- Whether the process has been asked to end. What it answers from then on says nothing about the sessions.
M.is_ending = false

--- How the last process ended, unless it was asked to.
---@type string?
M.last_exit = nil

--- What answers each of the server's requests. It runs in a coroutine, so it may wait.
---@type table<string, async fun(params: any): any>
M.answers = {}

--- Those who wait for a start that is under way.
---@type fun(fault?: string)[]?
local starting
--- The built-in client never answers the requests of a process that has died.
---@type table<function, true>
local unanswered = {}
---@type integer[]
local crashes = {}
local is_restarting = false
--- The connection's own `notify`, which drops nothing.
---@type fun(method: string, params: table)
local send

--- Neovim 0.11 drops JSON's nulls, and 0.12 keeps them as `vim.NIL`, which counts as true.
---@param value any
---@return any
local function without_nulls(value)
  if value == vim.NIL then return nil end
  for key, inner in pairs(type(value) == "table" and value or {}) do
    value[key] = without_nulls(inner)
  end
  return value
end
M.without_nulls = without_nulls

--- One stray byte would make the whole message unreadable, and its request would never be answered.
---@param value any
---@return any
local function in_utf8(value)
  if type(value) == "string" then return text.utf8(value) end
  if type(value) ~= "table" or not next(value) then return value end
  return vim.tbl_map(in_utf8, value)
end

---@param fault? string
local function end_start(fault)
  local waiting = starting or {}
  starting = nil
  for _, done in ipairs(waiting) do
    done(fault)
  end
end

---@return boolean
local function may_restart()
  local now = vim.uv.now()
  crashes = vim.tbl_filter(function(time) return now - time < CRASHES_COUNT_FOR_MS end, crashes)
  table.insert(crashes, now)
  return #crashes <= MOST_CRASHES
end

---@param code integer
---@param signal integer
---@param was_asked_to boolean
local function exited(code, signal, was_asked_to)
  if vim.v.exiting ~= vim.NIL then return end
  local how = signal ~= 0 and ("signal %d"):format(signal) or ("exit code %d"):format(code)
  M.last_exit = not was_asked_to and how or nil
  if starting then return end_start(("Pillion ended at once (%s). See :checkhealth pillion."):format(how)) end
  local restarts = is_restarting or not was_asked_to and may_restart()
  events.emit("stopping")
  M.client, is_restarting = nil, false
  events.emit("stopped", restarts)
  local waiting = unanswered
  unanswered = {}
  for done in pairs(waiting) do
    done({ message = "Pillion stopped before it answered.", is_lost = true })
  end
  if restarts then async.run(M.start) end
  if was_asked_to then return end
  local next_step = restarts and "It was started again." or "It keeps doing that: see :checkhealth pillion."
  notice.problem(("Pillion stopped (%s). %s"):format(how, next_step))
end

---@param stock vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function connect(stock)
  local was_asked_to_end = false
  local function begin_ending()
    events.emit("stopping")
    was_asked_to_end = true
    M.is_ending = true
  end
  M.is_ending = false
  local rpc = vim.lsp.rpc.start(config.server_command(), {
    on_error = stock.on_error,
    notification = function(method, params)
      params = without_nulls(params)
      if method == "$/progress" then stock.notification(method, params) end
      events.emit(method, params)
    end,
    server_request = function(method, params)
      if M.answers[method] then return M.answers[method](without_nulls(params)) end
      return stock.server_request(method, params)
    end,
    on_exit = function(code, signal)
      -- Neovim's own report of a crash is long enough to stop the user's typing.
      stock.on_exit(0, 0)
      -- It lets go of the client in two scheduled steps.
      vim.defer_fn(function() exited(code, signal, was_asked_to_end) end, 1)
    end,
  })
  local request, notify, terminate = rpc.request, rpc.notify, rpc.terminate
  send = notify
  -- After `:saveas` the built-in client opens the document anew, with a version of its own, though its sync is off.
  rpc.notify = function(method, params)
    return method:find("^textDocument/did") ~= nil or notify(method, params)
  end
  rpc.request = function(method, params, ...)
    if method == "shutdown" then begin_ending() end
    events.emit("requesting", { method = method, params = params })
    return request(method, in_utf8(params), ...)
  end
  rpc.terminate = function()
    begin_ending()
    terminate()
  end
  return rpc
end

--- The lines of `examples/neovim.lua` would run a second server, which would hold the same reviews.
local function stop_stock_client()
  if vim.lsp.config.pillion then vim.lsp.enable("pillion", false) end
  for _, client in ipairs(vim.lsp.get_clients({ name = "pillion" })) do
    client:stop()
    vim.wait(2000, function() return vim.lsp.get_client_by_id(client.id) == nil end, 10)
  end
end

---@return string? fault
local function launch()
  local program = config.program()
  if not program then return config.missing_program() end
  stop_stock_client()
  local root = M.root or config.root()
  local id = vim.lsp.start({
    name = "pillion",
    cmd = connect,
    root_dir = root,
    workspace_folders = { { uri = paths.uri(root), name = root } },
    before_init = function(params)
      params.capabilities.experimental = { pillion = { symbols = true } }
      -- So that a column is a byte, as in Neovim's API.
      params.capabilities.general.positionEncodings = { "utf-8" }
    end,
    on_init = function(client)
      local offered = assert(client.server_capabilities)
      if not vim.tbl_get(offered, "experimental", "pillion") then return client:stop(true) end
      -- `documents.lua` does this.
      offered.textDocumentSync = { openClose = false, change = vim.lsp.protocol.TextDocumentSyncKind.None }
      M.client = client
      M.root = client.root_dir
      events.emit("started")
      end_start()
    end,
  }, { attach = false, silent = true, reuse_client = function() return false end })
  if not id then return ("`%s` could not be started. See :checkhealth pillion."):format(program) end
end

--- Waits until the server runs.
---@async
---@return string? fault
function M.try_start()
  if M.client then return end
  return async.await(function(done)
    if starting then return table.insert(starting, done) end
    starting = { done }
    local went_well, fault = pcall(launch)
    if fault or not went_well then end_start(tostring(fault)) end
  end)
end

---@async
function M.start()
  local fault = M.try_start()
  if fault then async.fail(fault) end
end

---@async
function M.restart()
  if not M.client then return M.start() end
  is_restarting = true
  M.client:stop()
end

---@class pillion.Fault
---@field message string
---@field code? integer
---@field is_lost? boolean The server died, or never ran.

---@async
---@param method string
---@param params? table
---@return any result
---@return pillion.Fault? fault
function M.try(method, params)
  local not_started = M.try_start()
  if not_started then return nil, { message = not_started, is_lost = true } end
  local fault, result = async.await(function(done)
    unanswered[done] = true
    -- If the process is on its way out, this fails, and `exited` answers.
    assert(M.client):request(
      method --[[@as any]],
      next(params or {}) and params or vim.empty_dict(),
      function(...)
        unanswered[done] = nil
        done(...)
      end
    )
  end)
  return without_nulls(result), fault
end

--- An error ends the job, and the user is told.
---@async
---@param method string
---@param params? table
---@return any
function M.request(method, params)
  local result, fault = M.try(method, params)
  if fault then async.fail(fault.message) end
  return result
end

--- Dropped while the server does not run.
---@param method string
---@param params table
function M.notify(method, params)
  if M.client then send(method, in_utf8(params)) end
end

---@param message lsp.ShowMessageParams
events.on("window/showMessage", function(message)
  local is_error = message.type == vim.lsp.protocol.MessageType.Error
  return (is_error and notice.problem or notice.say)(message.message)
end)

return M

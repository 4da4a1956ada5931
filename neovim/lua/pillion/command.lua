-- `:Pillion`: its subcommands and their completion. Loading this loads the whole plugin.

local annotate = require("pillion.review.annotate")
local async = require("pillion.async")
local chat = require("pillion.chat")
local config = require("pillion.config")
local decide = require("pillion.review.decide")
local diff = require("pillion.review.diff")
local documents = require("pillion.documents")
local events = require("pillion.events")
local history = require("pillion.history")
local inline = require("pillion.inline")
local listing = require("pillion.listing")
local notice = require("pillion.notice")
local outbox = require("pillion.outbox")
local overview = require("pillion.overview")
local questions = require("pillion.questions")
local rejoin = require("pillion.rejoin")
local rewind = require("pillion.rewind")
local server = require("pillion.server")
local sessions = require("pillion.sessions")
local settings = require("pillion.settings")
local sign_in = require("pillion.sign_in")
local tasks = require("pillion.tasks")
local text = require("pillion.text")
local travel = require("pillion.review.travel")

require("pillion.edits")
require("pillion.highlights")
require("pillion.quitting")
require("pillion.review.moves")
require("pillion.saving")
require("pillion.symbols")
require("pillion.watching")

local M = {}

---@class pillion.Range
---@field first integer From one.
---@field last integer

---@class pillion.Invocation
---@field text string What follows the subcommand.
---@field range? pillion.Range
---@field bang boolean

---@class pillion.Subcommand
---@field [1] async fun(call: pillion.Invocation)
---@field words? string[]|fun(lead: string): string[] What completes after it.
---@field takes_text? boolean Without this, it takes one of its `words` or nothing.
---@field takes_range? boolean

---@param call pillion.Invocation
---@return string?
local function given(call) return call.text ~= "" and call.text or nil end

---@param verb "accept"|"reject"
---@return pillion.Subcommand
local function decision(verb)
  local function run(call) decide.decide(verb, call) end
  return { run, words = { "hunk", "file", "all" }, takes_text = true, takes_range = true }
end

---@param step integer
---@return pillion.Subcommand
local function motion(step)
  local function run(call)
    if not call.text:find("^%d*$") then async.fail("Give a count, or nothing.") end
    travel.jump(step * math.max(tonumber(call.text) or 1, 1))
  end
  return { run, takes_text = true }
end

---@param id "mode"|"model"|"effort"
---@return pillion.Subcommand
local function setting(id)
  local function run(call) settings.choose(id, call.text) end
  return { run, words = function() return settings.values(id) end, takes_text = true }
end

---@param action async fun(text: string, bang: boolean)
---@param words? string[]|fun(lead: string): string[]
---@return pillion.Subcommand
local function with_text(action, words)
  return { function(call) action(call.text, call.bang) end, words = words, takes_text = true }
end

---@async
---@param call pillion.Invocation
local function edit(call)
  local range = call.range or { first = vim.fn.line("."), last = vim.fn.line(".") }
  inline.edit(vim.api.nvim_get_current_buf(), range.first, range.last, given(call))
end

---@async
---@param call pillion.Invocation
local function queue(call)
  if call.text == "" and not call.range then return outbox.send_draft(true) end
  chat.ask(call.text, call.range, true)
end

---@async
local function detach()
  if not sessions.current then async.fail("There is no chat to detach.") end
  outbox.send({ text = "/detach", images = {} })
end

---@async
local function continue()
  server.start()
  listing.refresh()
  local row = rejoin.interrupted()
  if not row then
    async.fail("The last turn was not interrupted. :Pillion overview lists the other chats.")
  end
  if not sessions.current or sessions.current.id ~= assert(row).sessionId then
    sessions.switch(assert(row))
  end
  chat.ask("/continue")
end

---@type table<string, pillion.Subcommand>
local SUBCOMMANDS = {
  chat = { function(call) chat.open(call.range) end, takes_range = true },
  toggle = { chat.toggle },
  ask = { function(call) chat.ask(call.text, call.range) end, takes_text = true, takes_range = true },
  queue = { queue, takes_text = true, takes_range = true },
  send = { function() outbox.send_draft() end },
  withdraw = { function() outbox.withdraw() end },
  image = with_text(chat.attach_image, function(lead) return vim.fn.getcompletion(lead, "file") end),
  stop = { function(call) (given(call) and tasks.stop or outbox.stop)() end, words = { "task" } },
  edit = { edit, takes_text = true, takes_range = true },
  refine = { function(call) inline.refine(given(call)) end, takes_text = true },
  accept = decision("accept"),
  reject = decision("reject"),
  comment = { annotate.comment, takes_text = true, takes_range = true },
  comments = { function(call) annotate.all("comment", call.text) end, words = { "send", "clear" } },
  findings = { function(call) annotate.all("finding", call.text) end, words = { "clear" } },
  dismiss = { annotate.dismiss, takes_range = true },
  next = motion(1),
  previous = motion(-1),
  review = { travel.quickfix },
  diff = { diff.toggle },
  allow = with_text(questions.allow, { "always" }),
  deny = with_text(questions.deny),
  tasks = { function(call) tasks.pick(call.text == "all") end, words = { "all" } },
  detach = { detach },
  continue = { continue },
  overview = { overview.show },
  new = { history.new },
  sessions = with_text(history.pick),
  resume = with_text(history.resume),
  fork = with_text(history.fork),
  rename = with_text(history.rename),
  export = with_text(history.export),
  prune = with_text(function(days) chat.ask("/prune " .. days) end),
  delete = with_text(history.delete),
  rewind = with_text(rewind.start, { "undo" }),
  mode = setting("mode"),
  model = setting("model"),
  effort = setting("effort"),
  setup = { settings.set_up },
  login = { sign_in.sign_in, words = { "chatgpt" } },
  logout = { sign_in.sign_out, words = { "chatgpt" } },
  start = { server.start },
  restart = { server.restart },
}

---@async
---@param input vim.api.keyset.create_user_command.command_args
local function dispatch(input)
  local typed = vim.trim(input.args)
  local name, bang, rest = typed:match("^(%l*)(!?)%s*(.*)$")
  if typed:find("^[/!]") then
    name, bang, rest = "ask", "", typed
  end
  local subcommand = SUBCOMMANDS[typed == "" and "chat" or name]
  local range = input.range > 0 and { first = math.max(input.line1, 1), last = math.max(input.line2, 1) }
    or nil
  if not subcommand then
    local cure = range and "edit" or "ask"
    async.fail(
      ("`%s` is no subcommand. Put `%s` before a prompt."):format(text.line(typed:match("%S+"), 20), cure)
    )
  end
  if range and not subcommand.takes_range then async.fail(("`%s` takes no range."):format(name)) end
  local words = subcommand.words or {}
  if
    rest ~= ""
    and not subcommand.takes_text
    and not vim.list_contains(words --[[@as table]], rest)
  then
    async.fail(
      ("`%s` takes %s."):format(name, words[1] and ("`%s` or nothing"):format(words[1]) or "no argument")
    )
  end
  documents.open_all()
  subcommand[1]({ text = rest, range = range, bang = input.bang or bang == "!" })
end

local faults_told = ""

---@param input vim.api.keyset.create_user_command.command_args
function M.run(input)
  if vim.fn.getcmdwintype() ~= "" then return notice.warn("Close the command-line window first.") end
  local faults = table.concat(config.faults(), " ")
  if faults ~= faults_told and faults ~= "" then notice.warn("vim.g.pillion: " .. faults) end
  faults_told = faults
  async.run(dispatch, input)
end

---@param lead string
---@param line string
---@param column integer
---@return string[]
function M.complete(lead, line, column)
  local before = line:sub(1, column - #lead):match("%f[%u]P%l*!?%s+(.*)$") or ""
  local words = before == "" and vim.fn.sort(vim.tbl_keys(SUBCOMMANDS))
    or (SUBCOMMANDS[before:match("^(%l+)!?%s+$")] or {}).words
  if type(words) == "function" then words = words(lead) end
  local is_path = before:find("^image") ~= nil
  return vim.tbl_filter(function(word) return is_path or vim.startswith(word, lead) end, words or {})
end

--- For 'operatorfunc'.
function M.operator() vim.cmd("'[,']Pillion edit") end

function M.allow_by_key() async.run(questions.allow_by_key) end

--- The buffer and the lines that a code action was picked for.
---@param shown { uri: string, range: lsp.Range }
---@return integer? buffer
---@return pillion.Range
local function place_of(shown)
  local start, stop = shown.range.start, shown.range["end"]
  local last = math.max(stop.line + (stop.character > 0 and 1 or 0), start.line + 1)
  -- Neovim leaves the selection standing after a code action.
  if vim.fn.mode():find("^[vV\22]") then vim.cmd("normal! \27") end
  return documents.buffer_of(shown.uri), { first = start.line + 1, last = last }
end

--- What the code actions open.
---@type table<string, async fun(shown: table)>
local VIEWS = {
  chat = function() chat.open() end,
  pending = function()
    if questions.waiting[1] and not questions.only_awaits_review(questions.waiting[1]) then
      return chat.open()
    end
    travel.quickfix()
  end,
  task = function(shown) tasks.show(shown.taskId) end,
  edit = function(shown)
    local buffer, lines = place_of(shown)
    if buffer then inline.edit(buffer, lines.first, lines.last) end
  end,
  comment = function(shown)
    local buffer, lines = place_of(shown)
    if buffer then annotate.comment_on(buffer, lines) end
  end,
}
events.on("_pillion/show", function(shown) async.run(VIEWS[shown.view], shown) end)

return M

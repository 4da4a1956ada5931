// What goes into a turn, and what the editor is shown of it.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { start } from "./editor.js";
import { call, edit, read, scenario } from "./scratch.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
const textOf = (toolCall) => toolCall.content.map(({ content }) => content.text).join("\n");

scenario("the title comes as the turn starts, and the usage after each request", async (scratch) => {
  scratch.configure('models."script/one" = { context_window = 50000, price = { input = 100, output = 500 } }');
  await scratch.model.script([{ hold: "titled" }, call("list"), { tokens: 5000 }], ["Done.", { tokens: 10000 }]);
  const editor = await start(scratch);
  const turn = editor.prompt("Look around");
  assert.equal((await editor.until(() => editor.updates("session_info_update")[0])).title, "Look around");
  await scratch.model.order({ open: "titled" });
  await turn;
  const usage = editor.updates("usage_update").map(({ used, size, cost }) => [used, size, cost.amount, cost.currency]);
  assert.deepEqual(usage, [
    [5000, 50000, 0.5, "USD"],
    [10000, 50000, 1.5, "USD"],
  ]);
});

scenario("an edit asks with its diff, and the editor can follow it to its line", async (scratch) => {
  scratch.write("a", "1\n2\n3\n");
  await scratch.model.script(read("a"), edit("a", "3", "three"), "Done.");
  const [editor, path] = [await start(scratch), scratch.path("a")];
  const [asked] = await Promise.all([editor.choose("Allow once"), editor.prompt("go")]);
  assert.deepEqual(asked.content, [{ type: "diff", path, oldText: "1\n2\n3\n", newText: "1\n2\nthree\n" }]);
  assert.deepEqual(
    editor.calls().map(({ kind, status, locations }) => [kind, status, locations]),
    [
      ["read", "completed", [{ path }]],
      ["edit", "completed", [{ path, line: 3 }]],
    ],
  );
});

scenario("plan mode ends with the user's leave, and the steps are shown as the plan", async (scratch) => {
  const todo = call("todo", { todos: [{ content: "Write it", status: "in_progress" }] });
  const write = call("write", { path: "a", content: "new" });
  await scratch.model.script(["One file.", call("plan", { summary: "Write a" })], todo, write, "Done.");
  const editor = await start(scratch, { mode: "plan", capabilities: { elicitation: { form: {} } } });
  const [asked] = await Promise.all([editor.choose("Begin in auto-edit"), editor.prompt("go")]);
  assert.equal(asked.kind, "switch_mode");
  assert.equal(editor.updates("current_mode_update")[0].currentModeId, "auto-edit");
  assert.deepEqual(editor.updates("plan")[0].entries, [
    { content: "Write it", priority: "medium", status: "in_progress" },
  ]);
  assert.equal(scratch.read("a"), "new");
});

scenario("images, embedded resources and links reach the model", async (scratch) => {
  scratch.write("linked", "from the disk\n");
  scratch.write("open", "saved\n");
  const uri = (name) => pathToFileURL(scratch.path(name)).href;
  await scratch.model.script("Seen.");
  const editor = await start(scratch);
  await assert.rejects(editor.begin([{ type: "image", mimeType: "image/png", data: "AAAA" }]), /Cannot attach/);
  await assert.rejects(editor.begin([{ type: "audio", mimeType: "audio/wav", data: "AAAA" }]), { code: -32602 });
  await editor.prompt([
    { type: "text", text: "Compare" },
    { type: "image", mimeType: "image/png", data: PIXEL },
    { type: "resource", resource: { uri: uri("dot.png"), mimeType: "image/png", blob: PIXEL } },
    { type: "resource", resource: { uri: uri("open"), text: "from the buffer" } },
    { type: "resource", resource: { uri: "notes:today", text: "from elsewhere" } },
    { type: "resource_link", name: "linked", uri: uri("linked") },
  ]);
  const { told, images } = await scratch.model.lastRequest();
  assert.equal(images, 2);
  for (const source of [/from the buffer/, /from elsewhere/, /from the disk/]) assert.match(told.join(), source);
});

scenario("a command from a Markdown file is listed and runs, and a new one is announced", async (scratch) => {
  const add = (name) =>
    scratch.write(
      `../home/commands/${name}.md`,
      "---\ndescription: Be kind\nargument-hint: WHO\n---\nGreet $ARGUMENTS.",
    );
  add("greet");
  const editor = await start(scratch);
  const listed = (name) =>
    editor
      .updates("available_commands_update")
      .at(-1)
      ?.availableCommands.find((command) => command.name === name);
  const greet = await editor.until(() => listed("greet"));
  assert.deepEqual(greet, { name: "greet", description: "Be kind", input: { hint: "WHO" } });
  assert.ok(listed("compact") && listed("review") && !listed("new"));
  await scratch.model.script("Hello.", "Hello again.");
  await editor.prompt("/greet Ada");
  assert.match((await scratch.model.lastRequest()).told[0], /Greet Ada\./);
  add("welcome");
  await editor.prompt("again");
  assert.ok(listed("welcome"));
});

scenario("a subagent's calls and approvals come under its name", async (scratch) => {
  const write = call("write", { path: "a", content: "new" });
  await scratch.model.script(call("agent", { name: "scribe", task: "Write a" }), write, "Written.", "Done.");
  const editor = await start(scratch);
  const [asked] = await Promise.all([editor.choose("Allow once"), editor.prompt("go")]);
  assert.match(asked.title, /^\[scribe\] /);
  const [handed, written] = editor.calls();
  assert.deepEqual([written.toolCallId, written.status, scratch.read("a")], [asked.toolCallId, "completed", "new"]);
  assert.match(textOf(handed), /Written\./);
  assert.equal(editor.said(), "Done.\n\n> Changed: `a` (new, +1).\n\n");
});

scenario("a fetch and Python code are shown before they run, and their results after", async (scratch) => {
  await scratch.model.order({ page: "/notes", status: 200, body: "Plain notes" });
  const url = scratch.url.replace("/v1", "/notes");
  await scratch.model.script(call("fetch", { url }), call("repl", { code: "print(6 * 7)" }), "Done.");
  const editor = await start(scratch);
  const turn = editor.prompt("go");
  const fetching = await editor.choose("Allow once");
  assert.deepEqual([fetching.kind, fetching.title.includes(url)], ["fetch", true]);
  assert.match(textOf(await editor.choose("Allow once")), /```python\nprint\(6 \* 7\)/);
  await turn;
  const [page, printed] = editor.calls().map(textOf);
  assert.match(page, /Plain notes/);
  assert.match(printed, /42/);
});

scenario("an editor that shows notices gets one in place of a made-up thought", async (scratch) => {
  await scratch.model.script("Hello.", "A summary.");
  const editor = await start(scratch, { capabilities: { session: { notices: {} } } });
  await editor.prompt("go");
  await editor.prompt("/compact");
  assert.deepEqual(editor.updates("notice"), [
    { sessionUpdate: "notice", severity: "info", title: "Compacting the conversation." },
  ]);
  assert.equal(editor.said("agent_thought_chunk"), "");
  assert.match(editor.said(), /Compacted the conversation/);
});

// A session's life, its pickers and its folders.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";

import { connect, start } from "./editor.js";
import { call, edit, read, scenario } from "./scratch.js";

const NOT_FOUND = { code: -32002 };
const INVALID = { code: -32602 };
const fs = { readTextFile: true, writeTextFile: true };
const list = async (editor, params = {}) => (await editor.agent.request("session/list", params)).sessions;
const values = (options) => Object.fromEntries(options.map(({ id, currentValue }) => [id, currentValue]));

scenario("initialize offers each optional method and kind of content", async (scratch) => {
  const { protocolVersion, agentCapabilities: offered, agentInfo } = (await connect(scratch)).initialized;
  assert.deepEqual([protocolVersion, agentInfo.name, offered.loadSession], [1, "pillion", true]);
  assert.deepEqual(offered.sessionCapabilities, {
    list: {},
    resume: {},
    close: {},
    delete: {},
    additionalDirectories: {},
    title: {},
  });
  assert.deepEqual(offered.promptCapabilities, { image: true, audio: false, embeddedContext: true });
  assert.deepEqual(offered.mcpCapabilities, { http: true, sse: false });
  assert.deepEqual(offered.auth, { logout: {}, status: {} });
});

scenario("another process lists a session, and loads its conversation, plan and title", async (scratch) => {
  scratch.write("a", "1\n");
  const todo = call("todo", { todos: [{ content: "Count", status: "pending" }] });
  await scratch.model.script([{ think: "Hm." }, read("a")], edit("a", "1", "2"), todo, "It is two.");
  const first = await start(scratch, { mode: "auto-edit" });
  await first.prompt("Make it two");
  await first.quit();

  const editor = await connect(scratch);
  assert.deepEqual(await list(editor, { cwd: scratch.top }), []);
  const [{ sessionId, cwd, title, updatedAt }] = await list(editor);
  assert.deepEqual([sessionId, cwd, title], [first.sessionId, scratch.project, "Make it two"]);
  assert.ok(Date.parse(updatedAt));
  await assert.rejects(editor.open("session/load", { sessionId, cwd: scratch.top }), INVALID);
  await editor.open("session/load", { sessionId });
  const texts = ["user_message_chunk", "agent_thought_chunk", "agent_message_chunk"].map((kind) => editor.said(kind));
  assert.deepEqual(texts, ["Make it two", "Hm.", "It is two.\n\n> Changed: `a` (+1 -1).\n\n"]);
  const outline = ({ toolCallId, kind, status }) => [toolCallId, kind, status];
  assert.deepEqual(editor.calls().map(outline), first.calls().map(outline));
  assert.equal(editor.updates("plan")[0].entries[0].content, "Count");
  assert.equal((await editor.until(() => editor.updates("session_info_update")[0])).title, "Make it two");
});

scenario("a closed session takes no prompt until it is resumed, and a deleted one is gone", async (scratch) => {
  await scratch.model.script("One.", "Two.");
  const editor = await start(scratch);
  const { sessionId } = editor;
  await editor.prompt("first");
  await editor.request("session/close");
  await assert.rejects(editor.begin("too early"), NOT_FOUND);
  await editor.open("session/resume", { sessionId });
  await editor.prompt("second");
  assert.equal(editor.said(), "One.Two.");
  assert.deepEqual((await scratch.model.lastRequest()).told, ["first", "second"]);

  await editor.request("session/delete");
  assert.deepEqual(await list(editor), []);
  await assert.rejects(editor.begin("too late"), NOT_FOUND);
  await assert.rejects(editor.open("session/load", { sessionId }), NOT_FOUND);
});

scenario("the mode, the model and the effort are picked, by either method or by a command", async (scratch) => {
  const editor = await start(scratch);
  const set = (configId, value) => editor.request("session/set_config_option", { configId, value });
  const { modes, configOptions } = editor.opened;
  assert.deepEqual(values(configOptions), { mode: modes.currentModeId, model: "script/one", effort: "default" });
  await editor.request("session/set_mode", { modeId: "plan" });
  assert.equal(values(editor.updates("config_option_update").at(-1).configOptions).mode, "plan");
  await editor.prompt("/mode auto-edit");
  assert.equal(editor.updates("current_mode_update").at(-1).currentModeId, "auto-edit");
  await assert.rejects(set("effort", "heroic"), INVALID);
  await set("effort", "high");
  const changed = await set("model", "script/two");
  assert.deepEqual(values(changed.configOptions), { mode: "auto-edit", model: "script/two", effort: "high" });
  await scratch.model.script("Hello.");
  await editor.prompt("go");
  assert.equal((await scratch.model.lastRequest()).model, "two");
});

scenario("an additional directory is edited through the editor, under the editor's name for it", async (scratch) => {
  scratch.write("../library/a", "saved\n");
  const [linked, file] = [scratch.path("../linked"), scratch.path("../linked/a")];
  symlinkSync("library", linked);
  const editor = await start(scratch, { mode: "auto-edit", capabilities: { fs }, additionalDirectories: [linked] });
  editor.buffers.set(file, "unsaved\n");
  await scratch.model.script(read(file), edit(file, "unsaved", "edited"), "Done.");
  await editor.prompt("go");
  assert.deepEqual([editor.buffers.get(file), scratch.read(file)], ["edited\n", "saved\n"]);
  assert.deepEqual((await list(editor))[0].additionalDirectories, [linked]);

  await editor.open("session/resume", { sessionId: editor.sessionId });
  assert.equal((await list(editor))[0].additionalDirectories, undefined);
  await scratch.model.script(call("write", { path: scratch.path("../library/b"), content: "new" }), "Done.");
  await Promise.all([editor.prompt("again"), editor.choose("Allow once")]);
  assert.equal(scratch.read("../library/b"), "new");
  await assert.rejects(editor.open("session/new", { additionalDirectories: ["library"] }), INVALID);
});

scenario("a title that the editor sets is in the list", async (scratch) => {
  const editor = await start(scratch);
  assert.equal((await editor.request("session/set_title", { title: "Mine" })).title, "Mine");
  assert.equal((await editor.agent.request("session/list", {})).sessions[0].title, "Mine");
});

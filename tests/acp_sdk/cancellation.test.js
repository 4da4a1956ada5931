// `$/cancel_request`, in both directions.

import assert from "node:assert/strict";

import { start } from "./editor.js";
import { call, scenario } from "./scratch.js";

/** Begins a prompt, and gives a function that cancels its request and checks how it ends. */
function cancellable(editor, prompt) {
  const controller = new AbortController();
  const turn = editor.begin(prompt, controller.signal);
  return async () => {
    controller.abort();
    assert.equal(await turn, "cancelled");
  };
}

scenario("cancelling a running prompt lets the one that waits start", async (scratch) => {
  await scratch.model.script(["So far", { hold: "never" }], " Next.");
  const editor = await start(scratch);
  const cancel = cancellable(editor, "first");
  await editor.until(() => editor.said());
  await Promise.all([editor.prompt("/queue second"), cancel()]);
  assert.equal(editor.said(), "So far Next.");
});

scenario("cancelling a prompt that waits leaves the running one alone", async (scratch) => {
  await scratch.model.script(["So far", { hold: "withdrawn" }, " and on."]);
  const editor = await start(scratch);
  const turn = editor.prompt("first");
  await editor.until(() => editor.said());
  await cancellable(editor, "second")();
  await scratch.model.order({ open: "withdrawn" });
  await turn;
  assert.equal(editor.said(), "So far and on.");
});

scenario("cancelling a prompt withdraws its permission request", async (scratch) => {
  await scratch.model.script(call("write", { path: "a", content: "new" }));
  const editor = await start(scratch);
  const cancel = cancellable(editor, "go");
  const { signal } = await editor.question();
  await cancel();
  assert.deepEqual([signal.aborted, editor.calls()[0].status], [true, "failed"]);
});

scenario("a command of the user's own is cancelled", async (scratch) => {
  const editor = await start(scratch);
  const cancel = cancellable(editor, "!sleep 600");
  await editor.until(() => editor.calls()[0]?.status === "in_progress");
  await cancel();
});

scenario("a prompt is cancelled while it waits for an MCP server", async (scratch) => {
  const mute = { name: "mute", command: "/bin/sh", args: ["-c", "cat >/dev/null"], env: [] };
  await cancellable(await start(scratch, { mcpServers: [mute] }), "/mute:greet")();
});

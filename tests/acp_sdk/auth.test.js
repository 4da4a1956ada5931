// Signing in and out.

import assert from "node:assert/strict";

import { connect, start } from "./editor.js";
import { call, end, scenario } from "./scratch.js";

const AUTH_REQUIRED = { code: -32000 };

scenario("an editor with no terminal is offered only the methods that need none", async (scratch) => {
  const editor = await connect(scratch);
  assert.deepEqual(
    editor.initialized.authMethods.map(({ id }) => id),
    ["found", "chatgpt"],
  );
  await editor.agent.request("authenticate", { methodId: "found" });
  await assert.rejects(editor.agent.request("authenticate", { methodId: "other" }), { code: -32602 });
});

scenario("a key entered in the terminal method works until the logout", async (scratch) => {
  scratch.configure('providers.script.api_key_env = "UNSET"');
  const editor = await start(scratch, { capabilities: { auth: { terminal: true } } });
  const [found, terminal] = editor.initialized.authMethods;
  const authenticate = () => editor.agent.request("authenticate", { methodId: found.id });
  await assert.rejects(editor.begin("go"), AUTH_REQUIRED);
  await assert.rejects(authenticate(), AUTH_REQUIRED);
  assert.equal((await editor.agent.request("auth/status", {})).state, "unauthenticated");

  assert.equal(terminal.type, "terminal");
  await scratch.model.script(call("read_file", { path: "notes.txt" }));
  const setup = scratch.pillion(["acp", ...terminal.args], "ignore");
  setup.stdin.write("script\nsesame-123\none\n");
  assert.equal(await end(setup), 0);
  await authenticate();
  assert.equal((await editor.agent.request("auth/status", {})).state, "authenticated");
  await scratch.model.script("Hello.");
  await editor.prompt("go");
  assert.equal((await scratch.model.lastRequest()).key, "Bearer sesame-123");

  await editor.agent.request("logout", {});
  await assert.rejects(editor.begin("again"), AUTH_REQUIRED);
});

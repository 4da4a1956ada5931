// MCP's reference server, given in `session/new`. It runs only on stdio, since its HTTP mode listens on every
// interface, and its tools that fetch or show the environment are never called.

import assert from "node:assert/strict";
import { join } from "node:path";

import { start } from "./editor.js";
import { call, scenario } from "./scratch.js";

const script = join(import.meta.dirname, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const mcpServers = [{ name: "everything", command: process.execPath, args: [script, "stdio"], env: [] }];
const tool = (name, input) => call(`mcp__everything__${name}`, input);
const mcp = (action, more) => call("mcp", { action, server: "everything", ...more });

/** Resolves once the server is ready, which its prompts are the sign of. */
async function startWithServer(scratch, mode) {
  const editor = await start(scratch, { mode, mcpServers });
  const commands = () => editor.updates("available_commands_update").at(-1)?.availableCommands;
  const prompt = await editor.until(() => commands()?.find(({ name }) => name === "everything:args-prompt"));
  return { editor, prompt };
}

scenario("its tools give text, structured content and an image, and its resources are read", async (scratch) => {
  const { editor } = await startWithServer(scratch, "full-auto");
  const uri = "demo://resource/dynamic/text/1";
  const steps = [
    [tool("echo", { message: "grüß" }), /^Echo: grüß$/],
    [mcp("describe", { tool: "get-sum" }), /First number/],
    [mcp("call", { tool: "get-sum", arguments: { a: 2, b: 3 } }), /2 and 3 is 5/],
    [tool("get-sum", { a: "two", b: 3 }), /`a` must be a number/],
    [tool("get-structured-content", { location: "Chicago" }), /"temperature": ?36/],
    [mcp("list"), /- get-sum: [^]*- demo:\/\/resource\/static\//],
    [mcp("read", { uri }), /Resource 1: /],
    [tool("get-tiny-image"), /MCP logo/],
  ];
  await scratch.model.script(...steps.map(([reply]) => reply), "Done.");
  await editor.prompt("go");
  const { results, images } = await scratch.model.lastRequest();
  steps.forEach(([, expected], index) => assert.match(results[index], expected));
  assert.equal(images, 1);
  const failed = editor.calls().filter(({ status }) => status !== "completed");
  assert.deepEqual(
    failed.map(({ rawInput }) => rawInput),
    [{ a: "two", b: 3 }],
  );
});

scenario("a long operation is approved and then cancelled, and the server goes on", async (scratch) => {
  const { editor } = await startWithServer(scratch, "suggest");
  await scratch.model.script(tool("trigger-long-running-operation", { duration: 600, steps: 6000 }));
  const turn = editor.begin("go");
  assert.match((await editor.choose("Allow once")).title, /^everything: trigger-long-running-operation /);
  await editor.until(() => editor.calls()[0].status === "in_progress");
  await editor.cancel();
  assert.deepEqual([await turn, editor.calls()[0].status], ["cancelled", "failed"]);

  await scratch.model.script(tool("echo", { message: "still here" }), "Done.");
  await Promise.all([editor.prompt("again"), editor.choose("Allow once")]);
  assert.equal((await scratch.model.lastRequest()).results.at(-1), "Echo: still here");
});

scenario("its prompts are slash commands, and /mcp shows how it stands", async (scratch) => {
  const { editor, prompt } = await startWithServer(scratch, "suggest");
  assert.equal(prompt.input.hint, "CITY [STATE]");
  await assert.rejects(editor.begin("/everything:args-prompt"), /needs `city`/);
  await scratch.model.script("Rain.");
  await editor.prompt("/everything:args-prompt Albany New York");
  assert.match((await scratch.model.lastRequest()).told[0], /weather in Albany, New York\?/);
  await editor.prompt("/mcp");
  assert.match(editor.said(), /everything \(.*\): ready, \d+ tools, \d+ prompts, \d+ resources/);
});

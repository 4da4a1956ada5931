// The model's own questions, as forms and as permission requests.

import assert from "node:assert/strict";

import { start } from "./editor.js";
import { call, scenario } from "./scratch.js";

const ask = call("ask", { question: "Which colour?", options: ["Red", "Blue"] });
const capabilities = { elicitation: { form: {} } };

scenario("a form takes a choice, the user's own words, both, or nothing", async (scratch) => {
  const editor = await start(scratch, { capabilities });
  for (const [response, told] of [
    [{ action: "accept", content: { choice: "Blue" } }, /chose: Blue$/],
    [{ action: "accept", content: { words: "Green" } }, /answered: Green$/],
    [{ action: "accept", content: { choice: "Red", words: "A dark one" } }, /answered: Red\. A dark one$/],
    [{ action: "accept", content: { words: " " } }, /skipped/],
    [{ action: "decline" }, /skipped/],
    [{ action: "cancel" }, /skipped/],
  ]) {
    await scratch.model.script(ask, "Noted.");
    const turn = editor.prompt("go");
    const { params, answer } = await editor.question();
    assert.deepEqual(
      [params.mode, params.message, params.toolCallId, params.requestedSchema.properties.choice.enum],
      ["form", "Which colour?", editor.calls().at(-1).toolCallId, ["Red", "Blue"]],
    );
    answer(response);
    await turn;
    assert.match((await scratch.model.lastRequest()).results.at(-1), told);
  }
});

scenario("a message sent in place of an answer withdraws the form", async (scratch) => {
  await scratch.model.script(ask, "Noted.");
  const editor = await start(scratch, { capabilities });
  const turn = editor.prompt("go");
  const { signal } = await editor.question();
  await Promise.all([turn, editor.prompt("Neither")]);
  assert.ok(signal.aborted);
  assert.match((await scratch.model.lastRequest()).told.at(-1), /Neither/);
});

scenario("without forms, the options are those of a permission request", async (scratch) => {
  await scratch.model.script(ask, "Noted.");
  const editor = await start(scratch, { capabilities: { elicitation: { url: {} } } });
  await Promise.all([editor.prompt("go"), editor.choose("Blue")]);
  assert.deepEqual((await scratch.model.lastRequest()).results, ["The user chose: Blue"]);
});

// What the server can do besides edits and commands, as the chat shows it.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { shell, startModel } from "./model";

test("a plan is approved, and a subagent and an MCP server carry it out", async ({ start, model, page, scratch }) => {
  const helper = await startModel();
  const files = {
    "serve.sh": readFileSync(join(__dirname, "../../tests/mcp_server/src/stdio.sh"), "utf8"),
    ".claude/commands/fix-it.md": "Mend $1.",
  };
  const config = `mode = "plan"\nproviders.sub.base_url = "${helper.url}"\nmcp.tools = { command = "sh", args = ["serve.sh"] }`;
  const code = await start({ files, config });
  await code.openChat();
  await helper.script([{ hold: "speaking" }, shell("echo made > out")], "I made it.");
  await model.script(
    [{ text: "1. Delegate.\n2. Check." }, { call: "plan", input: { summary: "Two steps" } }],
    { call: "agent", input: { name: "maker", model: "sub/one", task: "Make it", background: true } },
    [{ text: "While it wor" }, { hold: "asked" }, { text: "ks, I wait." }],
    { call: "mcp__tools__echo", input: { text: "from the server" } },
    "All done.",
  );
  await page.keyboard.type("/fix-");
  await expect(code.chat.getByRole("option")).toHaveText([/^\/fix-it/]);
  await code.keys("Tab");
  await page.keyboard.type("this\n");
  await expect(code.button("Keep planning")).toBeVisible();
  expect((await model.last()).told.join()).toContain("Mend this.");
  await code.screenshot("plan");
  await code.button("Begin in auto-edit").click();
  await expect(code.button("Mode: auto-edit")).toBeVisible();

  await expect(code.log).toContainText("While it wor");
  await helper.open("speaking");
  const card = code.chat.getByRole("region", { name: "Approval" });
  await expect(card).toContainText("From the subagent maker");
  await model.open("asked");
  await expect(code.log.getByText("While it works, I wait.")).toBeVisible();
  await code.screenshot("subagent");
  await code.button("Allow once").click();
  await expect(card).toContainText("tools: echo");
  await code.button("Allow once").click();
  await expect(code.log).toContainText("All done.");
  expect([scratch.read("out"), (await model.last()).results.at(-1)]).toEqual(["made\n", "from the server"]);

  await code.send("/mcp");
  await expect(code.log).toContainText("tools (sh serve.sh): ready");
  await code.screenshot("mcp");
  expect(await helper.stop()).toBe(true);
});

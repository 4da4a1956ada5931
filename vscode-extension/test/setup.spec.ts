import { spawnSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { read, target } from "./model";

test("nothing starts in a workspace until it is trusted", async ({ start, model, page, scratch }) => {
  const code = await start({ asksForTrust: true, settings: { "security.workspace.trust.startupPrompt": "never" } });
  await code.ready();
  await code.openChat();
  await expect(code.chat.getByRole("alert")).toContainText("it starts once you trust it");
  expect(scratch.servers()).toEqual([]);
  await code.screenshot("untrusted");
  await code.button("Manage Workspace Trust").click();
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await expect(code.button("Mode: suggest")).toBeVisible();
  await model.script("Hello.");
  await code.send("hi");
  await expect(code.log).toContainText("Hello.");
});

test("the walkthrough takes a key, which is checked, used, and in no file", async ({ start, model, page, scratch }) => {
  const code = await start({ config: 'providers.script.api_key_env = "SCRIPT_KEY"' });
  await code.openChat();
  await code.send("hi");
  await expect(code.button("Set API Key")).toBeVisible();
  await code.screenshot("needs-key");

  await code.command("Welcome: Open Walkthrough");
  await code.pick("Get Started with Pillion");
  await page.locator(".getting-started-step").getByText("Set API Key").click();
  await code.screenshot("walkthrough");
  await code.pick("script");
  const enter = async (key: string) => {
    await code.picker.locator("input[type=password]").fill(key);
    await code.keys("Enter");
  };
  await model.order({ page: "/v1/models", status: 401, body: { error: { message: "Wrong key" } } });
  await enter("sk-wrong");
  await expect(code.picker).toContainText("Nothing was saved.");
  await model.order({ page: "/v1/models", status: 200, body: { data: [{ id: "one" }] } });
  await enter("sk-the-right-one");
  await expect(code.button("Set API Key")).toHaveCount(0);

  await code.reload();
  await model.script("Hello.");
  await code.send("hi");
  await expect(code.log).toContainText("Hello.");
  expect((await model.last()).key).toBe("Bearer sk-the-right-one");
  expect(spawnSync("grep", ["-rl", "sk-the-right-one", scratch.top], { encoding: "utf8" }).stdout).toBe("");
});

test("each folder of a multi-root workspace has its own chats", async ({ start, model }) => {
  const code = await start({
    files: { "api/a.txt": "of the api\n", "web/a.txt": "of the web\n" },
    folders: ["api", "web"],
  });
  await code.openChat();
  await model.script(read("a.txt"), "First.", read("a.txt"), "Second.");
  await code.send("look");
  await expect(code.log).toContainText("First.");
  expect((await model.last()).results).toEqual([expect.stringContaining("of the api")]);
  await code.button("Folder: api").click();
  await code.pick("web");
  await expect(code.button("Folder: web")).toBeVisible();
  await code.send("look again");
  await expect(code.log).toContainText("Second.");
  expect((await model.last()).results).toEqual([expect.stringContaining("of the web")]);
  await code.command("Pillion: History");
  await expect(code.picker.locator(".monaco-list-row")).toHaveText([/look again.*web/, /look.*api/]);
});

test("a wrong program and broken settings are named, and the message is kept", async ({ start, model, scratch }) => {
  const program = join(scratch.top, "my pillion");
  const code = await start({ config: "mode = 7", settings: { "pillion.path": program } });
  await code.openChat();
  const obstacle = code.chat.locator(".obstacle");
  await expect(obstacle).toContainText(`There is no program ${program}`);
  await code.send("do not lose me");
  await expect(code.message).toHaveValue("do not lose me");
  await code.screenshot("no-program");

  symlinkSync(join(target, "debug/pillion"), program);
  await code.button("Try Again").click();
  await expect(obstacle).toContainText("config.toml");
  await code.screenshot("bad-settings");
  scratch.configure(readFileSync(`${scratch.home}/config.toml`, "utf8").replace("mode = 7", ""));
  await code.button("Try Again").click();
  await expect(obstacle).toHaveCount(0);
  await model.script("Kept.");
  await code.message.press("Enter");
  await expect(code.log).toContainText("Kept.");
});

import { readFileSync, statSync } from "node:fs";

import { expect, test } from "./fixture";
import { shell } from "./model";

test("a background task takes input, stops, and saves no file", async ({ start, model, page, scratch }) => {
  const code = await start({
    files: { "a.txt": "one\n" },
    config: 'mode = "full-auto"',
    settings: { "editor.formatOnSave": true },
  });
  const { settingsFile } = scratch.codeServer!;
  const settings = () => [readFileSync(settingsFile, "utf8"), statSync(settingsFile).mtimeMs];
  const before = settings();
  await code.openChat();
  const asks = 'echo "name?"; while read -r name; do echo "hello $name"; done';
  await model.script(shell(asks, { background: true, stdin: true }), "Started.");
  await code.send("go");
  await expect(code.terminal).toContainText("name?");
  await expect(code.message).toBeFocused();

  await code.button("Show its terminal").click();
  await expect(page.locator(".terminal-wrapper.active .xterm")).toHaveClass(/focus/);
  await page.keyboard.type("worlx");
  await code.keys("Backspace", "d", "Enter");
  await expect(code.terminal).toContainText("hello world");
  await code.screenshot("task");
  await expect(code.log.locator(".output")).toContainText("hello world");
  await expect(code.log.locator(".outcome")).toHaveText("in the background");
  await code.keys("Control+d");
  await expect(code.log.locator(".outcome")).toHaveText("exit code 0");
  await expect(code.button("1 task running")).toHaveCount(0);
  expect(settings()).toEqual(before);
  await expect(code.terminal).toContainText(/hello world.*The task has ended/s);

  await model.script(
    [{ hold: "running" }, shell("stty size; exec cat", { background: true, tty: true })],
    "Started again.",
  );
  await code.send("again");
  await code.open("a.txt");
  await page.keyboard.type("unsaved ");
  await model.open("running");
  await expect(code.terminal).toContainText(/\d+ \d+/);
  await expect(code.editor).toHaveClass(/focused/);
  expect(settings()).toEqual(before);
  expect(scratch.read("a.txt")).toBe("one\n");
  await expect(code.activeTab).toHaveClass(/dirty/);

  await expect(code.button("1 task running")).toBeVisible();
  await code.command("Pillion: Stop Task");
  await code.pick("stty size");
  await expect(code.button("1 task running")).toHaveCount(0);
  await expect(code.terminal).toContainText(/Stopped.*Press a key/s);
  await page.locator(".terminal-wrapper.active .xterm").click();
  await code.keys("Enter");
  // The first task's terminal made room for this one, so none is left.
  await expect(page.locator(".part.panel")).toBeHidden();

  await code.command("Pillion: Restart Server");
  await expect(code.log.locator(".outcome")).toHaveText(["started", "started"]);
  await expect(code.log).not.toContainText("running");
});

test("a background command is a VS Code task where tasks save no file", async ({ start, model, page, scratch }) => {
  const code = await start({
    files: { "a.txt": "one\n" },
    config: 'mode = "full-auto"',
    settings: { "task.saveBeforeRun": "never" },
  });
  await code.open("a.txt");
  await page.keyboard.type("unsaved ");
  await code.openChat();
  await model.script(shell("echo serving; exec cat", { background: true, stdin: true }), "Started.");
  await code.send("go");
  await expect(code.terminal).toContainText("serving");
  await expect(code.button("1 task running")).toBeVisible();
  await code.command("Tasks: Terminate Task");
  await code.pick("echo serving");
  await expect(code.button("1 task running")).toHaveCount(0);
  expect(scratch.read("a.txt")).toBe("one\n");
});

test("a command's output is live in its card", async ({ start, model, scratch }) => {
  const code = await start({ config: 'mode = "full-auto"' });
  await code.openChat();
  await model.script(
    shell("echo early; until [ -e go ]; do sleep 0.05; done; echo late; exit 3", { wait_ms: 100_000 }),
    "It failed.",
  );
  await code.send("go");
  await expect(code.log.locator(".output")).toHaveText("early");
  scratch.write("go", "");
  await expect(code.log.locator(".output")).toHaveText("early\nlate");
  await expect(code.log.locator(".outcome")).toHaveText("exit code 3");
  await expect(code.log).toContainText("It failed.");
});

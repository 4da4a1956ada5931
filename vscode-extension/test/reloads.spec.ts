// A turn outlives the window, and a chat outlives its host.

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

test("a turn goes on over reloads, with its stream, its question and its queue", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" } });
  await code.openChat();
  await model.script(
    [{ text: "Before," }, { hold: "reloaded" }, { text: " and after." }, shell("echo ran >> log")],
    "Finished.",
    "The queued one.",
  );
  await code.send("go");
  await expect(code.log).toContainText("Before,");
  await code.queue("afterwards", "a mistake");

  await code.reload();
  await expect(code.log.locator(".text-item")).toHaveText(["Before,"]);
  await expect(code.message).toHaveValue("");
  await expect(code.button("Stop")).toBeVisible();
  await expect(code.statusItem("agent")).toContainText("Pillion: ");
  await expect(code.queued).toHaveText(["afterwards", "a mistake"]);
  await expect(code.statusItem("agent")).toHaveAttribute("aria-label", /If you close the window/);
  await code.button("Take it back").last().click();
  await expect(code.message).toHaveValue("a mistake");
  await model.open("reloaded");
  await expect(code.approval).toContainText("echo ran");

  await code.reload();
  await expect(code.approval).toHaveCount(1);
  await code.screenshot("reloaded");
  await code.button("Allow once").click();
  await expect(code.chat.getByRole("status")).toHaveText("The queued one.");
  await expect(code.log.locator(".text-item")).toHaveText(["Before, and after.", "Finished.", "The queued one."]);
  await expect(code.prompts).toHaveText(["go", "afterwards"]);
  await expect(code.message).toHaveValue("a mistake");
  expect((await model.last()).told.filter((text) => text.includes("afterwards"))).toHaveLength(1);
  expect(scratch.read("log")).toBe("ran\n");
  await expect(code.notification).toHaveCount(0);
});

for (const [kind, settings] of [
  ["terminal", {}],
  ["VS Code task", { "task.saveBeforeRun": "never" }],
] as const) {
  test(`a background command outlives a reload, and ends with its ${kind}`, async ({ start, model, page }) => {
    const code = await start({ config: 'mode = "full-auto"', settings });
    await code.openChat();
    const greets = 'echo "name?"; while read -r name; do echo "hello $name"; done';
    await model.script(shell(greets, { background: true, stdin: true }), "Started.");
    await code.send("go");
    await expect(code.terminal).toContainText("name?");
    await expect(code.log).toContainText("Started.");

    await code.reload();
    await expect(code.terminal).toContainText("name?");
    await expect(code.log.locator(".outcome")).toHaveText("in the background");
    await code.button("Show its terminal").click();
    await expect(page.locator(".terminal-wrapper.active .xterm")).toHaveClass(/focus/);
    await page.keyboard.type("again\n");
    await expect(code.terminal).toContainText("hello again");
    await expect(code.button("1 task running")).toBeVisible();
    await code.command("Terminal: Kill the Active Terminal Instance");
    await expect(code.button("1 task running")).toHaveCount(0);
  });
}

test("after its host is killed, a turn can be continued, and what waited comes back", async ({
  start,
  model,
  scratch,
}) => {
  const code = await start({ files: { "a.txt": "one\n" }, config: 'providers.script.api_key_env = "SCRIPT_KEY"' });
  await code.openChat();
  await model.order({ page: "/v1/models", status: 200, body: { data: [{ id: "one" }] } });
  await code.command("Pillion: Set API Key");
  await code.pick("script");
  await code.picker.locator("input[type=password]").fill("sk-lent");
  await code.keys("Enter");
  await expect(code.statusBar).toContainText("The key is kept");
  await model.script(read("a.txt"), edit("a.txt", "one", "two"), [{ text: "So far" }, { hold: "never" }], "Went on.");
  await code.send("go");
  await expect(code.log).toContainText("So far");
  await code.queue("first", "second", "third");

  scratch.killHost();
  await expect(code.button(/^Continue$/)).toBeVisible();
  await expect(code.message).toHaveValue("first\n\nsecond\n\nthird");
  await expect(code.queued).toHaveCount(0);
  await expect(code.review).toContainText("1 change in 1 file");
  await code.screenshot("interrupted");

  await code.button(/^Continue$/).dblclick();
  await expect(code.chat.getByRole("status")).toHaveText("Went on.");
  expect((await model.last()).key).toBe("Bearer sk-lent");

  await code.reload();
  await expect(code.prompts).toHaveText(["go", "/continue"]);
  await expect(code.button(/^Continue$/)).toHaveCount(0);
  await expect(code.message).toHaveValue("first\n\nsecond\n\nthird");
  await expect(code.notification).toHaveCount(0);
});

test("when the host is stopped, each chat gets its own messages back", async ({ start, model, scratch }) => {
  const code = await start();
  await code.openChat();
  await model.script([{ text: "Apples." }, { hold: "never" }], [{ text: "Pears." }, { hold: "never" }]);
  await code.send("about apples");
  await expect(code.log).toContainText("Apples.");
  await code.queue("red", "green");
  await code.newChat();
  await code.send("about pears");
  await expect(code.log).toContainText("Pears.");
  await code.queue("ripe");

  scratch.pillion("host", "stop");
  await expect(code.button(/^Continue$/)).toBeVisible();
  await expect(code.message).toHaveValue("ripe");
  await expect(code.statusItem("chats")).toContainText("2 interrupted");
  await code.switchTo("about apples");
  await expect(code.message).toHaveValue("red\n\ngreen");
  await expect(code.button(/^Continue$/)).toBeVisible();
});

test("closing the window interrupts a turn after the grace period, unless it is detached", async ({
  start,
  model,
  scratch,
  page,
}) => {
  const code = await start({ config: "host.grace_ms = 0" });
  const address = page.url();
  const close = async () => {
    await page.goto("about:blank");
    await expect.poll(() => scratch.servers()).toEqual([]);
  };
  const reopen = async () => {
    await page.goto(address);
    await code.ready();
    await code.openChat();
  };
  await code.openChat();
  await model.script(
    [{ text: "Begun." }, { hold: "never" }],
    [{ text: "Went on" }, { hold: "back" }, { text: " alone." }],
  );
  await code.send("go");
  await expect(code.log).toContainText("Begun.");
  await code.queue("afterwards");
  await close();
  await expect.poll(() => scratch.hosts()).toEqual([]);

  await reopen();
  await expect(code.statusItem("chats")).toContainText("1 interrupted");
  await expect(code.message).toHaveValue("afterwards");
  await code.button(/^Continue$/).click();
  await expect(code.log).toContainText("Went on");
  await code.command("Pillion: Detach");
  await expect(code.log).toContainText("The work goes on if you quit");
  await close();

  await reopen();
  await expect(code.button("Stop")).toBeVisible();
  await model.open("back");
  await expect(code.chat.getByRole("status")).toHaveText("Went on alone.");
  await expect(code.message).toHaveValue("afterwards");
});

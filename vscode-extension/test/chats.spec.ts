// Several chats in one window: each keeps what is its own, and says what is whose.

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

test("a stop gives the waiting messages back in order, also after a reload", async ({ start, model }) => {
  const code = await start();
  await code.openChat();
  await model.script([{ text: "First." }, { hold: "never" }], [{ text: "Second." }, { hold: "never" }]);
  await code.send("go");
  await expect(code.log).toContainText("First.");
  await code.queue("1", "2", "3", "4");
  await code.button("Stop").click();
  await expect(code.message).toHaveValue("1\n\n2\n\n3\n\n4");

  await code.send("again");
  await expect(code.log).toContainText("Second.");
  await code.queue("5", "6", "7");
  await code.reload();
  await code.message.fill("typed since");
  await code.button("Stop").click();
  await expect(code.message).toHaveValue("5\n\n6\n\n7\n\ntyped since");
});

test("a message comes back to the box of its own chat", async ({ start, model }) => {
  const code = await start();
  await code.openChat();
  await model.script([{ text: "Apples." }, { hold: "never" }]);
  await code.send("about apples");
  await expect(code.log).toContainText("Apples.");
  await code.queue("red", "green");
  await code.message.fill("half an apple");
  await code.newChat();
  await expect(code.message).toHaveValue("");
  await code.command("Pillion: Stop");
  await expect(code.statusItem("agent")).toHaveText(/^\s*Pillion$/);
  await expect(code.message).toHaveValue("");

  // A chat without a turn is not stored, so its draft goes along.
  await code.message.fill("stray");
  await code.switchTo("about apples");
  await expect(code.message).toHaveValue("red\n\ngreen\n\nhalf an apple\n\nstray");
});

test("a chat is as it was left after a switch, a fork and a reload", async ({ start, model }) => {
  const code = await start({ files: { "a.txt": "one\n" }, config: 'models."script/one".context_window = 32000' });
  await code.open("a.txt");
  await code.openChat();
  await model.script("Pears.", "Apples.");
  await code.send("about pears");
  await expect(code.log).toContainText("Pears.");
  await code.newChat();
  for (const [picker, choice] of [
    ["Mode", "plan"],
    ["Effort", "high"],
  ]) {
    await code.button(`${picker}:`).click();
    await code.pick(choice);
    await expect(code.button(`${picker}: ${choice}`)).toBeVisible();
  }
  const chip = code.chat.locator("button.chip");
  await chip.click();
  await code.send("about apples");
  await expect(code.chat.getByRole("status")).toHaveText("Apples.");
  const isAsLeft = async () => {
    await expect(code.button("Mode: plan")).toBeVisible();
    await expect(code.button("Effort: high")).toBeVisible();
    await expect(code.chat.locator(".context")).toHaveAttribute("title", /of 32K tokens/);
    await expect(chip).toHaveAttribute("aria-pressed", "false");
  };

  await code.reload();
  await isAsLeft();
  await code.switchTo("about pears");
  await expect(code.button("Mode: suggest")).toBeVisible();
  await expect(chip).toHaveAttribute("aria-pressed", "true");
  await code.switchTo("about apples");
  await isAsLeft();
  await code.message.fill("stays behind");
  await code.button("Fork the chat from here").click();
  await expect(code.message).toHaveValue("");
  await isAsLeft();
});

test("a question, a hunk and a turn's end each name their chat", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n", "b.txt": "one\n" } });
  await code.open("a.txt");
  await code.openChat();
  const ask = { call: "ask", input: { question: "Which colour?", options: ["Red", "Green"] } };
  await model.script(read("a.txt"), edit("a.txt", "one", "apple"), ask);
  await code.send("about apples");
  await expect(code.log).toContainText("Which colour?");
  await code.command("Pillion: New Chat");
  await expect(code.prompts).toHaveCount(0);
  await model.script(read("b.txt"), edit("b.txt", "one", "pear"), [{ text: "Pears." }, { hold: "pears" }]);
  await code.send("about pears");
  await expect(code.log).toContainText("Pears.");

  await expect(code.log).not.toContainText("Which colour?");
  await expect(code.log).toContainText("Working");
  await expect(code.statusItem("approval")).toContainText(/about apples.*Which colour/);
  await expect(code.statusItem("agent")).toContainText("about pears");
  await expect(code.lens("From “about apples”")).toBeVisible();
  await expect(code.review).toHaveText([/1 change in 1 file.*b\.txt/, /about apples.*a\.txt/]);
  await code.screenshot("two-chats");
  await code.button("Accept all").first().click();
  await expect(code.review).toHaveText([/about apples/]);
  await expect.poll(() => scratch.read("b.txt")).toBe("pear\n");
  expect(scratch.read("a.txt")).toBe("one\n");

  await code.button(/about apples.*waits for you/).click();
  await expect(code.log).toContainText("Which colour?");
  await expect(code.lens("From")).toHaveCount(0);
  await model.open("pears");
  await expect(code.statusBar).toContainText("“about pears” is done");

  await model.script([{ hold: "away" }, { text: "Almost." }, read("a.txt")], { error: 402, message: "Not today" });
  await code.button("Green").click();
  await code.switchTo("about pears");
  await model.open("away");
  await expect(code.notification).toContainText(/about apples.*Not today/);
  await code.notification.getByRole("button", { name: "Open Chat" }).click();
  await expect(code.prompts).toHaveText(["about apples"]);
});

test("the overview stays current, and chats out of sight come back after a reload", async ({ start, model }) => {
  const code = await start();
  await code.openChat();
  await model.script([{ text: "Apples." }, { hold: "apples" }], shell("touch pears"), "Plums.", "Pears.");
  await code.send("about apples");
  await expect(code.log).toContainText("Apples.");
  await code.newChat();
  await code.send("about pears");
  await expect(code.approval).toBeVisible();
  await code.newChat();
  await code.send("about plums");
  await expect(code.log).toContainText("Plums.");

  await code.reload();
  await expect(code.prompts).toHaveText(["about plums"]);
  await expect(code.statusItem("approval")).toContainText(/about pears.*touch pears/);
  await expect(code.statusItem("chats")).toContainText("1 waiting, 1 running");
  await code.statusItem("chats").click();
  const rows = code.picker.locator(".monaco-list-row");
  await expect(rows).toHaveText([/about pears.*waits for you/, /about apples.*running/, /about plums.*done/]);
  await code.screenshot("overview");
  await model.open("apples");
  await expect(rows.filter({ hasText: "about apples" })).toContainText("done");
  await code.pick("about pears");
  await code.button("Allow once").click();
  await expect(code.chat.getByRole("status")).toHaveText("Pears.");
  await expect(code.statusItem("chats")).toBeHidden();
});

// One session is live in VS Code and elsewhere at once.

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

test("a session is live in VS Code and Neovim at once", async ({ start, startNeovim, model, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" } });
  await code.open("a.txt");
  await code.openChat();
  await model.script([{ text: "Begun," }, { hold: "joined" }, { text: " and seen twice." }, shell("echo 1 >> log")]);
  await code.send("go");
  await expect(code.log).toContainText("Begun,");

  const neovim = await startNeovim("a.txt");
  const inNeovim = expect.poll(() => neovim.windows());
  neovim.command("Pillion resume");
  await inNeovim.toContain("Begun,");
  await model.open("joined");
  await inNeovim.toContain("Begun, and seen twice.");

  await expect(code.approval).toContainText("echo 1");
  await inNeovim.toContain("Allow once");
  await model.script(shell("echo 2 >> log"), "Ran both.");
  neovim.command("Pillion allow");
  await expect(code.approval).toHaveText([/echo 2/]);
  await inNeovim.toMatch(/echo 2.*Allow once/s);
  await code.button("Allow once").click();
  await inNeovim.toContain("Ran both.");
  await inNeovim.not.toContain("Allow once");
  expect(scratch.read("log")).toBe("1\n2\n");
  await code.button("Keep all").click();
  await expect(code.review).toHaveCount(0);

  await model.script(read("a.txt"), edit("a.txt", "one", "two"), [{ text: "Proposed." }, { hold: "seen" }]);
  neovim.command("Pillion ask from Neovim");
  await expect(code.prompts).toHaveText(["go", "from Neovim"]);
  await expect(code.button("Stop")).toBeVisible();
  await expect(code.lens("Accept hunk")).toBeVisible();
  await model.open("seen");
  await expect(code.button("Stop")).toHaveCount(0);
  await expect.poll(() => neovim.hunks("a.txt")).toBe(1);
  neovim.command("Pillion reject all");
  await expect(code.review).toHaveCount(0);
  await expect(code.lens("Accept hunk")).toHaveCount(0);
  expect(scratch.read("a.txt")).toBe("one\n");

  await model.script(edit("a.txt", "one", "three"), "Proposed again.");
  await code.send("once more");
  await expect.poll(() => neovim.hunks("a.txt")).toBe(1);
  await code.lens("Accept hunk").click();
  await expect.poll(() => neovim.hunks("a.txt")).toBe(0);
  await expect.poll(() => scratch.read("a.txt")).toBe("three\n");
  await inNeovim.toContain("Proposed again.");
});

test("a chat takes a turn from the command line, and is deleted there", async ({ start, model, scratch }) => {
  const code = await start();
  await code.openChat();
  await model.script("Hello.", "To the script.", "Anew.");
  await code.send("hi");
  await expect(code.chat.getByRole("status")).toHaveText("Hello.");
  const [{ id }] = JSON.parse(scratch.pillion("sessions", "list", "--json"));
  scratch.exec("--resume", id, "from a script");
  await expect(code.prompts).toHaveText(["hi", "from a script"]);
  await expect(code.chat.getByRole("status")).toHaveText("To the script.");

  scratch.pillion("sessions", "delete", id);
  await expect(code.log).toContainText("This chat was closed from elsewhere.");
  await code.send("still there?");
  await expect(code.log).toContainText("Anew.");
  await expect(code.prompts).toHaveText(["still there?"]);
});

import { execFileSync } from "node:child_process";

import { expect, test } from "./fixture";
import { edit, read } from "./model";

test("comments wait below their hunks, and are sent together", async ({ start, model, page }) => {
  const code = await start({ files: { "a.txt": "top\nalpha\nkept\nbeta\n" } });
  await code.openChat();
  await model.script(read("a.txt"), edit("a.txt", "alpha\nkept\nbeta", "ALPHA\nkept\nBETA"), "Proposed.");
  await code.send("go");
  await expect(code.log).toContainText("Proposed.");
  await code.open("a.txt");
  await expect(code.lens("Accept hunk (2 parts)")).toHaveCount(2);

  const write = async (place: string, text: string) => {
    await expect(code.picker).toContainText(`Comment on ${place}`);
    await code.picker.locator("input").fill(text);
    await code.keys("Enter");
    await expect(code.panes.filter({ hasText: text })).toBeVisible();
    await expect(code.editor).toHaveClass(/focused/);
  };
  await code.keys("Control+Home", "ArrowDown", "Control+Alt+c");
  await write("a.txt:2", "Why **shout**?");
  await code.keys("ArrowDown", "ArrowDown");
  await code.quickFix("Comment on hunk…");
  await write("a.txt:4", "Name it gamma.");
  await code.keys("Control+Home", "Control+Alt+c");
  await write("a.txt:1", "Never mind.");

  const tray = code.chat.getByRole("region", { name: "Comments" });
  await page.keyboard.type("mine\n");
  await expect(tray).toContainText(/3 comments to send.*a\.txt:3.*a\.txt:5/s);
  await tray.getByRole("button", { name: "Remove the comment" }).last().click();
  await expect(code.panes).toHaveText(["Why **shout**?", "Name it gamma."]);
  await code.screenshot("comments");

  await model.script("Noted.");
  await code.button("Send comments").click();
  await expect(code.prompts.last()).toContainText(/on a\.txt:3: Why \*\*shout\*\*\?\s+Comment 2, on a\.txt:5: Name it/);
  await expect(code.log).toContainText("Noted.");
  await expect(code.panes).toHaveCount(0);
  await expect(tray).toBeHidden();
  expect((await model.last()).told.join()).toContain("-beta\n+BETA");
  await code.clickTopLens("Accept hunk");
  await code.shows("mine\ntop\nALPHA\nkept\nBETA\n");
});

test("F8 steps through the findings of a review", async ({ start, model, page, scratch }) => {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd: scratch.project,
    });
  scratch.write("a.txt", "one\n");
  git("init", "-qb", "main");
  git("add", ".");
  git("commit", "-qm", "first");
  git("checkout", "-qb", "topic");
  scratch.write("a.txt", "one\ndivide\nthree\nopen\n");
  git("commit", "-qam", "work");
  const code = await start({ settings: { "git.enabled": false } });
  await code.openChat();
  await model.script("- `a.txt:2` Divides by zero.\n- `a.txt:4` Leaks.");
  await code.send("/review main");
  await expect(code.button("2 findings")).toBeVisible();

  await code.open("a.txt");
  const peek = code.editor.locator(".marker-widget");
  await code.keys("F8");
  await expect(peek).toContainText("Divides by zero.");
  await code.screenshot("findings");
  await code.keys("F8");
  await expect(peek).toContainText("Leaks.");
  await code.keys("Escape", "End");
  await page.keyboard.type("ed");
  await expect(code.button("1 finding")).toBeVisible();

  await model.script("None.");
  await code.send("List @diagnostics");
  await expect(code.log).toContainText("the editor forwards none");
  await expect(code.log).toContainText("None.");
  await code.button("Dismiss the findings").click();
  await expect(code.editor.locator(".squiggly-warning")).toHaveCount(0);
});

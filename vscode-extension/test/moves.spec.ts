import { existsSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { read } from "./model";

const files = { "old.txt": "one\ntwo\nthree\n", "other.txt": "other\n" };
const move = {
  call: "edit",
  input: { path: "old.txt", move_to: "new.txt", old_string: "two", new_string: "two\nadded" },
};

test("a proposed move shows its edit, counts once, and takes its tab along", async ({
  start,
  model,
  page,
  scratch,
}) => {
  const code = await start({ files });
  await code.open("old.txt");
  await code.openChat();
  await model.script(read("old.txt"), move, "Proposed.");
  await code.send("go");
  await expect(code.review).toContainText("1 change in 1 file");
  await expect(code.review).toContainText("+1 −0");
  await expect(code.statusBar).toContainText("1 change to review");
  await expect(code.panes).toHaveText("added");
  await code.screenshot("move-proposed");

  // The turn's list names the new end.
  await code.turnChanges.getByRole("button", { name: /new\.txt/ }).click();
  await expect(code.activeTab).toContainText("new.txt (Pillion)");
  await expect(page.locator(".monaco-diff-editor .original .view-lines").first()).toContainText("three");
  await expect(page.locator(".monaco-diff-editor .modified .line-insert")).toHaveCount(1);
  await expect(page.locator(".editor-actions").getByRole("button", { name: /Accept/ })).toBeVisible();
  await code.screenshot("move-diff");
  await code.command("View: Close Editor");

  await code.open("old.txt");
  await code.keys("Control+End", "ArrowUp");
  await code.lens("Accept hunk").click();
  await expect(code.activeTab).toContainText("new.txt");
  await expect(code.tab("old.txt")).toHaveCount(0);
  await expect(code.editor).toHaveClass(/focused/);
  await page.keyboard.type("my ");
  await code.keys("Control+s");
  await expect.poll(() => scratch.read("new.txt")).toBe("one\ntwo\nmy added\nthree\n");
  expect(existsSync(join(scratch.project, "old.txt"))).toBe(false);
});

test("a tab follows an applied move, its revert and its rewind", async ({ start, model }) => {
  const code = await start({ files, config: 'mode = "auto-edit"\n' });
  await code.open("old.txt");
  await code.openChat();
  await model.script(read("old.txt"), move, "Moved.", read("old.txt"), move, "Moved again.");
  await code.send("go");
  await expect(code.activeTab).toContainText("new.txt");
  await expect(code.tab("old.txt")).toHaveCount(0);
  await expect(code.message).toBeFocused();
  await expect(code.review).toContainText("1 change in 1 file");
  await expect(code.log).toContainText("Moved.");
  await code.screenshot("move-applied");
  await code.button("Revert all").click();
  await expect(code.activeTab).toContainText("old.txt");
  await expect(code.tab("new.txt")).toHaveCount(0);

  // A tab in the background stays there.
  await code.open("other.txt");
  await code.send("again");
  await expect(code.log).toContainText("Moved again.");
  await expect(code.tab("new.txt")).toHaveCount(1);
  await code.button("Keep all").click();
  await expect(code.review).toBeHidden();
  await code.rewind();
  await expect(code.tab("old.txt")).toHaveCount(1);
  await expect(code.tab("new.txt")).toHaveCount(0);
  await expect(code.activeTab).toContainText("other.txt");
});

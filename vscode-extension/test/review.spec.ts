import type { Locator } from "@playwright/test";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

const lines = (...lines: string[]) => lines.join("\n\n\n") + "\n";

test("hunks come and are decided one by one while the user types", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.txt": lines("", "alpha", "beta", "gamma") } });
  await code.open("a.txt");
  await code.openChat();
  const edits = [
    edit("a.txt", "alpha", "alpha one"),
    edit("a.txt", "beta", "BETA\nand more"),
    edit("a.txt", "gamma", "GAMMA"),
  ];
  await model.script(read("a.txt"), [{ hold: "typing" }, ...edits], "Proposed.");
  await code.send("go");
  await code.open("a.txt");

  // The keys go on until the last hunk is there, and none may land anywhere else.
  await page.keyboard.type("mine\n");
  await model.open("typing");
  let typed = "mine\n";
  while ((await code.lens("Accept hunk").count()) < 3 && typed.length < 40) {
    await page.keyboard.type("x", { delay: 30 });
    typed += "x";
  }
  await expect(code.lens("Accept hunk")).toHaveCount(3);
  await expect(code.panes).toHaveText(/BETA\s+and more/);
  await page.keyboard.type("!");
  typed += "!";
  await code.shows(lines(typed, "alpha", "beta", "gamma"));
  await expect(page.locator(".part.panel")).toBeHidden();

  await code.lens("Accept hunk").nth(1).click();
  await code.shows(lines(typed, "alpha", "BETA\nand more", "gamma"));
  await expect(code.panes).toHaveCount(0);
  await page.keyboard.type("?");
  await code.shows(lines(`${typed}?`, "alpha", "BETA\nand more", "gamma"));
  await code.keys("Control+z");
  await code.shows(lines(typed, "alpha", "BETA\nand more", "gamma"));
  await code.keys("Control+z");
  await code.shows(lines(typed, "alpha", "beta", "gamma"));
  // Undoing the acceptance brings the proposal back.
  await expect(code.lens("Accept hunk")).toHaveCount(3);

  await code.keys("Control+Home", "Control+Alt+]");
  await expect(code.statusBar).toContainText("Ln 5, Col 1");
  await code.keys("Control+Alt+n");
  await expect(code.lens("Accept hunk")).toHaveCount(2);
  await code.keys("Control+Alt+]");
  await expect(code.statusBar).toContainText("Ln 8, Col 1");
  await code.keys("Control+Alt+n");
  await expect(code.lens("Accept hunk")).toHaveCount(1);
  await code.keys("Control+Alt+]");
  await expect(code.statusBar).toContainText("Ln 11, Col 1");
  await page.keyboard.type("my ");
  await expect(code.lens("Replace my text")).toBeVisible();
  await code.screenshot("conflict");
  await code.command("Pillion: Accept All Changes");
  await expect(code.statusBar).toContainText("Left 1 change in conflict with your typing");
  await code.keys("Backspace", "Backspace", "Backspace");
  await expect(code.lens("Accept hunk")).toBeVisible();
  await code.keys("Control+Alt+y");
  await code.shows(lines(typed, "alpha", "beta", "GAMMA"));
  expect(scratch.read("a.txt")).toBe(lines("", "alpha", "beta", "gamma"));
});

test("a review of several files is walked, diffed and decided from the tree", async ({
  start,
  model,
  page,
  scratch,
}) => {
  const code = await start({ files: { "a.txt": "one\n", "b.txt": "first\nsecond\n" } });
  await code.openChat();
  const write = { call: "write", input: { path: "new/c.txt", content: "brand new\n" } };
  await model.script(
    [read("a.txt"), read("b.txt")],
    [edit("a.txt", "one", "uno"), edit("b.txt", "second", "2nd"), write],
    "Proposed.",
  );
  await code.send("go");
  await expect(code.chat.getByRole("region", { name: "Review" })).toContainText("3 changes in 3 files");
  await expect(page.locator(".tab")).toHaveCount(0);
  await expect(code.message).toBeFocused();

  for (const [key, tab] of [
    ["]", "a.txt"],
    ["]", "b.txt"],
    ["]", "c.txt (Pillion)"],
    ["]", "a.txt"],
    ["[", "c.txt (Pillion)"],
  ]) {
    await code.keys(`Control+Alt+${key}`);
    await expect(code.activeTab).toContainText(tab);
  }
  await expect(page.locator(".monaco-diff-editor .modified .view-lines").first()).toContainText("brand new");
  expect(existsSync(join(scratch.project, "new"))).toBe(false);
  await page.locator(".editor-actions").getByRole("button", { name: "Accept Changes in File" }).click();
  await expect.poll(() => existsSync(join(scratch.project, "new/c.txt"))).toBe(true);

  await code.button("Open all as a diff").click();
  await expect(page.locator(".multiDiffEditor")).toContainText(/one.*uno.*second.*2nd/s);
  await code.keys("Control+Shift+e");
  await page.getByRole("button", { name: "Pillion Changes" }).click();
  const row = (name: string) => page.getByRole("treeitem", { name: `${name}, 1 change` });
  await row("a.txt").hover();
  await code.screenshot("tree");
  await row("a.txt").getByRole("button", { name: "Reject Changes in File" }).click();
  await expect(row("a.txt")).toHaveCount(0);
  // VS Code loses a click if the tree is drawn anew between the button going down and coming up.
  await expect(async () => {
    await row("b.txt").hover({ timeout: 2000 });
    await row("b.txt").getByRole("button", { name: "Accept Changes in File" }).click({ timeout: 2000 });
    await expect.poll(() => scratch.read("b.txt"), { timeout: 10_000 }).toBe("first\n2nd\n");
  }).toPass({ timeout: 60_000 });
  expect([scratch.read("a.txt"), scratch.read("new/c.txt")]).toEqual(["one\n", "brand new\n"]);
});

test("an applied edit is saved, unless the file holds the user's typing", async ({ start, model, page, scratch }) => {
  const code = await start({
    files: { "clean.txt": "one\n", "typed.txt": lines("", "two") },
    config: 'mode = "auto-edit"',
  });
  await code.open("clean.txt");
  await code.openChat();
  await model.script(
    [read("clean.txt"), read("typed.txt")],
    [{ hold: "typed" }, edit("clean.txt", "one", "uno"), edit("typed.txt", "two", "dos\nlines")],
    "Applied.",
  );
  await code.send("go");
  await code.open("typed.txt");
  await page.keyboard.type("mine");
  await code.shows(lines("mine", "two"));
  await model.open("typed");
  await expect(code.log).toContainText("Applied.");
  await page.keyboard.type("!");
  await code.shows(lines("mine!", "dos\nlines"));
  expect([scratch.read("clean.txt"), scratch.read("typed.txt")]).toEqual(["uno\n", lines("", "two")]);
  await expect(code.tab("clean.txt")).not.toHaveClass(/dirty/);
  await expect(code.panes).toHaveText("two");
  await code.screenshot("applied");
  await code.keys("Control+s");
  await expect(code.activeTab).not.toHaveClass(/dirty/);

  // A reload replaces the lines around the hunk, and those of its marks with them.
  scratch.write("typed.txt", lines("MINE", "dos\nlines", "end"));
  await code.shows(lines("MINE", "dos\nlines", "end"));
  const top = async (part: Locator) => (await part.first().boundingBox())?.y;
  await expect(async () => {
    expect(await top(code.editor.locator('.view-overlays [class*="TextEditorDecorationType"]'))).toBe(
      await top(code.editor.locator(".view-line", { hasText: "dos" })),
    );
    expect(await top(code.editor.locator(".comment-range-glyph.comment-thread"))).toBe(
      await top(code.editor.locator(".view-line", { hasText: "lines" })),
    );
  }).toPass({ timeout: 45_000 });
  await code.lens("Revert hunk").click();
  await code.shows(lines("MINE", "two", "end"));
});

test("an edit is saved right after a command changed its file", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" }, config: 'mode = "full-auto"' });
  await code.open("a.txt");
  await code.openChat();
  await model.script(
    [{ call: "shell", input: { command: "echo two >> a.txt" } }, read("a.txt"), edit("a.txt", "two", "dos")],
    "Done.",
  );
  await code.send("go");
  await expect(code.log).toContainText("Done.");
  await code.shows("one\ndos\n");
  expect(scratch.read("a.txt")).toBe("one\ndos\n");
  await expect(code.activeTab).not.toHaveClass(/dirty/);
  await expect(page.locator(".notification-toast")).toHaveCount(0);
});

test("an inline edit is proposed in place, refined and accepted", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.txt": "keep\nold one\nold two\nkeep too\n" } });
  await code.open("a.txt");
  await model.script("new one\nnew two\nnew three\n", "better one\nbetter two\nbetter three\n");
  await code.keys("ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "Control+Alt+k");
  await expect(code.picker).toContainText("Edit a.txt:2-3");
  await page.keyboard.type("renew these");
  await code.screenshot("inline");
  await code.keys("Enter");
  await expect(code.panes).toHaveText(/new one\s+new two\s+new three/);
  expect((await model.last()).told.join()).toContain("renew these");
  await expect(code.editor).toHaveClass(/focused/);

  await code.keys("ArrowLeft", "Control+Alt+k");
  await expect(code.picker).toContainText("Refine the proposal");
  await page.keyboard.type("better\n");
  await expect(code.panes).toContainText("better three");
  await code.keys("Control+Alt+y");
  await expect.poll(() => scratch.read("a.txt")).toBe("keep\nbetter one\nbetter two\nbetter three\nkeep too\n");
  await code.openChat();
  await expect(code.log.locator(".user")).toHaveText([/renew these/, /better/]);
});

test("200 hunks leave the cursor in sight, and the file's bytes as they were", async ({
  start,
  model,
  page,
  scratch,
}) => {
  const text = (changed: (index: number) => string) =>
    "\ufeff" +
    Array.from({ length: 200 }, (_, index) => `keep\r\n😀 ${index}\r\n${changed(index)}\r\nstay ${index}`).join("\r\n");
  const proposed = (index: number) => `\t😀 new ${index}${"\r\nmore".repeat(5)}`;
  const code = await start({ files: { "a.txt": text((index) => `\t😀 old ${index}`) } });
  await code.openChat();
  const write = { call: "write", input: { path: "a.txt", content: text(proposed).slice(1) } };
  await model.script(read("a.txt"), [{ hold: "typing" }, write], "Proposed.");
  await code.send("go");
  await code.open("a.txt");
  await code.quickOpen(":401:5");
  await code.keys("Enter");
  await page.keyboard.type(" mine");
  const mine = code.editor.getByText("keep mine");
  await expect(mine).toBeInViewport();
  await model.open("typing");
  const pane = code.editor.locator(".review-widget", { hasText: "new 100" });
  await expect(pane).toBeInViewport();
  await expect(mine).toBeInViewport();
  expect(await code.panes.count()).toBeLessThan(50);
  expect(await pane.locator("code").textContent()).toMatch(/^ {4}😀 new 100\n/);

  await page.keyboard.type("!");
  await expect(code.editor.getByText("keep mine!")).toBeInViewport();
  await expect(code.lens("Accept hunk").filter({ visible: true }).first()).toBeVisible();
  await code.keys("Control+Home");
  await expect(code.panes.filter({ hasText: /new 0\b/ })).toBeInViewport();
  await code.quickOpen(":401");
  await code.keys("Enter");
  await pane.getByRole("button", { name: "Reject Change" }).click();
  await expect(code.statusBar).toContainText("199 changes");
  await code.command("Pillion: Accept Changes in File");
  await expect(code.panes).toHaveCount(0);
  await expect(mine).toBeInViewport();
  await code.command("File: Save All Files");
  const wanted = text((index) => (index === 100 ? "\t😀 old 100" : proposed(index)));
  await expect.poll(() => scratch.read("a.txt")).toBe(wanted.replace("keep\r\n😀 100", "keep mine!\r\n😀 100"));
});

test("a quick fix joins the last chat though that is closed", async ({ start, model, page }) => {
  const code = await start({ files: { "a.py": "# ai: add y\nz = 3\n", "old.txt": "gone\n" } });
  await code.openChat();
  await model.script("Hello.", { error: 400, message: "Not today" });
  await code.send("hi");
  await expect(code.log).toContainText("Hello.");
  await page.getByRole("tab", { name: "Explorer" }).click();
  await code.open("a.py");
  await code.reload();
  await code.open("a.py");
  await code.quickFix("Do this");
  await expect(page.locator(".notification-toast")).toContainText("Not today");
  await code.openChat();
  await expect(code.log.locator(".user .words")).toHaveText(["hi", /add y/]);

  const remove = { call: "apply_patch", input: { input: "*** Begin Patch\n*** Delete File: old.txt\n*** End Patch" } };
  await model.script(read("old.txt"), remove, shell("touch x"));
  await code.send("remove it");
  await expect(code.button(/old.txt.*deleted/)).toBeVisible();
  await expect(code.button("Open the changes")).toBeVisible();
  await code.open("old.txt");
  await expect(code.lens("Accept hunk")).toBeVisible();
  await code.screenshot("undecided");
  await code.quickFix("Show pending");
  await expect(page.locator(".multiDiffEditor")).toContainText("gone");
});

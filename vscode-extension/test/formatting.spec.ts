// Format-on-save, with the JavaScript formatter that comes with VS Code.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

const settings = { "editor.formatOnSave": true };
const AUTO_EDIT = 'mode = "auto-edit"';

const program = (top: string, first: string, second: string) =>
  `//${top}\n\nfunction f(a) {\n  ${first}\n}\n\nfunction g(b) {\n  ${second}\n}\n`;

/** A program whose first function is unformatted, so any run of the formatter shows. */
const UNTIDY = program("", "return a+1;", "return b;");

test("a formatter's work on an edit is the agent's, and is taken back exactly", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.js": UNTIDY, "b.js": UNTIDY }, config: AUTO_EDIT, settings });
  await code.openFormattable("b.js");
  await code.command("View: Keep Editor");
  await code.open("a.js");
  await code.openChat();
  const names = ["a.js", "b.js"];
  await model.script(
    names.map(read),
    names.map((name) => edit(name, "return b;", "return b*2;")),
    "Doubled.",
  );
  await code.send("go");
  await expect(code.log).toContainText("Doubled.");
  const formatted = program("", "return a + 1;", "return b * 2;");
  expect(names.map((name) => scratch.read(name))).toEqual([formatted, formatted]);
  await expect(code.lens("Revert hunk")).toHaveCount(2);
  await expect(code.lens("Replace my text")).toHaveCount(0);

  // One file is in the active tab and the other is not, and VS Code can skip its formatter only for the first.
  await code.rewind();
  await expect(code.message).toHaveValue("go");
  await expect.poll(() => names.map((name) => scratch.read(name))).toEqual([UNTIDY, UNTIDY]);
  await code.shows(UNTIDY);
  await expect(code.review).toHaveCount(0);
  await code.open("b.js");
  await code.shows(UNTIDY);
  await expect(code.page.locator(".tab.dirty")).toHaveCount(0);
});

test("undo brings back a reverted hunk", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.js": UNTIDY }, config: AUTO_EDIT, settings });
  await code.openFormattable("a.js");
  await code.openChat();
  await model.script(read("a.js"), edit("a.js", "return b;", "return b*2;"), "Doubled.");
  await code.send("go");
  await expect(code.lens("Revert hunk")).toHaveCount(2);
  await code.clickTopLens("Revert hunk");
  await expect.poll(() => scratch.read("a.js")).toBe(program("", "return a+1;", "return b * 2;"));
  await expect(code.lens("Revert hunk")).toHaveCount(1);

  await code.open("a.js");
  await code.keys("Control+z");
  await code.shows(program("", "return a + 1;", "return b * 2;"));
  await expect(code.lens("Revert hunk")).toHaveCount(2);
  await code.rewind();
  await code.shows(UNTIDY);
});

const PLACES = {
  "at the cursor": { keys: ["End"], written: "return c * 2" },
  "in the selection": { keys: ["ArrowUp", "Shift+ArrowDown", "Shift+ArrowDown"], written: "return c*2;" },
};

for (const [place, { keys, written }] of Object.entries(PLACES)) {
  test(`a formatter's change ${place} is not taken for typing`, async ({ start, model, scratch }) => {
    const original = program("", "return a;", "return b * 2");
    const code = await start({
      files: { "a.js": original },
      config: AUTO_EDIT,
      settings: { ...settings, "javascript.format.semicolons": "insert" },
    });
    await code.openFormattable("a.js");
    await code.quickOpen(":8");
    await code.keys("Enter", ...keys);
    await code.openChat();
    await model.script(read("a.js"), edit("a.js", "return b * 2", written), "Changed.");
    await code.send("go");
    await expect(code.log).toContainText("Changed.");
    expect(scratch.read("a.js")).toBe(program("", "return a;", "return c * 2;"));
    await code.rewind();
    await expect.poll(() => scratch.read("a.js")).toBe(original);
  });
}

const OPEN_TRY = edit("a.js", "  first();\n", "  try {\n  first();\n");
const CLOSE_TRY = edit("a.js", "  second();\n}", "  second();\n  } catch {\n  recover();\n  }\n}");
const PLAIN = "function f() {\n  first();\n  second();\n}\n\nfunction g() {\n  third();\n}\n";
const HALF = PLAIN.replace("  first", "  try {\n  first");
const GUARDED = PLAIN.replace(
  / {2}first.*second\(\);/s,
  "  try {\n    first();\n    second();\n  } catch {\n    recover();\n  }",
);

for (const autoSave of ["afterDelay", "onFocusChange"]) {
  test(`auto-save ${autoSave} does not format between the edits of a reply`, async ({ start, model, scratch }) => {
    const code = await start({
      files: { "a.js": PLAIN, "notes.txt": "Guard f.\n" },
      config: `${AUTO_EDIT}\npermissions.ask = ["read(notes.txt)"]`,
      settings: { ...settings, "files.autoSave": autoSave, "files.autoSaveDelay": 50 },
    });
    await code.openFormattable("a.js");
    await code.openChat();
    await model.script(read("a.js"), [{ hold: "focused" }, OPEN_TRY, read("notes.txt"), CLOSE_TRY], "Guarded.");
    await code.send("go");
    await code.open("a.js");
    await model.open("focused");
    await expect(code.button("Allow once")).toBeVisible();
    await code.shows(HALF);
    await code.message.click();
    await expect.poll(() => scratch.read("a.js")).toBe(HALF);
    await code.button("Allow once").click();

    await expect(code.log).toContainText("Guarded.");
    await expect(code.log.locator(".call.failed")).toHaveCount(0);
    await expect(code.activeTab).not.toHaveClass(/dirty/);
    // A save after a delay runs no formatter, and may have come before Pillion's.
    const shape = (text: string) => (autoSave === "afterDelay" ? text.replace(/^ +/gm, "") : text);
    expect(shape(scratch.read("a.js"))).toBe(shape(GUARDED));
    await code.rewind();
    await expect.poll(() => scratch.read("a.js")).toBe(PLAIN);
  });
}

test("a batch of accepted proposals is formatted once", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.js": PLAIN }, settings });
  await code.openFormattable("a.js");
  await code.openChat();
  await model.script(read("a.js"), [OPEN_TRY, CLOSE_TRY], "Proposed.");
  await code.send("go");
  await expect(code.turnChanges).toContainText("Proposed changes to 1 file");
  await code.button("Accept all").click();
  await expect.poll(() => scratch.read("a.js")).toBe(GUARDED);
  await code.rewind();
  await expect.poll(() => scratch.read("a.js")).toBe(PLAIN);
});

test("the user's own save formats the agent's lines without a conflict", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.js": UNTIDY }, config: AUTO_EDIT, settings });
  await code.openFormattable("a.js");
  await code.keys("End");
  await page.keyboard.type(" mine");
  await code.openChat();
  await model.script(read("a.js"), edit("a.js", "return b;", "return b*2;"), "Doubled.");
  await code.send("go");
  await expect(code.log).toContainText("Doubled.");
  await code.open("a.js");
  await page.keyboard.type("!");
  await code.keys("Control+s");
  await expect.poll(() => scratch.read("a.js")).toBe(program(" mine!", "return a + 1;", "return b * 2;"));
  await code.button("Rewind to before this turn").click();
  await expect(code.chat.getByRole("region", { name: "Rewind" }).locator(".removed")).toHaveText("-  return b * 2;");
  await code.button("Cancel").click();
  // VS Code drops a renewal of the lenses when the editor loses the focus, and makes up for it on its return.
  await code.open("a.js");
  await expect(code.lens("Revert hunk")).toHaveCount(1);

  // Punctuation that the user types just before a save is no formatter's.
  await code.quickOpen(":8:10");
  await code.keys("Enter", "-", "Control+s");
  await expect.poll(() => scratch.read("a.js")).toContain("return -b * 2;");
  await expect(code.lens("Replace my text")).toBeVisible();
  await code.keys("Backspace");
  await code.lens("Revert hunk").click();
  await code.shows(program(" mine!", "return a + 1;", "return b;"));
});

test("typing during a slow formatter stays the user's", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.js": UNTIDY }, config: AUTO_EDIT, settings });
  await code.openFormattable("a.js");
  await code.openChat();
  await model.script(read("a.js"), [{ hold: "paused" }, edit("a.js", "return b;", "return b*2;")], "Doubled.");
  await code.send("go");
  await code.open("a.js");
  await code.keys("End");
  const formatters = scratch.processes(/tsserver\.js/);
  expect(formatters).not.toEqual([]);
  for (const formatter of formatters) process.kill(formatter, "SIGSTOP");
  await model.open("paused");
  await expect(code.statusBar).toContainText("Saving 'a.js'");
  await page.keyboard.type(" mine");
  for (const formatter of formatters) process.kill(formatter, "SIGCONT");
  await expect(code.log).toContainText("Doubled.");
  await code.rewind();
  await code.shows(program(" mine", "return a+1;", "return b;"));
  await expect(code.review).toHaveCount(0);
});

test("edits, a formatter's command and a generated file are hunks, and one rewind leaves the user's text", async ({
  start,
  model,
  page,
  scratch,
}) => {
  const original = program("", "return 'a';", "return b;") + "\nfunction h(c) {\n  return c;\n}\n";
  const files = { "a.js": original, "unread.js": "const  x = 'x'\n", ".gitignore": "node_modules\n" };
  for (const [name, text] of Object.entries(files)) scratch.write(name, text);
  cpSync(join(__dirname, "../node_modules/prettier"), join(scratch.project, "node_modules/prettier"), {
    recursive: true,
  });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: scratch.project, encoding: "utf8" });
  git("init", "--quiet");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--quiet", "--message=Start");
  const code = await start({ config: 'mode = "full-auto"', settings });
  await code.openFormattable("a.js");
  await code.openChat();
  const waitForTyping = "echo waiting; until [ -e node_modules/go ]; do sleep 0.05; done";
  await model.script(
    read("a.js"),
    [edit("a.js", "return b;", "return b*2;"), edit("a.js", "return c;", "return c+'!';")],
    shell(`${waitForTyping}; node node_modules/prettier/bin/prettier.cjs --write .`, { wait_ms: 100_000 }),
    shell("echo 'export const version = 1;' > generated.js"),
    "Finished.",
  );
  await code.send("go");
  await expect(code.log.locator(".output")).toHaveText("waiting");
  await code.open("a.js");
  await code.keys("End");
  await page.keyboard.type(" mine");
  scratch.write("node_modules/go", "");
  await page.keyboard.type(", typed meanwhile", { delay: 80 });
  // The second command would not see the typing, and goes on without it.
  await expect(code.log).toContainText("Finished.");

  const typed = original.replace("//", "// mine, typed meanwhile");
  await code.shows(
    typed.replace("'a'", '"a"').replace("return b;", "return b * 2;").replace("return c;", 'return c + "!";'),
  );
  await expect(code.review).toContainText("5 changes in 3 files");
  await expect(code.lens("Revert hunk")).toHaveCount(3);
  await expect(code.lens("Replace my text")).toHaveCount(0);
  await expect(code.turnChanges.locator(".files .head")).toHaveText([
    /^a\.js\+3 −3$/,
    /^generated\.js.*new$/,
    /^unread\.js/,
  ]);
  await code.screenshot("main-job");

  await code.rewind();
  await code.shows(typed);
  await expect(code.review).toHaveCount(0);
  expect(existsSync(join(scratch.project, "generated.js"))).toBe(false);
  await code.open("a.js");
  await code.keys("Control+s");
  await expect.poll(() => scratch.read("a.js")).toBe(typed);
  expect(git("status", "--porcelain")).toBe(" M a.js\n");
  await expect(page.locator(".notification-toast")).toHaveCount(0);
});

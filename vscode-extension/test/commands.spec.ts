// What commands change in files, as the chat and the review show it.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { shell } from "./model";
import type { Workbench } from "./workbench";

const config = 'mode = "full-auto"';

test("a command's changes show on its card, at the turn's end and in /diff", async ({ start, model, page }) => {
  const code = await start({ files: { "a.txt": "one\n", "old.txt": "gone\n" }, config });
  await code.openChat();
  await model.script(shell("echo two > a.txt; rm old.txt; echo said so"), "Done.");
  await code.send("go");
  await expect(code.turnChanges.locator(".files .head")).toHaveText(["a.txt+1 −1", "old.txt+0 −1deleted"]);
  const card = code.log.locator(".call");
  await expect(card.locator(".output")).toHaveText(/^said so/);
  await expect(card.locator(".diff code > *")).toHaveText(["-one", "+two", "-gone"]);
  await expect(card.locator(".outcome")).toHaveText("exit code 0");

  await code.turnChanges.getByRole("button", { name: "a.txt" }).click();
  await expect(code.activeTab).toContainText("a.txt (Pillion)");
  await expect(page.locator(".monaco-diff-editor")).toContainText(/one.*two/s);
  await code.screenshot("turn-changes");
  await code.button("Keep all").click();
  await expect(code.review).toHaveCount(0);
  await code.turnChanges.getByRole("button", { name: "a.txt" }).click();
  await expect(code.activeTab).toHaveText("a.txt");

  await code.message.fill("/dif");
  await expect(code.chat.getByRole("option")).toHaveText([/^\/diff/]);
  await code.message.fill("half a thought");
  await code.button("Show this turn's diff").click();
  await expect(code.log.locator(".answer-item")).toContainText(/-one\n\+two.*-gone/s);
  await expect(code.message).toHaveValue("half a thought");
  await code.screenshot("slash-diff");
});

test("a binary file and a change of mode are one hunk each", async ({ start, model, page, scratch }) => {
  const bytes = Buffer.from([0, 1, 2, 255]);
  const code = await start({ files: { "data.bin": bytes, "run.sh": "echo one\necho two\n" }, config });
  await code.openChat();
  await model.script(shell("printf '\\0new' | tee data.bin > new.bin; chmod +x run.sh"), "Done.");
  await code.send("go");
  await expect(code.turnChanges.locator(".files .head")).toHaveText(["data.binbinary", "new.binnew, binary", "run.sh"]);
  await expect(code.review.locator(".size")).toHaveText(["binary", "binary", "mode or encoding"]);

  await code.review.getByRole("button", { name: "data.bin" }).click();
  await expect(page.locator(".monaco-diff-editor")).toContainText(/A.binary.file.of.4.bytes/);
  await code.screenshot("binary");
  await page.locator(".editor-actions").getByRole("button", { name: "Reject Changes in File" }).click();
  await expect.poll(() => readFileSync(join(scratch.project, "data.bin"))).toEqual(bytes);

  await code.review.getByRole("button", { name: "run.sh" }).click();
  await expect(code.lens("Revert hunk")).toBeVisible();
  await expect(code.panes).toHaveCount(0);
  await code.screenshot("mode");
  await code.lens("Revert hunk").click();
  await expect.poll(() => statSync(join(scratch.project, "run.sh")).mode & 0o111).toBe(0);
  await expect(code.review).toContainText("1 change in 1 file");
  await expect(code.notification).toHaveCount(0);
});

test("600 changed files are listed in parts, and rewound", async ({ start, model, page, scratch }) => {
  const names = Array.from({ length: 600 }, (_, index) => `src/${String(index).padStart(3, "0")}.txt`);
  const code = await start({ files: Object.fromEntries(names.map((name) => [name, `old ${name}\n`])), config });
  await code.openChat();
  await model.script(shell("sed -i s/old/new/ src/*", { wait_ms: 100_000 }), "Done.");
  await code.send("go");
  await expect(code.turnChanges).toContainText("Changed 600 files");
  await expect(code.review).toContainText("600 changes in 600 files");
  const rows = code.turnChanges.locator(".files .head");
  await expect(rows).toHaveCount(10);
  await expect(code.log.locator(".diff")).toHaveCount(0);
  await expect(code.log.locator(".call")).toContainText("The review has 500 more files.");
  await expect(code.log.locator(".output")).toHaveCount(0);
  await code.log.locator(".call").getByRole("button", { name: "src/001.txt" }).click();
  await expect(code.log.locator(".diff .added")).toHaveText("+new src/001.txt");
  await code.button("Open all as a diff").click();
  await expect(page.locator(".multiDiffEditor")).toContainText(/new.src\/000/);
  await code.screenshot("many-files");
  await code.turnChanges.getByRole("button", { name: "Show 100 of 590 more" }).click();
  await expect(rows).toHaveCount(110);

  await code.button("Rewind to before this turn").click();
  await expect(code.chat.getByRole("region", { name: "Rewind" })).toContainText("changes 600 files");
  await expect(code.button(/^Rewind$/)).toBeInViewport();
  await code.screenshot("many-files-rewind");
  await code.button(/^Rewind$/).click();
  await expect(code.review).toHaveCount(0);
  await expect.poll(() => names.filter((name) => scratch.read(name) !== `old ${name}\n`)).toEqual([]);
  expect(readdirSync(join(scratch.project, "src"))).toHaveLength(600);
  await expect(page.locator(".multiDiffEditor")).not.toContainText(/new.src/);
  await expect(page.locator(".tab")).toHaveCount(1);
});

const AWAIT_GO = "echo waiting; until [ -e go ]; do sleep 0.05; done";
const files = { "a.txt": "one\n", "other.txt": "first\n", ".gitignore": "go\n" };

test("another program's save during a command stays the user's", async ({ start, model, scratch }) => {
  const code = await start({ files, config });
  await code.openChat();
  await model.script(shell(`echo two > a.txt; ${AWAIT_GO}`, { wait_ms: 100_000 }), "Done.");
  await code.send("go");
  await expect(code.log.locator(".output")).toHaveText("waiting");
  scratch.write("other.txt", "second\n");
  scratch.write("go", "");
  await expect(code.turnChanges.locator(".files .head")).toHaveText(["a.txt+1 −1"]);
  await code.reload();
  await expect(code.turnChanges.locator(".files .head")).toHaveText(["a.txt+1 −1"]);
  await code.rewind();
  await expect.poll(() => [scratch.read("a.txt"), scratch.read("other.txt")]).toEqual(["one\n", "second\n"]);
});

test("after a kill, a rewind takes back what may be the user's only on request", async ({ start, model, scratch }) => {
  const code = await start({ files, config });
  await code.openChat();
  await model.script(shell(`echo two > a.txt; ${AWAIT_GO}`, { wait_ms: 100_000 }));
  await code.send("go");
  await expect(code.log.locator(".output")).toHaveText("waiting");
  scratch.killHost();
  scratch.write("go", "");
  await expect(code.notification).toContainText("Pillion was stopped while a command ran");
  await expect(code.log).toContainText("Pillion stopped during this turn.");

  await code.command("Pillion: Rewind");
  await code.pick(/^go/);
  const preview = code.chat.getByRole("region", { name: "Rewind" });
  await expect(preview).toContainText("a.txt, may be yours");
  await expect(preview).toContainText("changes 0 files");
  await code.screenshot("unsure");
  await code.button("Rewind, also what may be yours").click();
  await expect.poll(() => scratch.read("a.txt")).toBe("one\n");
});

test.describe("unsaved typing that was merged with a command's change", () => {
  const merged = "my top\n\neleven\n";
  let code: Workbench;

  test.beforeEach(async ({ start, model, page, scratch }) => {
    code = await start({ files: { ...files, "a.txt": "top\n\none\n" }, config });
    await code.openChat();
    await model.script(shell(`${AWAIT_GO}; sed -i s/one/eleven/ a.txt`, { wait_ms: 100_000 }), "Done.");
    await code.send("go");
    await expect(code.log.locator(".output")).toHaveText("waiting");
    await code.open("a.txt");
    await page.keyboard.type("my ");
    scratch.write("go", "");
    await expect(code.lens("Revert hunk")).toBeVisible();
    await code.shows(merged);
    await expect(code.log).toContainText("Done.");
  });

  test("is saved without a question", async ({ scratch }) => {
    await code.keys("Control+s");
    await expect.poll(() => scratch.read("a.txt")).toBe(merged);
    await expect(code.activeTab).not.toHaveClass(/dirty/);
    await expect(code.notification).toHaveCount(0);
    expect(statSync(join(scratch.project, "a.txt")).mtimeMs).toBeGreaterThan(0);
  });

  test("is not saved over a later change by another program", async ({ scratch }) => {
    const later = "top\n\neleven\nand more\n";
    scratch.write("a.txt", later);
    await code.keys("Control+s");
    await expect(code.notification).toContainText("The content of the file is newer");
    expect(scratch.read("a.txt")).toBe(later);
  });
});

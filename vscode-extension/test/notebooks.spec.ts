import { expect, test } from "./fixture";
import { edit, read } from "./model";

const cell = (id: string, source: string) => ({
  cell_type: "code",
  execution_count: null,
  id,
  metadata: {},
  outputs: [],
  source: [source],
});
const cells = [cell("one", "first"), cell("two", "second")];
const NOTEBOOK = `${JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;

test("a proposal for a notebook with unsaved changes waits until it is saved", async ({
  start,
  model,
  page,
  scratch,
}) => {
  const code = await start({ files: { "a.ipynb": NOTEBOOK } });
  await code.quickOpen("a.ipynb");
  await code.pick("a.ipynb");
  const lines = page.locator(".notebookOverlay .view-line");
  await lines.filter({ hasText: "first" }).click();
  await code.keys("End");
  await page.keyboard.type("_mine");
  await code.openChat();
  // VS Code saves over a newer file without asking if that has kept its length.
  await model.script(read("a.ipynb"), edit("a.ipynb", "second", "agents"), "Proposed.");
  await code.send("go");
  await expect(code.log).toContainText("Proposed.");

  await code.command("Pillion: Accept All Changes");
  await expect(page.locator(".monaco-workbench")).toContainText("unsaved changes in the notebook editor");
  expect(scratch.read("a.ipynb")).toBe(NOTEBOOK);

  await lines.filter({ hasText: "first" }).click();
  await code.keys("Control+s");
  await expect(code.activeTab).not.toHaveClass(/dirty/);
  await code.command("Pillion: Accept All Changes");
  await expect(lines).toHaveText(["first_mine", "agents"]);
  expect(scratch.read("a.ipynb")).toMatch(/first_mine.*agents/s);
});

import { expect, test } from "./fixture";
import { edit, read } from "./model";

test("chats are searched, resumed, forked, rewound, renamed and exported", async ({ start, model, scratch, page }) => {
  const code = await start({ files: { "a.txt": "one\n" }, config: 'mode = "auto-edit"' });
  await code.openChat();
  await model.script("Of walruses.", read("a.txt"), edit("a.txt", "one", "two"), "Changed.", "Of cabbages.");
  const said = code.log.locator(".user .words");
  const turn = async (prompt: string, answer: string) => {
    await code.send(prompt);
    await expect(code.chat.getByRole("status")).toHaveText(answer);
  };
  await turn("tell a tale", "Of walruses.");
  await turn("change it", "Changed.");
  expect(scratch.read("a.txt")).toBe("two\n");
  await code.send("/new");
  await expect(code.button("Earlier chats")).toBeVisible();
  await turn("another tale", "Of cabbages.");

  await code.command("Pillion: History");
  await expect(code.picker.locator(".monaco-list-row")).toHaveCount(2);
  await code.picker.locator("input").fill("WALRUS");
  await expect(code.picker.locator(".monaco-list-row")).toHaveText([/tell a tale.*walruses/]);
  await code.screenshot("history");
  await code.keys("Enter");
  await expect(said).toHaveText(["tell a tale", "change it"]);

  await code.button("Rewind to before this turn").last().click();
  await expect(code.chat.getByRole("region", { name: "Rewind" }).locator(".added")).toHaveText("+one");
  expect(scratch.read("a.txt")).toBe("two\n");
  await code.screenshot("rewind");
  await code.button(/^Rewind$/).click();
  await expect(said).toHaveText(["tell a tale"]);
  await expect(code.message).toHaveValue("change it");
  expect(scratch.read("a.txt")).toBe("one\n");

  await model.script("A second.", "In the fork.");
  await turn("go on", "A second.");
  await code.button("Fork the chat from here").first().click();
  await expect(said).toHaveText(["tell a tale"]);
  await turn("otherwise", "In the fork.");
  expect((await model.last()).told.join()).not.toContain("go on");

  const press = async (name: string) => {
    const newest = code.picker.locator(".monaco-list-row").first();
    await newest.hover();
    await newest.getByRole("button", { name }).click();
  };
  await code.command("Pillion: History");
  await press("Rename");
  await expect(code.picker).toContainText("Rename the Chat");
  await code.picker.locator("input").fill("The other way");
  await code.keys("Enter");
  await expect(code.picker.locator(".monaco-list-row").first()).toContainText("The other way");
  await press("Export as Markdown");
  await expect(page.locator(".editor-instance .view-lines")).toContainText(/The.other.way.*In.the.fork/);
});

test("the history goes on past its first hundred chats", async ({ start, model, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" } });
  await model.script(...Array<string>(101).fill("Noted."));
  for (let chat = 0; chat <= 100; chat++) scratch.exec(chat === 0 ? "the oldest" : `chat ${chat}`);
  await code.openChat();
  await code.command("Pillion: History");
  const active = code.picker.locator(".monaco-list-row.focused");
  await expect(active).toContainText("chat 100");
  await code.keys("ArrowUp");
  await expect(active).toContainText("Show older chats");
  await code.keys("Enter");
  await expect(active).toContainText("the oldest");
  await code.keys("Enter");
  await expect(code.log.locator(".user .words")).toHaveText(["the oldest"]);
});

test("a reload and a crash keep the chat, the review and the draft", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" } });
  await code.open("a.txt");
  await code.openChat();
  await model.script(read("a.txt"), edit("a.txt", "one", "two"), "Proposed.");
  await code.send("change it");
  await expect(code.log).toContainText("Proposed.");
  await code.message.fill("half a thought");

  await code.reload();
  await expect(code.log).toContainText("Proposed.");
  await expect(code.log.locator(".diff code > *")).toHaveText(["-one", "+two"]);
  await expect(code.message).toHaveValue("half a thought");
  await expect(code.lens("Accept hunk")).toBeVisible();

  await model.script([{ text: "So far" }, { hold: "never" }], "Back again.");
  await code.message.press("Enter");
  await expect(code.log).toContainText("So far");
  await code.send("behind it", "Alt+Enter");
  await expect(code.chat.locator(".queued")).toBeVisible();
  scratch.killHost();
  await expect(code.message).toHaveValue("behind it");
  await code.message.press("Enter");
  await expect(code.log).toContainText("Back again.");
  await code.screenshot("crash");
  await expect(code.log.locator(".user .words")).toHaveText(["change it", "half a thought", "behind it"]);
  await code.lens("Accept hunk").click();
  await expect.poll(() => scratch.read("a.txt")).toBe("two\n");
  await expect(page.locator(".notification-toast")).toHaveCount(0);
});

test("a chat of over 2,000 items draws few, and holds its place", async ({ start, model, scratch, page }) => {
  const code = await start({ files: { "a.txt": "one\n" }, config: 'models."script/one".context_window = 10000000' });
  const steps = Array.from({ length: 100 }, (_, step) => [{ text: `Step ${step}.` }, ...Array(20).fill(read("a.txt"))]);
  await model.script(...steps, "The last.");
  scratch.exec("the first");
  await code.openChat();
  await code.send("/resume");
  await expect(code.log.getByText("The last.")).toBeInViewport();
  expect(await code.log.locator(".item").count()).toBeLessThan(250);

  await code.log.press("Home");
  await expect(code.log.getByText("the first")).toBeInViewport();
  await code.log.hover();
  const step = code.log.getByText("Step 20.");
  await expect(async () => {
    await page.mouse.wheel(0, 500);
    expect(await step.count()).toBe(1);
  }).toPass({ intervals: [0] });
  await step.evaluate((step) => step.scrollIntoView({ block: "center" }));
  const top = async () => Math.round((await step.boundingBox())!.y);
  await expect(step).toBeInViewport();
  const held = await top();
  expect(await code.log.locator(".item").count()).toBeLessThan(250);

  await code.reload();
  await expect.poll(top).toBe(held);

  await model.script([
    { text: "More" },
    { hold: "away" },
    { text: "\n\nand more".repeat(40) },
    { text: "\n\nFinished." },
  ]);
  await code.send("go on");
  await expect(code.log.getByText("More", { exact: true })).toBeInViewport();
  await code.log.hover();
  await page.mouse.wheel(0, -300);
  await expect(code.button("Go to the end")).toBeVisible();
  await model.open("away");
  await expect(code.log.getByText("Finished.")).toBeAttached();
  await expect(code.log.getByText("Step 99.")).toBeInViewport();
  await code.button("Go to the end").click();
  await expect(code.log.getByText("Finished.")).toBeInViewport();
});

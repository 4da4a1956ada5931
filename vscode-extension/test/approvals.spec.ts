import { expect, test } from "./fixture";
import { shell } from "./model";

test("one answer clears a question everywhere", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "a.txt": "one\n" } });
  await code.openChat();
  const ask = { call: "ask", input: { question: "Which colour?", options: ["Red", "Green"] } };
  await model.script(
    [{ hold: "typing" }, shell("echo 1 > first")],
    shell("echo 2 > second"),
    shell("echo 3 > third"),
    ask,
    "Done.",
  );
  await code.send("go");
  await code.open("a.txt");
  await model.open("typing");
  const card = code.chat.getByRole("region", { name: "Approval" });
  const bell = page.locator('[id="pillion.pillion.approval"]');
  const waits = async (command: string) => {
    for (const place of [card, bell]) await expect(place).toContainText(command);
  };

  await waits("echo 1 > first");
  await expect(code.editor).toHaveClass(/focused/);
  await code.quickFix("Allow once");
  await waits("echo 2 > second");
  expect(scratch.read("first")).toBe("1\n");

  await code.keys("Control+Alt+a");
  await expect(code.picker.locator(".monaco-list-row.focused")).toContainText("Show it in the chat");
  await code.screenshot("answer");
  await code.pick("Allow once");
  await waits("echo 3 > third");
  expect(scratch.read("second")).toBe("2\n");

  await code.button("Allow once").dispatchEvent("click", { detail: 2 });
  await card.getByRole("textbox").fill("not that file");
  await code.keys("Enter");
  await expect(bell).toContainText("Which colour?");
  await code.screenshot("question");
  await code.button("Green").press("Enter");
  await expect(code.message).toBeFocused();
  await expect(code.log).toContainText("Done.");
  const [denied, chosen] = (await model.last()).results.slice(-2);
  expect(denied).toContain("not that file");
  expect(chosen).toContain("Green");
  expect(() => scratch.read("third")).toThrow();
  await expect(bell).toBeHidden();
  await expect(code.chat.locator(".approval")).toHaveCount(0);
  // The files that the commands wrote have quick fixes of their own.
  await code.button("Keep all").click();
  await expect(code.review).toHaveCount(0);
  await code.open("a.txt");
  await code.keys("Control+.");
  await expect(page.locator(".monaco-editor-overlaymessage")).toContainText("No code actions");
});

import { expect, test } from "./fixture";
import { read, shell } from "./model";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

test("an answer streams, and can be steered, queued behind and stopped", async ({ start, model }) => {
  const code = await start({ files: { "a.txt": "one\ntwo\nthree\n" } });
  await code.openChat();
  await model.script(
    [
      { think: "Pondering." },
      { text: "Here:\n\n```rust\nfn main() {" },
      { hold: "rest" },
      { text: "}\n```\nSee `a.txt:3`." },
      read("a.txt"),
    ],
    "Steered.",
    [{ text: "Queued." }, { hold: "never" }],
  );
  await code.send("first");
  await expect(code.log.locator("pre .hljs-keyword")).toHaveText("fn");
  await expect(code.log).not.toContainText("Pondering.");
  await code.button("Reasoning").click();
  await expect(code.log).toContainText("Pondering.");

  await code.send("afterwards", "Alt+Enter");
  await code.send("a mistake");
  const waiting = code.chat.locator(".queued");
  await waiting.filter({ hasText: "a mistake" }).getByRole("button").click();
  await expect(code.message).toHaveValue("a mistake");
  await code.send("change course");
  await expect(waiting).toHaveText(["change coursenext step", "afterwardsafter this turn"]);
  await model.open("rest");
  await expect(code.log).toContainText("Queued.");
  expect((await model.last()).told).toEqual(["first", "change course", "afterwards"]);
  await expect(code.log.getByRole("group", { name: "Read a.txt, done" })).toBeVisible();

  await code.send("unsent", "Alt+Enter");
  await expect(waiting).toHaveCount(1);
  await code.message.press("Escape");
  await expect(code.message).toHaveValue("unsent");
  await expect(code.button("Stop")).toHaveCount(0);
  await expect(code.chat.getByRole("status")).toContainText(/cancel|stop/i);

  await code.message.fill("");
  await code.keys("ArrowUp", "ArrowUp");
  await expect(code.message).toHaveValue("change course");
  await code.button("a.txt:3").click();
  await expect(code.statusBar).toContainText("Ln 3, Col 1");
});

test("a message carries mentions, the selection, problems and an image, to the chosen model", async ({
  start,
  model,
  page,
}) => {
  const code = await start({
    files: { "deep/notes.txt": "remember\n", "bad.json": '{\n"a" 1\n}\n' },
    config: 'models."script/two" = {}',
  });
  await code.open("bad.json");
  await expect(code.editor.locator(".squiggly-error")).toBeVisible();
  await code.keys("ArrowDown", "Shift+End", "Control+Alt+p");
  await expect(code.message).toBeFocused();
  await expect(code.button("bad.json:2")).toBeVisible();

  for (const [picker, choice] of [
    ["Mode", "plan"],
    ["Model", "script/two"],
    ["Effort", "high"],
  ]) {
    await code.button(`${picker}:`).click();
    await code.pick(choice);
    await expect(code.button(`${picker}: ${choice}`)).toBeVisible();
  }

  await code.message.focus();
  await page.keyboard.type("/usa");
  await code.keys("Tab");
  await expect(code.message).toHaveValue("/usage ");
  await code.message.fill("");
  await page.keyboard.type("see @diagnostics and @dnot");
  await expect(code.chat.getByRole("option")).toHaveText([/^@deep\/notes.txt/]);
  await code.keys("Enter");
  await expect(code.message).toHaveValue("see @diagnostics and @deep/notes.txt ");

  const paste = (name: string, type: string) =>
    code.message.evaluate(
      (box, [name, type, data]) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))], name, { type }));
        box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
      },
      [name, type, PIXEL],
    );
  await paste("a.pdf", "application/pdf");
  await expect(code.chat.getByRole("alert")).toContainText("a.pdf is no PNG");
  await paste("a.png", "image/png");
  await expect(code.button("Remove image 1")).toBeVisible();

  await model.script("Seen.");
  await code.keys("Enter");
  await expect(code.chat.getByRole("status")).toHaveText("Seen.");
  await expect(code.log.getByRole("img", { name: "Image 1" })).toBeVisible();
  const request = await model.last();
  expect(request).toMatchObject({ model: "two", images: 1 });
  for (const part of ["remember", "Colon expected", "selected this, at bad.json:2-2", '"a" 1']) {
    expect(request.told.join()).toContain(part);
  }
});

test("what a model or a command says stays text", async ({ start, model, page }) => {
  const code = await start({ config: 'mode = "full-auto"' });
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  await code.openChat();
  const html = `<img src="${model.url}/leak" onerror="document.body.remove()"><script>document.body.remove()</script>`;
  const links = `[run](command:workbench.action.terminal.new) [script](javascript:alert(1)) [app](vscode://x/y) ![pixel](${model.url}/leak)`;
  await model.script(shell(`echo '${html}'`), `${html}\n\n${links}\n\n\`\`\`constructor\n${html}\n\`\`\`\n\nThe end.`);
  await code.send(html);
  await expect(code.log).toContainText("The end.");
  for (const place of [".user .words", ".output", ".markdown p", ".code pre"]) {
    await expect(code.log.locator(place).first()).toHaveText(html);
  }
  await expect(code.log.locator("img, script, .link")).toHaveCount(0);
  const hrefs = await code.log.locator("a").evaluateAll((links) => links.map((link) => link.getAttribute("href")));
  expect(new Set(hrefs)).toEqual(new Set([`${model.url}/leak`]));
  expect(requested.filter((url) => url.includes("/leak"))).toEqual([]);

  // The policy would hold even if the rendering did not.
  const refused = await code.log.evaluate(
    (log, url) =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        log.append(Object.assign(new Image(), { src: url }));
      }),
    `${model.url}/leak`,
  );
  expect(refused).toBe("img-src");
});

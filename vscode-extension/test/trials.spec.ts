import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

const PRICE = "total() {\n  echo $(($1 + $2))\n}\n";
const TEST = '. ./price.sh\n[ "$(total 3 250)" = 750 ] || { echo "wrong: $(total 3 250)"; exit 1; }\n';

test("a fix is tested before it is accepted, after one question", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { "price.sh": PRICE } });
  await code.open("price.sh");
  await code.openChat();
  await model.script(
    read("price.sh"),
    [{ call: "write", input: { path: "test.sh", content: TEST } }, shell("sh test.sh")],
    [{ hold: "failed" }, edit("price.sh", "$1 + $2", "$1 * $2"), shell("sh ./test.sh")],
    "It passes now.",
  );
  await code.send("Fix the total");
  await expect(code.approval).toContainText("Try this on the proposals?");
  await expect(code.button("Try on the proposals")).toHaveClass("primary");
  await code.screenshot("trial-question");
  await code.button("Always try").click();

  const lastRun = code.review.getByRole("status");
  await expect(lastRun).toHaveText("On this text, `sh test.sh` exited with code 1.");
  await model.open("failed");
  await expect(code.log).toContainText("It passes now.");
  await expect(lastRun).toHaveText("On this text, `sh ./test.sh` passed.");
  await code.screenshot("trial-passed");
  expect(readFileSync(join(scratch.project, "price.sh"), "utf8")).toBe(PRICE);
  expect(existsSync(join(scratch.project, "test.sh"))).toBe(false);

  await code.open("price.sh");
  await page.keyboard.type("#");
  await expect(lastRun).toHaveText("The text has changed since `sh ./test.sh` passed.");
  await page.keyboard.press("Backspace");
  await expect(lastRun).toHaveText("On this text, `sh ./test.sh` passed.");

  await code.button("Accept all").click();
  await code.shows(PRICE.replace("+", "*"));
  await expect(code.review).toBeHidden();
});

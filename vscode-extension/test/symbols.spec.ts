// The tool `symbols`, with VS Code's own TypeScript server.

import { utimesSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixture";
import { edit, read } from "./model";

const CART = `export class Cart {
  /** Adds it all up. */
  total(): number {
    return 1;
  }
}

export class Order {
  total(): string {
    return "total";
  }
}
`;
const MAIN = `import { Cart } from "./cart";\n\nexport const sum = ["😀é", new Cart().total()];\n`;
const REPORT = `\ufeffimport { Cart, Order } from "../cart";\r
export function report(cart: Cart, order: Order) {\r
  return ["😀é", order.total(), cart.total()];\r
}`;
const files = { "cart.ts": CART, "main.ts": MAIN, "lib/report.ts": REPORT, "tsconfig.json": "{}\n" };

const symbols = (action: string, name: string, more = {}) => ({ call: "symbols", input: { action, name, ...more } });

test("with no file open, every action is answered and no tab opens", async ({ start, model, page, scratch }) => {
  const code = await start({ files: { ...files, "tool.rb": "def tidy\nend\n" }, config: 'mode = "auto-edit"' });
  // A file that was just written would be loaded for the server.
  for (const name of Object.keys(files)) utimesSync(join(scratch.project, name), 0, 0);
  await code.openChat();
  const late = `import { Cart } from "./cart";\nexport const late = new Cart().total();\n`;
  await model.script(
    symbols("references", "Cart.total"),
    symbols("definition", "total", { path: "main.ts", line: 3 }),
    symbols("hover", "total", { path: "main.ts" }),
    symbols("search", "tota"),
    symbols("definition", "tidy"),
    symbols("rename", "cart", { path: "main.ts", line: 1, new_name: "basket" }),
    { call: "write", input: { path: "late.ts", content: late } },
    symbols("rename", "Cart.total", { new_name: "amount" }),
    symbols("references", "amount"),
    "It is renamed.",
  );
  await code.send("Rename the total");
  await expect(code.log).toContainText("It is renamed.", { timeout: 60_000 });
  const [uses, definition, hover, search, ruby, moved, , renamed, usesAfter] = (await model.last()).results;
  expect(uses).toContain('lib/report.ts\n3 in report: return ["😀é", order.total(), cart.total()];\nmain.ts\n3');
  expect(uses).toContain("The word also stands at cart.ts:9,10 lib/report.ts:3\n");
  expect(definition).toBe("cart.ts, Cart.total\n3\t  total(): number {\n4\t    return 1;\n5\t  }\n");
  expect(hover).toContain("Cart.total(): number");
  expect(hover).toContain("Adds it all up.");
  expect(search).toBe("cart.ts\n3 in Cart.total: total(): number {\n9 in Order.total: total(): string {\n");
  expect(ruby).toContain("[By text only, since no language server answers.]\ntool.rb\n1\tdef tidy");
  expect(moved).toContain("would also move, create or delete files");
  expect(renamed).toContain("Changed: cart.ts:3 late.ts:2 lib/report.ts:3 main.ts:3\n");
  expect(usesAfter).toContain("late.ts\n2");
  expect(usesAfter).not.toMatch(/also stands|older text/);
  expect(scratch.read("lib/report.ts")).toBe(REPORT.replace("cart.total", "cart.amount"));
  expect(scratch.read("cart.ts")).toBe(CART.replace("total", "amount"));
  await expect(page.locator(".tabs-container .tab")).toHaveCount(0);
});

test("a rename arrives as hunks, over unsaved typing", async ({ start, model, page, scratch }) => {
  const code = await start({ files });
  await code.open("main.ts");
  await page.keyboard.type("\n");
  await code.openChat();
  await model.script(symbols("rename", "total", { path: "main.ts", line: 4, new_name: "amount" }), "It is proposed.");
  await code.send("Rename the total");
  await expect(code.log).toContainText("It is proposed.", { timeout: 60_000 });
  expect((await model.last()).results[0]).toContain("Changed: cart.ts:3 lib/report.ts:3 main.ts:4\n");
  expect(scratch.read("cart.ts")).toBe(CART);
  await code.screenshot("rename");
  await code.button("Accept all").click();
  await code.shows(`\n${MAIN.replace("total", "amount")}`);
  await expect.poll(() => scratch.read("cart.ts")).toBe(CART.replace("total", "amount"));
  await expect(page.locator(".tabs-container .tab")).toHaveCount(1);
});

test("after a rename, TypeScript has the new text of closed files", async ({ start, model, page, scratch }) => {
  const code = await start({ files, config: 'mode = "auto-edit"' });
  for (const name of Object.keys(files)) utimesSync(join(scratch.project, name), 0, 0);
  await code.open("main.ts");
  await code.openChat();
  await model.script(
    symbols("rename", "Cart.total", { new_name: "amount" }),
    read("main.ts"),
    edit("main.ts", "];\n", "];\nnew Cart().total();\n"),
    "It is renamed.",
  );
  await code.send("Rename the total");
  await expect(code.log).toContainText("It is renamed.", { timeout: 60_000 });
  await code.command("Problems: Focus on Problems View");
  await expect(page.locator(".markers-panel")).toContainText("Property 'total' does not exist");
  await expect(page.locator(".markers-panel")).not.toContainText("'amount'");
});

// One piece of work with all that the extension draws, in each theme and in a narrow sidebar.

import { expect, test } from "./fixture";
import { edit, read, shell } from "./model";

const CART = `"""A shopping cart."""

from dataclasses import dataclass


@dataclass
class Item:
    name: str
    cents: int
    count: int = 1


def total(items: list[Item]) -> int:
    return sum(item.cents for item in items)


def discounted(cents: int, percent: int) -> int:
    return cents - cents * percent / 100


def receipt(items: list[Item]) -> str:
    lines = [f"{item.name}: {item.cents}" for item in items]
    return "\\n".join(lines)
`;

const plan = (...statuses: string[]) => ({
  call: "todo",
  input: {
    todos: ["Find the wrong totals", "Mend them", "Run the tests"].map((content, at) => ({
      content,
      status: statuses[at],
    })),
  },
});

for (const [name, theme, width] of [
  ["dark", "Dark Modern", 420],
  ["light", "Light Modern", 420],
  ["narrow", "Default High Contrast", 190],
] as const) {
  test(`nothing overflows: ${name}`, async ({ start, model, page }) => {
    const config = 'models."script/one" = { context_window = 32000, price = { input = 3, output = 15 } }';
    const code = await start({ files: { "cart.py": CART }, config, settings: { "workbench.colorTheme": theme } });
    await code.open("cart.py");
    await code.openChat();
    const sidebar = (await page.locator(".part.sidebar").boundingBox())!;
    await page.mouse.move(sidebar.x + sidebar.width, 400);
    await page.mouse.down();
    await page.mouse.move(sidebar.x + width, 400, { steps: 4 });
    await page.mouse.up();
    await page.mouse.move(900, 720);
    await code.screenshot(`${name}-empty`);

    const checked = `    if not 0 <= percent <= 100:\n        raise ValueError(f"no such discount: {percent}%")\n    return cents - cents * percent // 100\n`;
    await model.script(
      [{ think: "The totals come from cart.py." }, plan("in_progress", "pending", "pending"), read("cart.py")],
      [
        { text: "`total` ignores the count, and `discounted` returns a **float** at `cart.py:18`." },
        edit("cart.py", "sum(item.cents for", "sum(item.cents * item.count for"),
        edit("cart.py", "    return cents - cents * percent / 100\n", checked),
        plan("completed", "completed", "in_progress"),
      ],
      [{ hold: "reviewed" }, shell("python3 -c 'import cart; print(cart.discounted(999, 10))'")],
      [plan("completed", "completed", "completed")],
      "## Done\n\n| Call | Was | Is |\n|---|--:|--:|\n| `discounted(999, 10)` | 899.1 | 900 |\n\n1. The count is used.\n2. Cents stay whole:\n\n```python\nassert discounted(999, 10) == 900  # rounds in the shop's favour\n```",
    );
    await code.send("The cart's totals are wrong. Find out why.");
    await expect(code.lens("Accept hunk")).toHaveCount(2);
    await expect(code.panes).toContainText("raise ValueError");
    await expect(code.chat.getByRole("region", { name: "Plan" })).toContainText("2 of 3");
    const overflow = () =>
      code.chat.locator("main").evaluate((main) => {
        const boxes = [main, ...main.querySelectorAll(".log, .trays, .composer, .approval")];
        return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className);
      });
    expect(await overflow()).toEqual([]);
    await code.screenshot(`${name}-review`);

    await code.button("Accept all").click();
    await expect(code.lens("Accept hunk")).toHaveCount(0);
    await model.open("reviewed");
    await expect(code.button("Allow once")).toBeVisible();
    expect(await overflow()).toEqual([]);
    await code.screenshot(`${name}-approval`);

    await code.button("Allow once").click();
    await expect(code.button("Copy the answer")).toBeInViewport();
    await expect(code.log.locator(".output")).toHaveText("900");
    await code.message.fill("/");
    await expect(code.chat.getByRole("option").first()).toBeVisible();
    await code.screenshot(`${name}-commands`);
    await code.message.fill("");
    expect(await overflow()).toEqual([]);
    await code.screenshot(`${name}-answer`);
  });
}

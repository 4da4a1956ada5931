// What the chat's length costs: `tests/run vscode-bench`. It prints its figures and judges none.

import { expect, test } from "./fixture";
import { read } from "./model";

const PARAGRAPH =
  "The **total** in `cart.py:14` ignores the count:\n\n```python\nreturn sum(item.cents * item.count for item in items)\n```\n\n";

for (const steps of [2, 200]) {
  test(`a chat of ${steps * 10} items`, async ({ start, model, scratch, page }) => {
    const code = await start({ files: { "a.txt": "one\n" }, config: 'models."script/one".context_window = 10000000' });
    await model.script(
      ...Array(steps).fill([{ think: "Hm." }, { text: PARAGRAPH.repeat(3) }, ...Array(8).fill(read("a.txt"))]),
      "The last.",
    );
    scratch.exec("--max-steps", "300", "go");
    await code.openChat();

    const began = Date.now();
    await code.send("/resume");
    await code.log.getByText("The last.").waitFor();
    console.log(`opening: ${Date.now() - began} ms`);

    const frames = async (name: string, work: () => Promise<void>) => {
      const times = await code.log.evaluateHandle(() => {
        const times: number[] = [];
        const note = () => Object.isFrozen(times) || (times.push(performance.now()) && requestAnimationFrame(note));
        note();
        return times;
      });
      await work();
      const seen = await times.evaluate((times) => Object.freeze(times));
      const gaps = seen
        .slice(1)
        .map((time, at) => time - seen[at])
        .sort((a, b) => a - b);
      const share = (part: number) => Math.round(gaps[Math.floor((gaps.length - 1) * part)]);
      console.log(`${name}: ms between frames: median ${share(0.5)}, 95% ${share(0.95)}, most ${share(1)}`);
    };

    const chunks = PARAGRAPH.repeat(30).match(/[^]{1,12}/g)!;
    await model.script([...chunks.flatMap((text, at) => [{ hold: `${at}` }, { text }]), { text: "Finished." }]);
    await code.send("go on");
    await frames("streaming", async () => {
      for (const at of chunks.keys()) await Promise.all([model.open(`${at}`), page.waitForTimeout(10)]);
      await expect(code.log.getByText("Finished.")).toBeInViewport();
    });
    await frames("typing", () => code.message.pressSequentially("the quick brown fox ".repeat(5), { delay: 30 }));
    await code.log.hover();
    await frames("scrolling", async () => {
      for (let turn = 0; turn < 100; turn++) await Promise.all([page.mouse.wheel(0, -150), page.waitForTimeout(30)]);
    });
  });
}

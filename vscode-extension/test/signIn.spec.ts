import type { Page } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { expect, test as base } from "./fixture";
import { target } from "./model";

/** The address of the stand-in for OpenAI's sign-in server. */
const test = base.extend<{ issuer: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  issuer: async ({}, use) => {
    const child = spawn(join(target, "debug/pillion-chatgpt-issuer"), { env: {}, stdio: ["pipe", "pipe", "inherit"] });
    const [url] = await once(createInterface(child.stdout), "line");
    await use(url);
    child.stdin.end();
  },
});

const onThePlan = (url: string) =>
  `model = "chatgpt/one"\nproviders.chatgpt = { preset = "chatgpt", base_url = "${url}" }\n`;

/** VS Code asks before it opens a link. */
const answerLinkQuestion = (page: Page, name: string) =>
  page.locator(".monaco-dialog-box").getByRole("button", { name, exact: true }).click();

test("the chat's button signs in with ChatGPT through the browser", async ({ start, model, page, scratch, issuer }) => {
  scratch.configure(onThePlan(model.url));
  const code = await start({ variables: { PILLION_CHATGPT_ISSUER: issuer } });
  await code.openChat();
  await code.send("hi");
  await expect(code.button("Continue with ChatGPT")).toBeVisible();
  await expect(code.button("Set API Key")).toHaveCount(0);
  await code.screenshot("needs-sign-in");
  const opened = page.context().waitForEvent("page");
  await code.button("Continue with ChatGPT").click();
  await answerLinkQuestion(page, "Open");
  await expect((await opened).locator("body")).toContainText("You are logged in.");
  await expect(code.notification).toContainText("You are signed in to ChatGPT as ada@example.invalid.");
  await expect(code.button("Continue with ChatGPT")).toHaveCount(0);

  await model.script("Hello.");
  await code.send("hi");
  await expect(code.log).toContainText("Hello.");
  expect((await model.last()).key).toBe("Bearer plan-access-1");

  await code.command("Pillion: Sign Out of ChatGPT");
  await expect(page.getByText("You are signed out of ChatGPT.").first()).toBeVisible();
  await code.send("again");
  await expect(code.button("Continue with ChatGPT")).toBeVisible();
});

test("a sign-in is cancelled with Escape, or ends with a pasted address", async ({
  start,
  model,
  page,
  scratch,
  issuer,
}) => {
  scratch.configure(onThePlan(model.url));
  const code = await start({ variables: { PILLION_CHATGPT_ISSUER: issuer } });
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const copied = () => page.evaluate<string>("navigator.clipboard.readText()");
  const begin = async () => {
    await page.evaluate("navigator.clipboard.writeText('')");
    await code.command("Pillion: Sign In with ChatGPT");
    await answerLinkQuestion(page, "Cancel");
    await code.picker.getByLabel("Copy the Sign-in Link").click();
    await expect.poll(copied).toContain("/authorize?");
    return (await fetch(await copied(), { redirect: "manual" })).headers.get("location")!;
  };
  const paste = async (address: string) => {
    await code.picker.locator("input[type=text]").fill(address);
    await code.keys("Enter");
  };

  const cancelled = await begin();
  await code.keys("Escape");
  await expect.poll(() => fetch(new URL(cancelled).origin).then(String, () => "closed")).toBe("closed");

  const address = await begin();
  await code.screenshot("sign-in");
  await paste(cancelled);
  await expect(code.picker).toContainText("is from another login");
  await paste(address);
  await expect(code.notification).toContainText("chatgpt/one runs on your plan.");
  await expect(code.picker).toBeHidden();
});

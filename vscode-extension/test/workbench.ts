// What a user does in VS Code, and where they look.

import { expect, type Page } from "@playwright/test";
import { join } from "node:path";

export class Workbench {
  constructor(readonly page: Page) {}

  get chat() {
    return this.page.frameLocator('iframe.webview.ready[src*="purpose=webviewView"]').frameLocator("#active-frame");
  }
  get message() {
    return this.chat.getByRole("textbox", { name: "Message" });
  }
  get log() {
    return this.chat.getByRole("log");
  }
  get statusBar() {
    return this.page.locator(".statusbar");
  }
  get editor() {
    return this.page.locator(".editor-group-container.active .editor-instance .monaco-editor").first();
  }
  get activeTab() {
    return this.page.locator(".editor-group-container.active .tab.active");
  }
  get picker() {
    return this.page.locator(".quick-input-widget");
  }
  get terminal() {
    return this.page.locator(".terminal-wrapper.active .xterm-rows");
  }
  get panes() {
    return this.editor.locator(".review-widget .comment-body");
  }
  get notification() {
    return this.page.locator(".notification-toast");
  }
  get review() {
    return this.chat.getByRole("region", { name: "Review" });
  }
  get turnChanges() {
    return this.chat.getByRole("region", { name: "Changed files" });
  }
  /** The user's messages in the transcript. */
  get prompts() {
    return this.log.locator(".user .words");
  }
  get queued() {
    return this.chat.locator(".queued .title");
  }
  get approval() {
    return this.chat.getByRole("region", { name: "Approval" });
  }

  statusItem(id: "agent" | "approval" | "chats") {
    return this.page.locator(`[id="pillion.pillion.${id}"]`);
  }
  button(name: string | RegExp) {
    return this.chat.getByRole("button", { name });
  }
  lens(title: string) {
    return this.editor.locator(".codelens-decoration a", { hasText: title });
  }
  tab(name: string) {
    return this.page.locator(".tab", { hasText: name });
  }

  async ready() {
    await expect(this.page.locator('[id="pillion.pillion.agent"]')).toBeVisible({ timeout: 90_000 });
  }

  async reload() {
    const loaded = this.page.waitForEvent("load");
    await this.command("Developer: Reload Window");
    await loaded;
    await this.ready();
  }

  async pick(text: string | RegExp) {
    await this.picker.locator(".monaco-list-row", { hasText: text }).first().click();
  }

  /** Types into the command palette's box. */
  async quickOpen(text: string) {
    await this.page.keyboard.press("F1");
    await this.picker.locator("input").fill(text);
  }

  async command(title: string) {
    await this.quickOpen(`>${title}`);
    await this.pick(title);
  }

  async open(name: string) {
    await this.quickOpen(name);
    await this.pick(name.split("/").at(-1)!);
    await expect(this.activeTab).toContainText(name.split("/").at(-1)!);
    await expect(this.editor).toHaveClass(/focused/);
  }

  /** Opens a JavaScript file, and waits until VS Code's own formatter for it has started. */
  async openFormattable(name: string) {
    await this.open(name);
    await expect(async () => {
      await this.quickOpen(">Format Document");
      const offered = this.picker.locator(".label-name", { hasText: /^Format Document$/ });
      await expect(offered)
        .toBeVisible({ timeout: 1000 })
        .finally(() => this.keys("Escape"));
    }).toPass({ timeout: 90_000 });
    await expect(this.editor).toHaveClass(/focused/);
  }

  /** Rewinds the latest turn, with the button of the preview that has this name. */
  async rewind(choice = /^Rewind$/) {
    await this.button("Rewind to before this turn").last().click();
    await this.button(choice).click();
  }

  async keys(...keys: string[]) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async openChat() {
    await this.page.locator('[id="pillion.pillion.agent"]').click();
    await expect(this.message).toBeFocused();
    // The item's tooltip would come up over the message box.
    await this.page.mouse.move(640, 10);
  }

  async send(text: string, key = "Enter") {
    await this.message.fill(text);
    await this.message.press(key);
  }

  /** Queues each message behind the running turn. */
  async queue(...texts: string[]) {
    for (const text of texts) {
      await this.send(text, "Alt+Enter");
      await expect(this.queued.last()).toHaveText(text);
    }
  }

  async newChat() {
    await this.command("Pillion: New Chat");
    await expect(this.button("Earlier chats")).toBeVisible();
  }

  /** Opens the chat that began with this prompt, from the history. */
  async switchTo(prompt: string) {
    await this.command("Pillion: History");
    await expect(this.picker).toContainText(/Pillion: History.*(just now|ago)/s);
    await this.pick(prompt);
    await expect(this.prompts.first()).toHaveText(prompt);
  }

  /** The page holds lenses in the order in which they came, which need not be that of their lines. */
  async clickTopLens(title: string) {
    const tops = await this.lens(title).evaluateAll((lenses) => lenses.map((lens) => lens.getBoundingClientRect().top));
    await this.lens(title)
      .nth(tops.indexOf(Math.min(...tops)))
      .click();
  }

  async quickFix(title: string) {
    const row = this.page.locator(".action-widget .monaco-list-row", { hasText: title }).first();
    const refusal = this.page.getByText("No code actions available").first();
    // Right after the cursor has moved, VS Code may answer that there are none, though its light bulb then shows them.
    await expect(async () => {
      await this.keys("Control+.");
      await expect(row.or(refusal).first()).toBeVisible();
      expect(await row.isVisible()).toBe(true);
    }).toPass();
    // The menu ignores the pointer until it has moved.
    await row.hover({ force: true });
    await row.click();
  }

  /** The editor's lines that are in view, without the words that are only drawn into them. */
  text() {
    return this.editor.evaluate((editor) => {
      const lines = [...editor.querySelector(".view-lines")!.children] as HTMLElement[];
      lines.sort((a, b) => a.offsetTop - b.offsetTop);
      return lines.map((line) => line.textContent!.replaceAll("\u00a0", " ")).join("\n");
    });
  }

  async shows(text: string) {
    await expect.poll(() => this.text()).toBe(text);
  }

  /** Only if PILLION_SCREENSHOTS names a folder. */
  async screenshot(name: string) {
    const folder = process.env.PILLION_SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name}.png`) });
  }
}

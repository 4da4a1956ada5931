// Providers' keys. They live in VS Code's secret storage, and the server is lent them while it runs.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as vscode from "vscode";

import type { Server } from "./server";
import { label, messageOf, unlinked } from "./words";

/** One secret holds them all, since a secret storage cannot be listed before VS Code 1.105. */
const SECRET = "keys";

export class Keys {
  private lent: string[] = [];

  constructor(
    private readonly server: Server,
    private readonly secrets: vscode.SecretStorage,
  ) {
    server.prepare(async (request) => {
      for (const params of await this.changes()) await request("_pillion/key", params);
    });
  }

  /** Another window may change them too. */
  follow(): vscode.Disposable {
    return this.secrets.onDidChange(() => void this.lend().catch(() => undefined));
  }

  /** Resolves to whether a key was kept. */
  async enter(): Promise<boolean> {
    const { providers } = await this.server.request("_pillion/providers", {});
    const choices = providers
      .filter(({ signsIn }) => !signsIn)
      .map((provider) => {
        return { provider, label: label(provider.title), description: provider.key ? `has ${provider.key}` : "" };
      });
    const title = "Pillion: Set API Key";
    const choice = await vscode.window.showQuickPick(choices, { title, placeHolder: "Whose key is it?" });
    if (!choice) return false;
    const { name: provider, keyPage } = choice.provider;
    let prompt = keyPage ? `Keys are made at [${new URL(keyPage).host}](${keyPage}).` : "";
    for (;;) {
      const placeHolder = `The key for ${choice.provider.title}`;
      const typed = await vscode.window.showInputBox({
        title,
        prompt,
        placeHolder,
        password: true,
        ignoreFocusOut: true,
      });
      if (typed === undefined) return false;
      const key = typed.trim();
      try {
        await this.server.request("_pillion/key", { provider, key, check: true });
      } catch (error) {
        prompt = unlinked(`${messageOf(error)} Nothing was saved.`);
        continue;
      }
      await this.secrets.store(
        SECRET,
        JSON.stringify({ ...(await this.stored({ mustBeRead: true })), [provider]: key }),
      );
      return true;
    }
  }

  async forget(): Promise<void> {
    const stored = Object.entries(await this.stored());
    const placeHolder = stored.length > 0 ? "Forget whose key?" : "VS Code keeps no key for Pillion";
    const chosen = await vscode.window.showQuickPick(
      stored.map(([provider]) => provider),
      { placeHolder },
    );
    if (chosen === undefined) return;
    await this.secrets.store(SECRET, JSON.stringify(Object.fromEntries(stored.filter(([name]) => name !== chosen))));
    await this.lend();
  }

  private async lend(): Promise<void> {
    for (const params of await this.changes()) await this.server.request("_pillion/key", params);
  }

  private async changes(): Promise<{ provider: string; key: string | undefined }[]> {
    const stored = await this.stored();
    const providers = new Set([...this.lent, ...Object.keys(stored)]);
    this.lent = Object.keys(stored);
    return [...providers].map((provider) => ({ provider, key: stored[provider] }));
  }

  private async stored({ mustBeRead = false } = {}): Promise<Record<string, string>> {
    try {
      return JSON.parse((await this.secrets.get(SECRET)) ?? "{}") as Record<string, string>;
    } catch (error) {
      // Or a new key would replace those that could not be read.
      if (mustBeRead && !(error instanceof SyntaxError)) throw error;
      // A locked keyring must not keep Pillion from starting with its other keys.
      this.server.log.warn(
        `Cannot read the secret storage: ${error instanceof SyntaxError ? "it is damaged" : messageOf(error)}`,
      );
      return {};
    }
  }
}

export async function openSettingsFile(server: Server): Promise<void> {
  const { settingsFile } = await server.request("_pillion/providers", {});
  mkdirSync(dirname(settingsFile), { recursive: true });
  writeFileSync(settingsFile, "", { flag: "a" });
  await vscode.window.showTextDocument(vscode.Uri.file(settingsFile));
}

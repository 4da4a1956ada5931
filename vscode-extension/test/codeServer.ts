// A real VS Code, as code-server, with a scratch home and nothing that calls out.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoUpdate": false,
  "extensions.autoCheckUpdates": false,
  "workbench.enableExperiments": false,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  "chat.disableAIFeatures": true,
  "terminal.integrated.gpuAcceleration": "off",
  "files.autoSave": "off",
  "editor.quickSuggestions": { other: "off" },
  "typescript.disableAutomaticTypeAcquisition": true,
  "editor.minimap.enabled": false,
};

export function installedProgram() {
  const extensions = process.env.PILLION_EXTENSIONS!;
  const name = readdirSync(extensions).find((name) => name.startsWith("pillion."))!;
  return join(extensions, name, "bin/pillion");
}

export function codeServer(top: string) {
  const prefix = process.env.PILLION_CODE_SERVER;
  if (!prefix) throw new Error("Run this suite with `tests/run vscode`.");
  // conda's wrapper splits arguments at spaces.
  const entry = join(prefix, "share/code-server/out/node/entry.js");
  return {
    node: join(prefix, "bin/node"),
    args: [entry, "--user-data-dir", join(top, "data"), "--extensions-dir", process.env.PILLION_EXTENSIONS!],
    env: {
      PATH: process.env.PATH,
      LANG: "C.UTF-8",
      HOME: join(top, "user"),
      EXTENSIONS_GALLERY: "{}",
      PILLION_HOME: join(top, "home"),
      PILLION_OFFLINE: "1",
    },
  };
}

export async function startCodeServer(
  top: string,
  settings: object,
  asksForTrust: boolean,
  variables: Record<string, string>,
) {
  const settingsFile = join(top, "data/User/settings.json");
  mkdirSync(join(top, "data/User"), { recursive: true });
  writeFileSync(settingsFile, `${JSON.stringify({ ...SETTINGS, ...settings }, null, 4)}\n`);
  const { node, args, env } = codeServer(top);
  const flags = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
  if (!asksForTrust) flags.push("--disable-workspace-trust");
  const child = spawn(node, [...args, ...flags], {
    env: { ...env, ...variables },
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  const url = await new Promise<string>((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => {
      const url = /listening on (http:\S+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
    void exited.then(() => reject(new Error("code-server has ended")));
  });
  const stop = async () => {
    process.kill(-child.pid!, "SIGKILL");
    await exited;
  };
  return { url, settingsFile, pid: child.pid!, stop };
}

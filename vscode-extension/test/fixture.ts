// Each test gets a scratch project, a scripted model and a VS Code of its own.

import { test as base, expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { cpSync, lstatSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { installedProgram, startCodeServer } from "./codeServer";
import { type Model, startModel } from "./model";
import { Neovim } from "./neovim";
import { Workbench } from "./workbench";

export { expect };

interface Setup {
  files?: Record<string, string | Buffer>;
  /** Pillion's own, besides the scripted model. */
  config?: string;
  settings?: object;
  asksForTrust?: boolean;
  /** Added to the environment of VS Code, and so of Pillion. */
  variables?: Record<string, string>;
  /** Subfolders of the project, as a multi-root workspace. */
  folders?: string[];
}

class Scratch {
  readonly top = realpathSync(mkdtempSync(join(tmpdir(), "pillion-")));
  /** A space and an accent, so that every test covers them. */
  readonly project = join(this.top, "my projét");
  readonly home = join(this.top, "home");
  /** The program that the installed extension runs, since an editor meets only a host of its own version. */
  readonly program = installedProgram();
  codeServer: Awaited<ReturnType<typeof startCodeServer>> | undefined;

  write(name: string, text: string | Buffer) {
    mkdirSync(dirname(join(this.project, name)), { recursive: true });
    writeFileSync(join(this.project, name), text);
  }

  read(name: string) {
    return readFileSync(join(this.project, name), "utf8");
  }

  configure(text: string) {
    writeFileSync(join(this.home, "config.toml"), text);
  }

  /** Runs the command line in the project, and returns what it prints. */
  pillion(...args: string[]) {
    const env = { HOME: join(this.top, "user"), PILLION_HOME: this.home, PILLION_OFFLINE: "1" };
    return execFileSync(this.program, args, { cwd: this.project, env, stdio: "pipe", encoding: "utf8" });
  }

  /** Runs a turn outside the editor. */
  exec(...args: string[]) {
    this.pillion("exec", ...args);
  }

  /** The process ids of this test's hosts. */
  hosts() {
    const rows: { pid: number }[] = JSON.parse(this.pillion("host", "list", "--json"));
    return rows.map(({ pid }) => pid);
  }

  killHost() {
    const hosts = this.hosts();
    expect(hosts).toHaveLength(1);
    process.kill(hosts[0], "SIGKILL");
  }

  /** The processes under this test's code-server whose command lines match. */
  processes(command: RegExp) {
    const rows = execFileSync("ps", ["-eo", "pid=,pgid=,args="], { encoding: "utf8" }).split("\n");
    const ours = rows.filter((row) => command.test(row)).map((row) => /^\s*(\d+)\s+(\d+) /.exec(row));
    return ours.filter((row) => Number(row?.[2]) === this.codeServer?.pid).map((row) => Number(row![1]));
  }

  servers() {
    return this.processes(/pillion lsp$/);
  }
}

function isNoSocket(path: string) {
  return !lstatSync(path).isSocket();
}

interface Fixtures {
  model: Model;
  scratch: Scratch;
  start: (setup?: Setup) => Promise<Workbench>;
  /** Opens a file of the project in Neovim. */
  startNeovim: (file: string) => Promise<Neovim>;
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  model: async ({}, use, info) => {
    const model = await startModel();
    await use(model);
    const wasUsedUp = await model.stop();
    if (info.status === "passed")
      expect(wasUsedUp, "the model was asked for all of its script, and no more").toBe(true);
  },
  scratch: async ({ model }, use, info) => {
    const scratch = new Scratch();
    for (const folder of [scratch.project, scratch.home]) mkdirSync(folder);
    scratch.configure(`model = "script/one"\nproviders.script.base_url = "${model.url}"\n`);
    await use(scratch);
    await scratch.codeServer?.stop();
    scratch.pillion("host", "stop");
    // Pillion's log and history say what led to a failure that does not come again.
    if (info.status !== "passed")
      cpSync(scratch.home, info.outputPath("home"), { recursive: true, filter: isNoSocket });
    rmSync(scratch.top, { recursive: true, maxRetries: 5 });
  },
  startNeovim: async ({ scratch }, use) => {
    const started: Neovim[] = [];
    await use(async (file) => {
      const neovim = new Neovim(scratch, file);
      started.push(neovim);
      await neovim.ready();
      return neovim;
    });
    for (const neovim of started) await neovim.stop();
  },
  start: async ({ page, scratch }, use) => {
    await use(
      async ({ files = {}, config = "", settings = {}, asksForTrust = false, variables = {}, folders } = {}) => {
        for (const [name, text] of Object.entries(files)) scratch.write(name, text);
        writeFileSync(join(scratch.home, "config.toml"), config, { flag: "a" });
        scratch.codeServer = await startCodeServer(scratch.top, settings, asksForTrust, variables);
        if (folders)
          scratch.write("all.code-workspace", JSON.stringify({ folders: folders.map((path) => ({ path })) }));
        const opened = folders
          ? { workspace: join(scratch.project, "all.code-workspace") }
          : { folder: scratch.project };
        await page.goto(`${scratch.codeServer.url}?${new URLSearchParams(opened)}`);
        const workbench = new Workbench(page);
        if (!asksForTrust) await workbench.ready();
        return workbench;
      },
    );
  },
});

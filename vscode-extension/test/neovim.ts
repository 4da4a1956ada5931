// A real Neovim with Pillion's plugin and no screen, as a second editor on a test's project.

import { expect } from "@playwright/test";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

const PLUGIN = process.env.PILLION_PLUGIN ?? join(__dirname, "../../neovim");

interface Places {
  top: string;
  project: string;
  home: string;
  program: string;
}

export class Neovim {
  private readonly socket: string;
  private readonly env: Record<string, string>;
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;

  constructor({ top, project, home, program }: Places, file: string) {
    this.socket = join(top, "nvim.sock");
    this.env = {
      PATH: `${dirname(program)}:${process.env.PATH}`,
      LANG: "C.UTF-8",
      HOME: join(top, "user"),
      PILLION_HOME: home,
      PILLION_OFFLINE: "1",
    };
    const addPlugin = `lua vim.opt.runtimepath:append([[${PLUGIN}]])`;
    const args = ["--clean", "--headless", "-n", "--listen", this.socket, "--cmd", addPlugin, file];
    this.child = spawn("nvim", args, { cwd: project, env: this.env, stdio: "ignore" });
    this.exited = once(this.child, "exit");
  }

  async ready() {
    await expect.poll(() => existsSync(this.socket) && this.evaluate("v:vim_did_enter")).toBe("1");
  }

  /** Returns the value of a Vimscript expression. */
  evaluate(expression: string) {
    const args = ["--clean", "--headless", "--server", this.socket, "--remote-expr", expression];
    return execFileSync("nvim", args, { env: this.env, encoding: "utf8", timeout: 30_000 });
  }

  command(line: string) {
    this.evaluate(`execute(${JSON.stringify(line)})`);
  }

  /** The text of all windows, the floating ones too. */
  windows() {
    return this.evaluate(
      `getwininfo()->map({_, window -> getbufline(window.bufnr, 1, "$")->join("\\n")})->join("\\n")`,
    );
  }

  /** The number of hunks in a file, each of which is a diagnostic. */
  hunks(file: string) {
    return Number(this.evaluate(`len(v:lua.vim.diagnostic.get(bufnr(${JSON.stringify(file)})))`));
  }

  async stop() {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}

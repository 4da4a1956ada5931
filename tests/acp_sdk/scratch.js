// A scratch home, a scratch project and the scripted model, whose protocol is in tests/scripted_model/src/remote.rs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

const binaries = join(process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../target"), "debug");
/** Only a failing test ever waits this long. */
const PATIENCE_MS = 60_000;

export const call = (tool, input = {}) => ({ call: tool, input });
export const read = (path) => call("read", { path });
export const edit = (path, old_string, new_string) => call("edit", { path, old_string, new_string });

/** A test with a scratch of its own. It fails if the model is asked more or less than its script holds. */
export function scenario(name, body) {
  test(name, { timeout: PATIENCE_MS }, async (context) => {
    const scratch = new Scratch();
    context.after(() => scratch.remove());
    scratch.url = await scratch.model.answer();
    scratch.configure();
    await body(scratch);
    assert.equal(await end(scratch.model.child), 0, "the model's script was not followed");
  });
}

/** Closes a child's stdin, and gives its exit code. */
export async function end(child) {
  child.stdin.end();
  if (child.exitCode === null && child.signalCode === null) await once(child, "exit");
  return child.exitCode;
}

class Model {
  child = spawn(join(binaries, "pillion-remote-model"), { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  #lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();

  async answer() {
    return JSON.parse((await this.#lines.next()).value);
  }

  order(order) {
    this.child.stdin.write(JSON.stringify(order) + "\n");
    return this.answer();
  }

  /** Each reply is a piece or a list of them, and a string is a piece of text. */
  script(...replies) {
    const piece = (given) => (typeof given === "string" ? { text: given } : given);
    return this.order({ script: replies.map((reply) => [reply].flat().map(piece)) });
  }

  async lastRequest() {
    return (await this.order({ requests: true })).at(-1);
  }
}

class Scratch {
  top = realpathSync(mkdtempSync(join(tmpdir(), "pillion-acp-")));
  home = join(this.top, "home");
  project = join(this.top, "my projét");
  model = new Model();
  #children = [this.model.child];

  constructor() {
    mkdirSync(this.project);
  }

  path(name) {
    return resolve(this.project, name);
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  configure(...more) {
    const settings = ['model = "script/one"', `providers.script.base_url = "${this.url}"`, ...more];
    this.write(join(this.home, "config.toml"), settings.join("\n"));
  }

  /** It starts outside the project, so that only a session's `cwd` can lead there. */
  pillion(args, stderr = "inherit") {
    const env = { PATH: process.env.PATH, HOME: this.top, PILLION_HOME: this.home, PILLION_OFFLINE: "1" };
    const child = spawn(join(binaries, "pillion"), args, { cwd: this.home, env, stdio: ["pipe", "pipe", stderr] });
    this.#children.push(child);
    return child;
  }

  async remove() {
    await Promise.all(this.#children.map(end));
    rmSync(this.top, { recursive: true, maxRetries: 5 });
  }
}

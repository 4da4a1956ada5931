// The scripted model of the Rust tests, as a child process. Its protocol is in tests/scripted_model/src/remote.rs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

export type Piece =
  | { text: string }
  | { think: string }
  | { hold: string }
  | { call: string; input: object }
  | { error: number; message: string };
export type Reply = string | Piece | Piece[];

export interface Request {
  model: string;
  key: string | null;
  told: string[];
  results: string[];
  images: number;
}

export const target = process.env.CARGO_TARGET_DIR ?? join(__dirname, "../../target");

export const read = (path: string) => ({ call: "read", input: { path } });
export const edit = (path: string, old_string: string, new_string: string) => ({
  call: "edit",
  input: { path, old_string, new_string },
});
export const shell = (command: string, more = {}) => ({ call: "shell", input: { command, ...more } });

export async function startModel() {
  const child = spawn(join(target, "debug/pillion-remote-model"), { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const order = (order: object) => {
    child.stdin.write(`${JSON.stringify(order)}\n`);
    return next();
  };
  const requests = (): Promise<Request[]> => order({ requests: true });
  return {
    url: (await next()) as string,
    order,
    script: (...replies: Reply[]) =>
      order({ script: replies.map((reply) => (typeof reply === "string" ? [{ text: reply }] : [reply].flat())) }),
    open: (gate: string) => order({ open: gate }),
    requests,
    last: async () => (await requests()).at(-1)!,
    /** Resolves to whether it was asked for all of its script, and no more. */
    async stop() {
      child.stdin.end();
      return (await exited)[0] === 0;
    },
  };
}

export type Model = Awaited<ReturnType<typeof startModel>>;

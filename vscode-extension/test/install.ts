// Installs the VSIX once, as a user would, for every test's code-server to share.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { codeServer } from "./codeServer";

export default function install() {
  const folder = mkdtempSync(join(tmpdir(), "pillion-vsix-"));
  process.env.PILLION_EXTENSIONS = join(folder, "extensions");
  const { node, args, env } = codeServer(folder);
  const vsix = join(__dirname, `../pillion-${process.platform}-${process.arch}.vsix`);
  execFileSync(node, [...args, "--install-extension", vsix], { env });
  return () => rmSync(folder, { recursive: true });
}

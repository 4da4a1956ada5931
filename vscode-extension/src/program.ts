// Finds the `pillion` program, and says how a terminal runs it, on each system.

import { accessSync, chmodSync, constants, existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix, resolve, win32 } from "node:path";

export interface System {
  isWindows: boolean;
  home: string;
  variables: Partial<Record<string, string>>;
}

export const THIS_SYSTEM: System = { isWindows: process.platform === "win32", home: homedir(), variables: process.env };

/**
 * The program that the setting names, or else the one in the extension's folder, or else the one on PATH. A relative
 * path in the setting starts at the workspace.
 */
export function findProgram(setting: string, extension: string, workspace: string): string {
  const named = programOfSetting(setting, THIS_SYSTEM);
  const bundled = named === "" ? bundledProgram(extension) : undefined;
  if (bundled !== undefined) return bundled;
  const name = named === "" ? "pillion" : named;
  const found = placesOf(name, THIS_SYSTEM)
    .map((place) => resolve(workspace, place))
    .find(canRun);
  if (found === undefined) throw new Error(`There is no program ${name}`);
  return found;
}

export function programOfSetting(setting: string, { isWindows, home }: System): string {
  if (!isWindows) return setting.trim().replace(/^~(?=\/)/, () => home);
  // Explorer's "Copy as path" adds the quotes.
  const unquoted = setting.trim().replaceAll('"', "");
  return unquoted.replace(/^~(?=[/\\])/, () => home);
}

/**
 * The paths at which a program may be. A bare name is never taken from the current folder, where Windows would look
 * first, and where a project could have put a program of that name.
 */
export function placesOf(name: string, { isWindows, variables }: System): string[] {
  const paths = isWindows ? win32 : posix;
  // The other endings of PATHEXT are those of scripts, which Node.js does not start.
  const file = isWindows && !/\.(exe|com)$/i.test(name) ? `${name}.exe` : name;
  if (paths.basename(file) !== file) return [file];
  const list = variables["PATH"] ?? "";
  const folders = (isWindows ? list.replaceAll('"', "") : list).split(paths.delimiter);
  return folders.filter((folder) => paths.isAbsolute(folder)).map((folder) => paths.join(folder, file));
}

/** The options of a terminal that runs a subcommand and then waits, since it would close with the last words. */
export function terminalFor(program: string, subcommand: "setup" | "doctor", { isWindows, variables }: System) {
  if (!isWindows) {
    const script = '"$0" "$1"; printf "\\nPress Enter to close. "; read -r _';
    return { shellPath: "/bin/sh", shellArgs: ["-c", script, program, subcommand] };
  }
  return {
    shellPath: win32.join(variables["SystemRoot"] ?? "C:\\Windows", "System32", "cmd.exe"),
    // The path goes in a variable, since cmd would expand a `%` in it. VS Code passes one string on as it is.
    shellArgs: `/d /v:off /s /c ""%PILLION_PROGRAM%" ${subcommand} & pause"`,
    env: { PILLION_PROGRAM: program },
  };
}

function bundledProgram(extension: string): string | undefined {
  const bundled = join(extension, "bin", THIS_SYSTEM.isWindows ? "pillion.exe" : "pillion");
  if (!existsSync(bundled)) return undefined;
  // Some installers drop the mode.
  if (!canRun(bundled)) chmodSync(bundled, 0o755);
  return bundled;
}

function canRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

// Compares paths by their system's rules. On Windows the server writes `C:\` where VS Code writes `c:\`.

import nativePaths, { type PlatformPath } from "node:path";

export function isSamePath(one: string, other: string, paths: PlatformPath = nativePaths): boolean {
  return paths.relative(one, other) === "";
}

/** A file's name from a folder, with `/` as the server writes it. Undefined unless the file is below the folder. */
export function nameWithin(folder: string, file: string, paths: PlatformPath = nativePaths): string | undefined {
  const relative = paths.relative(folder, file);
  const parts = relative.split(paths.sep);
  // The way to another drive is an absolute path.
  return relative === "" || parts[0] === ".." || paths.isAbsolute(relative) ? undefined : parts.join("/");
}

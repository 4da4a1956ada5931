// The licences of all that a release bundles: the binary's crates, and the extension's npm packages.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** @typedef {{ name: string, version: string, license: string | null, source: string | null, manifest_path: string }} Crate */

/** @type {(folder: string) => string[]} */
const licences = (folder) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice|unlicense)/i.test(entry.name))
    .map(({ name }) => readFileSync(join(folder, name), "utf8"));

/** @type {(line: string) => string} */
const cargo = (line) => execFileSync("cargo", line.split(" "), { cwd: "..", encoding: "utf8", maxBuffer: 1 << 28 });

/** @type {(bundledFiles: string[], target: string) => string} */
export function notices(bundledFiles, target) {
  const folders = new Set(bundledFiles.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const packages = [...folders].sort().map((folder) => {
    const texts = licences(folder);
    if (texts.length === 0) throw new Error(`${folder} is bundled, and has no licence file.`);
    return { title: folder.replace(/^.*node_modules\//, ""), texts };
  });

  const tree = cargo(`tree --locked --package pillion --edges normal,no-proc-macro --prefix none --target ${target}`);
  const linked = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  /** @type {unknown} */
  const metadata = JSON.parse(cargo(`metadata --locked --format-version 1 --filter-platform ${target}`));
  const crates = /** @type {{ packages: Crate[] }} */ (metadata).packages
    .filter(({ name, version, source }) => source !== null && linked.has(`${name} v${version}`))
    .map(({ name, version, license, manifest_path }) => ({
      title: `${name} ${version}, under ${license ?? "its own terms"}`,
      texts: licences(dirname(manifest_path)),
    }));

  /** @type {Map<string, string>} */
  const firstWith = new Map();
  const sections = [...packages, ...crates].map(({ title, texts }) => {
    const shown = texts.map((text) => {
      const first = firstWith.get(text);
      if (first === undefined) firstWith.set(text, title);
      return first === undefined ? text : `One of its licence files is the same as one of ${first}.`;
    });
    return [`# ${title}`, ...shown].join("\n\n");
  });
  return sections.join("\n\n");
}

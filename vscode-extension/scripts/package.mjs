// Writes the VSIX for this platform, around a release build of the server or the one that PILLION_BINARY names.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";

const named = process.env["PILLION_BINARY"];
const given = named ? resolve(process.env["INIT_CWD"] ?? ".", named) : undefined;
process.chdir(join(import.meta.dirname, ".."));

/** @type {(program: string, ...args: string[]) => void} */
const run = (program, ...args) => {
  execFileSync(program, args, { stdio: "inherit" });
};

if (!existsSync("node_modules/esbuild")) run("npm", "ci", "--ignore-scripts");
if (!given) run("cargo", "build", "--locked", "--release", "--bin", "pillion", "--manifest-path", "../Cargo.toml");
for (const folder of ["bin", "dist"]) rmSync(folder, { recursive: true, force: true });
mkdirSync("bin");
copyFileSync(given ?? join(process.env["CARGO_TARGET_DIR"] ?? "../target", "release/pillion"), "bin/pillion");
// Symbols are most of a debug build, and slow to pack.
if (given && process.platform === "linux") run("strip", "--strip-debug", "bin/pillion");

const { build } = await import("esbuild");
const common = { bundle: true, minify: true, metafile: /** @type {const} */ (true), outdir: "dist", target: "es2023" };
const bundles = await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  build({ ...common, entryPoints: { chat: "webview/main.tsx" }, loader: { ".ttf": "file" }, assetNames: "[name]" }),
]);

const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
const notices = [...packages].sort().map((folder) => {
  const files = readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name));
  if (files.length === 0) throw new Error(`${folder} is bundled, and has no licence file.`);
  const texts = files.map((name) => readFileSync(join(folder, name), "utf8"));
  return [`# ${folder.replace(/^.*node_modules\//, "")}`, ...texts].join("\n\n");
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join("\n\n"));
for (const name of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../${name}`, `dist/${name}`);

const target = `${process.platform}-${process.arch}`;
const lenient = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
run("node_modules/.bin/vsce", "package", ...lenient, "--target", target, "--out", `pillion-${target}.vsix`);

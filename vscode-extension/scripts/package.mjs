// Writes the VSIX for this platform, around a release build of the server or the one that PILLION_BINARY names.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";

import { notices } from "./notices.mjs";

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
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(inputs));
for (const name of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../${name}`, `dist/${name}`);

const target = `${process.platform}-${process.arch}`;
const lenient = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
run("node_modules/.bin/vsce", "package", ...lenient, "--target", target, "--out", `pillion-${target}.vsix`);

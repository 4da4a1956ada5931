// Writes a VSIX around a release build of the server, or the one that PILLION_BINARY names. It is for this machine,
// unless PILLION_TARGET names the Rust target of that binary.

import { execFileSync, execSync } from "node:child_process";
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

/** VS Code's names for Rust's targets. */
const PLATFORMS = new Map([
  ["x86_64-unknown-linux-gnu", "linux-x64"],
  ["aarch64-unknown-linux-gnu", "linux-arm64"],
  ["x86_64-unknown-linux-musl", "alpine-x64"],
  ["aarch64-unknown-linux-musl", "alpine-arm64"],
  ["x86_64-apple-darwin", "darwin-x64"],
  ["aarch64-apple-darwin", "darwin-arm64"],
  ["x86_64-pc-windows-msvc", "win32-x64"],
  ["x86_64-pc-windows-gnu", "win32-x64"],
  ["aarch64-pc-windows-msvc", "win32-arm64"],
]);

const host = execFileSync("rustc", ["--print", "host-tuple"], { encoding: "utf8" }).trim();
const target = process.env["PILLION_TARGET"] ?? host;
const platform = PLATFORMS.get(target);
if (!platform) throw new Error(`There is no VSIX for ${target}, only for ${[...PLATFORMS.keys()].join(", ")}.`);
if (target !== host && !given) throw new Error(`Set PILLION_BINARY to a build for ${target}.`);
const program = platform.startsWith("win32") ? "pillion.exe" : "pillion";

// On Windows, npm is a script that only a shell can start.
if (!existsSync("node_modules/esbuild")) execSync("npm ci --ignore-scripts", { stdio: "inherit" });
if (!given) run("cargo", "build", "--locked", "--release", "--bin", "pillion", "--manifest-path", "../Cargo.toml");
for (const folder of ["bin", "dist"]) rmSync(folder, { recursive: true, force: true });
mkdirSync("bin");
copyFileSync(given ?? join(process.env["CARGO_TARGET_DIR"] ?? "../target", "release", program), `bin/${program}`);
// Symbols are most of a debug build, and slow to pack.
if (given && target === host && process.platform === "linux") run("strip", "--strip-debug", "bin/pillion");

const { build } = await import("esbuild");
const common = { bundle: true, minify: true, metafile: /** @type {const} */ (true), outdir: "dist", target: "es2023" };
const bundles = await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  build({ ...common, entryPoints: { chat: "webview/main.tsx" }, loader: { ".ttf": "file" }, assetNames: "[name]" }),
]);

const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(inputs, target));
for (const name of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../${name}`, `dist/${name}`);

const lenient = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
const vsce = "node_modules/@vscode/vsce/vsce";
run(process.execPath, vsce, "package", ...lenient, "--target", platform, "--out", `pillion-${platform}.vsix`);

// The extension's ways with the paths and programs of other systems. Only the last tests need an editor.

import { chmodSync, symlinkSync } from "node:fs";
import { join, posix, win32 } from "node:path";
import { test as plain } from "@playwright/test";

import { isSamePath, nameWithin } from "../src/paths";
import { placesOf, programOfSetting } from "../src/program";
import { isFileLink, looksLikeFile } from "../webview/fileNames";
import { expect, test } from "./fixture";

const WINDOWS = {
  isWindows: true,
  home: "C:\\Users\\$&me",
  variables: { PATH: '.;C:\\bin;;bin;"D:\\my tools";C:bin' },
};
const UNIX = { isWindows: false, home: "/home/me", variables: { PATH: ".:/bin::bin" } };

plain("paths are compared by their system's rules", () => {
  expect(isSamePath("c:\\Work", "C:\\work\\", win32)).toBe(true);
  expect(isSamePath("c:\\work", "d:\\work", win32)).toBe(false);
  expect(isSamePath("/Work", "/work", posix)).toBe(false);

  expect(nameWithin("C:\\work", "c:\\work\\src\\A.ts", win32)).toBe("src/A.ts");
  expect(nameWithin("C:\\", "c:\\..a", win32)).toBe("..a");
  expect(nameWithin("\\\\host\\share\\work", "\\\\HOST\\share\\work\\a", win32)).toBe("a");
  for (const outside of ["c:\\work", "c:\\work2\\a", "d:\\work\\a", "\\\\host\\share\\work\\a"]) {
    expect(nameWithin("C:\\work", outside, win32)).toBeUndefined();
  }
  expect(nameWithin("/work", "/work/a\\b", posix)).toBe("a\\b");
});

plain("a program is looked for by its system's name, in the absolute folders of PATH", () => {
  expect(placesOf("pillion", WINDOWS)).toEqual(["C:\\bin\\pillion.exe", "D:\\my tools\\pillion.exe"]);
  expect(placesOf("E:/next/pillion-0.2", WINDOWS)).toEqual(["E:/next/pillion-0.2.exe"]);
  expect(placesOf("E:\\PILLION.EXE", WINDOWS)).toEqual(["E:\\PILLION.EXE"]);
  expect(placesOf("pillion", UNIX)).toEqual(["/bin/pillion"]);
  expect(programOfSetting(' "~\\my tools\\pillion.exe" ', WINDOWS)).toBe("C:\\Users\\$&me\\my tools\\pillion.exe");
  expect(programOfSetting("~/pillion", UNIX)).toBe("/home/me/pillion");
});

plain("a path of Windows in an answer is a link, unless it is on another machine", () => {
  const looks = (text: string) => looksLikeFile(text, (ending) => ending === "rs");
  for (const name of ["src\\a.txt", "C:\\work\\a.txt:3", "c:/work/a.txt", "src/a.txt", "a.rs", "a.txt:3"]) {
    expect([name, looks(name), isFileLink(name)]).toEqual([name, true, true]);
  }
  for (const name of ["\\\\host\\share\\a.rs", "//host/share/a.rs", "/\\host/a.rs", "command:a.rs", "x://a.rs"]) {
    expect([name, looks(name), isFileLink(name)]).toEqual([name, false, false]);
  }
});

// Windows looks in the current folder first, as Linux does with this PATH.
test("a program in the project is not taken for the one on PATH", async ({ start, model, scratch }) => {
  scratch.write("my-pillion", "#!/bin/sh\nexit 3\n");
  chmodSync(join(scratch.project, "my-pillion"), 0o755);
  symlinkSync(scratch.program, join(scratch.top, "my-pillion"));
  // VS Code takes its PATH from a login shell.
  scratch.write("../user/.profile", `PATH=".:${scratch.top}:$PATH"\n`);
  const code = await start({ settings: { "pillion.path": "my-pillion" }, variables: { SHELL: "/bin/sh" } });
  await code.openChat();
  await model.script("The real one.");
  await code.send("hi");
  await expect(code.log).toContainText("The real one.");
});

test("the doctor's terminal stays open with its last words", async ({ start, page }) => {
  const code = await start({ config: "mode = 7" });
  await code.command("Pillion: Check the Set-up");
  await expect(page.locator(".xterm-rows")).toContainText(/config\.toml.*Press Enter to close/);
});

import { defineConfig } from "@playwright/test";
import { execFileSync } from "node:child_process";

const patience = Number(process.env.PILLION_PATIENCE_MS ?? 45_000);
const quiet = "gpu quic background-networking component-update sync".split(" ").map((name) => `--disable-${name}`);

export default defineConfig({
  globalSetup: "./install.ts",
  outputDir: "../test-results",
  testMatch: process.env.PILLION_BENCH ? "*.bench.ts" : "*.spec.ts",
  reporter: "list",
  workers: 1,
  // A busy workbench drops a click or a key now and then. A test that needs its second try is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  forbidOnly: true,
  timeout: 180_000,
  expect: { timeout: patience },
  use: {
    actionTimeout: patience,
    viewport: { width: 1280, height: 800 },
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
      args: [...quiet, "--no-first-run"],
    },
  },
});

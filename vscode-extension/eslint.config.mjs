import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "test-results", "src/wire.ts"] },
  js.configs.recommended,
  { files: ["test/**"], extends: [ts.configs.recommended] },
  {
    files: ["src/**", "webview/**", "scripts/**"].map((folder) => `${folder}/*.{ts,tsx,mjs}`),
    extends: [ts.configs.strictTypeChecked, ts.configs.stylisticTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      // The model's text must never be parsed as HTML.
      "no-restricted-syntax": ["error", ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|adjacent)HTML/i]"],
    },
  },
);

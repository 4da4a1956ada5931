import js from "@eslint/js";

const globals = { AbortController: "readonly", process: "readonly" };

export default [js.configs.recommended, { languageOptions: { globals } }];

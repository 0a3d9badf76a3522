// It is run from the repository's root, so that it covers the reporters in src/runners and the npm package.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig(js.configs.recommended, { languageOptions: { globals: globals.node } });

import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      // The type checker reports undefined names, using the globals of each environment.
      "no-undef": "off",
      eqeqeq: ["error", "smart"],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["memhooks/extension/content/*.js"], languageOptions: { sourceType: "script" } },
];

import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";

export default [
  js.configs.recommended,
  stylistic.configs.customize({
    quotes: "double",
    semi: true,
    braceStyle: "1tbs",
    arrowParens: true,
    quoteProps: "as-needed",
  }),
  {
    rules: {
      "@stylistic/list-style": "off", // lists are filled up to max-len, not one item per line
      "@stylistic/max-len": ["error", { code: 100 }],
      eqeqeq: ["error", "smart"],
      "no-shadow": "error",
      "no-undef": "off", // tsc resolves every identifier, including the DOM globals
      "prefer-const": "error",
    },
  },
];

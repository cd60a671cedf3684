module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: require("globals").browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "prefer-const": "error",
      // The pages show text from untrusted programs, so nothing may be parsed as markup or code.
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];

import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/kubernetes/*.test.ts"],
    globalSetup: "test/kubernetes/support/install.ts",
    // They share one operator, and one of them stops it.
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: 240_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 90_000, interval: 300 } },
  },
});

import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** They replace a module or a global, or are too few and too long to gain from sharing. */
const ALONE = [
  "test/broker/consumer/{key-overflow,lineups-against-a-list}.test.ts",
  "test/broker/nats/websocket.test.ts",
  "test/{chaos,package,monitoring,dashboard,manual}/**/*.test.ts",
];
const TIMEOUTS = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: "test/support/compile.ts",
    // The default leaves a core free, which on two cores runs one file at a time, though many mostly wait.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      // These files follow one another in the same processes, which saves loading and warming the broker for each.
      // So a test must undo its spies and fake timers.
      {
        test: {
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: ["test/kubernetes/**", ...ALONE],
          isolate: false,
          ...TIMEOUTS,
        },
      },
      { test: { name: "alone", include: ALONE, ...TIMEOUTS } },
    ],
  },
});

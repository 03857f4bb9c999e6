import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The main job starts with `helm install`, so it needs a cluster that has no operator yet. */
class MainJobFirst extends BaseSequencer {
  override sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (moduleId.endsWith("main-job.test.ts") ? 0 : 1);
    return Promise.resolve(files.toSorted((left, right) => rank(left) - rank(right)));
  }
}

export default defineConfig({
  test: {
    include: ["test/kubernetes/*.test.ts"],
    globalSetup: "test/kubernetes/support/install.ts",
    // They share one operator, and one of them stops it.
    fileParallelism: false,
    sequence: { sequencer: MainJobFirst },
    reporters: "verbose",
    testTimeout: 480_000,
    hookTimeout: 480_000,
    expect: { poll: { timeout: 180_000, interval: 300 } },
  },
});

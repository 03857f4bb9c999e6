import { execFile } from "node:child_process";

export const RELEASE = "millrace-test";
export const OPERATOR_NAMESPACE = "millrace-test-operator";
export const OPERATOR = `deployment/${RELEASE}-operator`;
export const TEST_LABEL = "millrace.dev/test";

/** Resolves to the program's output, or rejects with its complaint. */
export function run(program: string, args: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20 }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    // A program that ends without reading its input is judged by its exit status.
    child.stdin!.on("error", () => {}).end(input);
  });
}

/** Pods in it must meet the restricted Pod Security Standard. */
export async function createRestrictedNamespace(name: string): Promise<void> {
  const labels = { [TEST_LABEL]: "true", "pod-security.kubernetes.io/enforce": "restricted" };
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } };
  await run("kubectl", ["create", "-f", "-"], JSON.stringify(namespace));
}

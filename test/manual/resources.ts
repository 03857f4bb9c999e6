import { expect } from "vitest";
import { readDocuments } from "../../crds/documents.ts";
import { KINDS } from "../../crds/kinds.ts";
import { checkResource, describeProblem } from "../../crds/resource-check.ts";

/** Millrace's resources in a file, checked and given their defaults as the API server would. */
export async function admitted(file: string): Promise<any[]> {
  return (await readDocuments([file])).flatMap(({ value }) => {
    const resource = value as { apiVersion?: string; kind?: string };
    const kind = KINDS.find((known) => known.kind === resource.kind);
    if (!kind || !resource.apiVersion?.startsWith("millrace.dev/")) return [];
    const checked = checkResource<unknown>(kind, resource);
    return checked.ok
      ? [{ ...resource, spec: checked.spec }]
      : expect.fail(checked.problems.map(describeProblem).join("\n"));
  });
}

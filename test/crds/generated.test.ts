// After a change to a schema, `npx vitest run test/crds/generated --update` writes these files again.
import { test } from "vitest";
import { stringify } from "yaml";
import { definitionOf } from "../../crds/definition.ts";
import { KINDS } from "../../crds/kinds.ts";
import { expectAfterMark, expectFile } from "../support/generated.ts";
import { chartValuesSchema } from "./chart-values.ts";
import { referenceOf } from "./reference.ts";

const HEADER = "# Generated from the schemas in crds/ by test/crds/generated.test.ts.\n";
const REFERENCE_MARK = "<!-- The rest is generated from the schemas in crds/ by test/crds/generated.test.ts. -->";

test.each(KINDS)("the CRD of $kind is current, in crds/ and in the chart", async (kind) => {
  const yaml = HEADER + stringify(definitionOf(kind), { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 });
  await expectFile(`crds/yaml/${kind.plural}.yaml`, yaml);
  // A chart can only read its own folder.
  await expectFile(`helm/definitions/${kind.plural}.yaml`, yaml);
});

test("the reference of the resources is current", async () => {
  await expectAfterMark("docs/resources.md", REFERENCE_MARK, KINDS.map(referenceOf));
});

test("the schema of the chart's values is current", async () => {
  await expectFile("helm/values.schema.json", JSON.stringify(chartValuesSchema()));
});

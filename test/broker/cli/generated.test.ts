// After a change to a command, `npx vitest run test/broker/cli/generated --update` writes the page again.
import { test } from "vitest";
import { millraceProgram } from "../../../broker/cli/program.ts";
import { expectFile } from "../../support/generated.ts";
import { referenceOf } from "./reference.ts";

test("the reference of the commands is current", async () => {
  await expectFile("docs/commands.md", referenceOf(millraceProgram()));
});

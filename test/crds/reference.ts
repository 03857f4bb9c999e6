import { jsonSchemaOf, type Schema } from "../../crds/definition.ts";
import type { Kind } from "../../crds/kind.ts";

/** Their fields are listed under a Stream's mirror alone. */
const DESCRIBED_ONCE = new Set(["mirror", "sources"]);

/** A kind's section of docs/resources.md. */
export function referenceOf(kind: Kind): string {
  const spec = jsonSchemaOf(kind.spec);

  function notesOn(path: string, name: string, parent: Schema): string {
    const field = parent.properties![name];
    const required = !path.startsWith("status.") && parent.required?.includes(name);
    const rules = parent["x-kubernetes-validations"] ?? [];
    const messages = rules.filter(({ fieldPath }) => fieldPath === `.${name}`).map(({ message }) => message);
    if (path === kind.naming.field) messages.push("cannot be changed");
    return [
      required ? "Required." : "",
      field.description,
      field.default === undefined ? "" : `\`${field.default as string}\` by default.`,
      ...messages.map((message) => `${message[0].toUpperCase()}${message.slice(1)}.`),
    ].join(" ");
  }

  function rowsOf(object: Schema, prefix: string): string[] {
    return Object.entries(object.properties ?? {}).flatMap(([name, field]) => {
      const notes = notesOn(prefix + name, name, object);
      const row = `| \`${prefix}${name}\` | ${typeOf(field)} | ${notes.trim().replaceAll("<", "\\<")} |`;
      if (DESCRIBED_ONCE.has(prefix + name) && (kind.kind !== "Stream" || name !== "mirror")) return [row];
      return [row, ...rowsOf(field.items ?? field, `${prefix}${name}${field.items ? "[]" : ""}.`)];
    });
  }

  const { conditions: _conditions, observedGeneration: _generation, ...own } = jsonSchemaOf(kind.status).properties!;
  return [
    `## ${kind.kind}\n`,
    `${kind.description.replaceAll(/\w+<\w+>/g, "`$&`")} Short name: \`${kind.shortName}\`.\n`,
    "| Field | Type | Meaning |",
    "| - | - | - |",
    ...rowsOf(spec, ""),
    ...rowsOf({ properties: own }, "status."),
  ].join("\n");
}

function typeOf(field: Schema): string {
  if (field.enum) return field.enum.map((value) => `\`${value}\``).join(", ");
  if (field.items?.properties) return "list";
  if (field.items) return `list of ${typeOf(field.items)}`;
  if (field.type === "object") return field.properties ? "" : "map of string";
  return field.typeName ?? field.type ?? "";
}

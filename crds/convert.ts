import { Document, isAlias, isCollection, isMap, visit, YAMLMap } from "yaml";
import { isMapping, itemsOf, ManifestError, readDocuments, valueOf, type SourceDocument } from "./documents.ts";
import { BROKER_CLUSTER } from "./broker-cluster.ts";
import { KINDS } from "./kinds.ts";
import { NACK_GROUP, NACK_VERSIONS, translate, type Edit } from "./nack.ts";
import { checkResource, describeProblem, type Problem } from "./resource-check.ts";

export interface Conversion {
  yaml: string;
  /** Each as "file:line: field: what became of it". */
  notices: string[];
}

interface Converted {
  syntax?: Document;
  notices?: Problem[];
  problems?: Problem[];
}

/** Rewrites NACK's resources, and passes other documents on. Throws a `ManifestError` unless all can be rewritten. */
export async function convertManifests(paths: readonly string[], cluster?: string): Promise<Conversion> {
  const documents = (await readDocuments(paths)).flatMap(itemsOf);
  if (!documents.some(isNacks)) throw new ManifestError(`There is no resource of NACK in ${paths.join(", ")}.`);
  const results = documents.map((document) => convert(document, cluster));
  const located = (which: "notices" | "problems"): string[] =>
    documents.flatMap((document, index) =>
      (results[index][which] ?? []).map((one) => `${document.locate(one.path)}: ${describeProblem(one)}`),
    );
  const problems = located("problems");
  if (problems.length > 0) throw new ManifestError(problems.join("\n"));
  return { yaml: results.map(({ syntax }) => (syntax ? textOf(syntax) : "")).join(""), notices: located("notices") };
}

function isNacks({ value }: SourceDocument): boolean {
  return isMapping(value) && typeof value.apiVersion === "string" && value.apiVersion.startsWith(`${NACK_GROUP}/`);
}

function convert(document: SourceDocument, cluster: string | undefined): Converted {
  const { value: resource } = document;
  if (!isNacks(document) || !isMapping(resource)) return { syntax: document.syntax ?? freshSyntax(resource) };
  if (!NACK_VERSIONS.some((version) => version === resource.apiVersion)) {
    return { problems: [{ path: ["apiVersion"], message: `must be ${NACK_VERSIONS.join(" or ")}` }] };
  }
  if (resource.kind === "Account") {
    return { notices: [{ path: [], message: "dropped an Account, which only tells NACK how to log in" }] };
  }
  const kind = KINDS.find((one) => one !== BROKER_CLUSTER && one.kind === resource.kind);
  if (!kind) return { problems: [{ path: ["kind"], message: "must be Stream, Consumer, KeyValue or ObjectStore" }] };

  const { edits, notices, problems } = translate(kind.kind, resource, cluster);
  if (problems.length > 0) return { problems };
  const syntax = document.syntax && isEditable(document.syntax) ? document.syntax.clone() : freshSyntax(resource);
  for (const edit of edits) applyEdit(syntax, edit);
  const checked = checkResource(kind, valueOf(syntax, document.locate([])) as object);
  return checked.ok ? { syntax, notices } : checked;
}

/** An edit to an anchored part would also change its aliases. */
function isEditable(syntax: Document): boolean {
  let plain = true;
  visit(syntax, (_, node) => {
    if (isAlias(node) || (isMap(node) && node.items.some(({ key }) => String(key).includes("<<")))) plain = false;
  });
  return plain;
}

function freshSyntax(value: unknown): Document {
  return new Document(value, { version: "1.1", aliasDuplicateObjects: false });
}

function applyEdit(syntax: Document, { path, value }: Edit): void {
  let parent: unknown = syntax.contents;
  for (const key of path.slice(0, -1)) {
    if (isMap(parent) && value !== undefined && (parent.get(key) ?? null) === null) parent.set(key, new YAMLMap());
    parent = isCollection(parent) ? parent.get(key) : undefined;
  }
  // What is no mapping is refused by the check that follows.
  if (!isMap(parent)) return;
  if (value === undefined) parent.delete(path.at(-1));
  else parent.set(path.at(-1), syntax.createNode(value));
}

function textOf(syntax: Document): string {
  visit(syntax, {
    Scalar(_, node) {
      // Written again from a double, a long number would lose its last digits.
      if (typeof node.value === "number" && /^-?[1-9]\d{15,}$/.test(node.source ?? ""))
        node.value = BigInt(node.source!);
    },
  });
  return syntax.toString({ directives: true, lineWidth: 0, flowCollectionPadding: false });
}

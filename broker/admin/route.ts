import { z } from "zod";
import { writeJson } from "../model/json.ts";

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export interface RouteRequest {
  /** The values of the path's `:names`, decoded. */
  parameters: Record<string, string>;
  query: URLSearchParams;
  json(): Promise<unknown>;
}

export interface Route {
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** A segment that starts with a colon takes any value. */
  path: string;
  answer(request: RouteRequest): Reply | Promise<Reply>;
}

/** A mistake in the request itself, as opposed to a refusal by the broker. */
export class RequestError extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export const NO_CONTENT: Reply = { status: 204, headers: {}, body: "" };

export function jsonReply(value: unknown, status: number = 200, headers: Record<string, string> = {}): Reply {
  return { status, headers: { ...headers, "content-type": "application/json" }, body: `${writeJson(value)}\n` };
}

export interface RouteMatch {
  route: Route;
  parameters: Record<string, string>;
}

export function findRoute(routes: readonly Route[], method: string, path: string): RouteMatch {
  const segments = decodeSegments(path);
  const onPath = routes.flatMap((route) => {
    const parameters = matchSegments(route.path.split("/"), segments);
    return parameters ? [{ route, parameters }] : [];
  });
  if (onPath.length === 0) throw new RequestError(404, `there is nothing at ${path}`);
  const match = onPath.find(({ route }) => route.method === (method === "HEAD" ? "GET" : method));
  if (match) return match;
  const allow = onPath.map(({ route }) => route.method).join(", ");
  throw new RequestError(405, `${path} takes ${allow}`, { allow });
}

function decodeSegments(path: string): string[] {
  try {
    return path.split("/").map(decodeURIComponent);
  } catch {
    throw new RequestError(400, "the path has a broken percent escape");
  }
}

function matchSegments(pattern: string[], segments: string[]): Record<string, string> | undefined {
  if (pattern.length !== segments.length) return undefined;
  const parameters: Record<string, string> = {};
  for (const [position, expected] of pattern.entries()) {
    const segment = segments[position];
    if (expected.startsWith(":") && segment !== "") parameters[expected.slice(1)] = segment;
    else if (expected !== segment) return undefined;
  }
  return parameters;
}

export function parseBody<Body>(schema: z.ZodType<Body>, body: unknown): Body {
  const result = schema.safeParse(body);
  if (!result.success) {
    const problems = result.error.issues.map((issue) => `${z.core.toDotPath(issue.path) || "body"}: ${issue.message}`);
    throw new RequestError(400, problems.join("; "));
  }
  return result.data;
}

import { readFile } from "node:fs/promises";
import { RequestError, type Reply, type Route } from "../route.ts";

/** Where the build puts what it makes of `broker/dashboard`. */
const BUILT = new URL("../../../dashboard/", import.meta.url);

const FILES = [
  ["/", "index.html", "text/html"],
  ["/dashboard/app.js", "dashboard/app.js", "text/javascript"],
  ["/dashboard/app.css", "dashboard/app.css", "text/css"],
] as const;

/** Even if a message did become markup, it could run nothing and send nothing elsewhere. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

export const DASHBOARD_HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export function isDashboardPath(path: string): boolean {
  return path === "/" || path.startsWith("/dashboard/");
}

/** The page has no data in it, so it needs no login. */
export function pageRoutes(): Route[] {
  return FILES.map(([path, file, type]) => ({ method: "GET", path, answer: () => fileReply(file, type) }));
}

async function fileReply(file: string, type: string): Promise<Reply> {
  const body = await readFile(new URL(file, BUILT), "utf8").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new RequestError(404, "the dashboard is not built; run npm run build") : error;
  });
  return { status: 200, headers: { ...DASHBOARD_HEADERS, "content-type": `${type}; charset=utf-8` }, body };
}

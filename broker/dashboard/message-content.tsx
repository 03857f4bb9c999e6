import type { VNode } from "preact";
import type { ShownMessage } from "../model/dashboard-contract.ts";
import { formatBytes } from "../model/format.ts";
import { escapeLine, escapeLines } from "../model/safe-text.ts";

const PREVIEW_LENGTH = 120;

/** One line, which opens to the headers and the body. Nothing in them is ever markup. */
export function MessageContent({ message: { headers, bodyBase64, bodyBytes } }: { message: ShownMessage }): VNode {
  const bytes = Uint8Array.from(atob(bodyBase64), (byte) => byte.charCodeAt(0));
  const isCut = bytes.length < bodyBytes;
  const text = textOf(bytes, isCut);
  const body = text ?? Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return (
    <details>
      <summary>{bodyBytes === 0 ? <i>empty</i> : escapeLine(body.slice(0, PREVIEW_LENGTH))}</summary>
      {headers.length > 0 && <pre class="headers">{headers.map(escapeLine).join("\n")}</pre>}
      <pre>{escapeLines(body)}</pre>
      {text === undefined && <p class="aside">It is not UTF-8, so this is hexadecimal.</p>}
      {isCut && <p class="aside">{`This is the first ${formatBytes(bytes.length)} of ${formatBytes(bodyBytes)}.`}</p>}
    </details>
  );
}

export function formatTime(timeMs: number): string {
  return new Date(timeMs).toISOString().slice(0, 19).replace("T", " ");
}

function textOf(bytes: Uint8Array, isCut: boolean): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes, { stream: isCut });
  } catch {
    return undefined;
  }
}

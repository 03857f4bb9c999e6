import type { ComponentChildren, VNode } from "preact";
import { formatCount } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";
import { linkTo } from "./place.ts";

export type Tone = "good" | "warning" | "bad" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Problem({ text }: { text: string }): VNode {
  return (
    <p class="problem" role="alert">
      {escapeLine(text)}
    </p>
  );
}

export function StreamLink({ account, stream }: { account: string; stream: string }): VNode {
  return <a href={linkTo({ account, page: "stream", stream })}>{escapeLine(stream)}</a>;
}

/** A column whose title begins with `#` holds numbers. */
export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }): VNode {
  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            {columns.map((title) => (
              <th key={title} class={title.startsWith("#") ? "number" : undefined}>
                {title.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

interface NumberProps {
  value: number | null | undefined;
  format?: (value: number) => string;
}

export function NumberCell({ value, format = formatCount }: NumberProps): VNode {
  return <td class="number">{value == null ? "–" : format(value)}</td>;
}

export function formatRate(perSecond: number): string {
  return formatCount(perSecond < 10 ? Number(perSecond.toFixed(1)) : Math.round(perSecond));
}

export function Omitted({ shown, total }: { shown: number; total: number }): VNode | null {
  if (total <= shown) return null;
  return <p class="aside">{`These are ${formatCount(shown)} of ${formatCount(total)}. Search for the others.`}</p>;
}

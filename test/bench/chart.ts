import type { Result } from "./comparison.ts";
import { formatFigure } from "./report.ts";
import type { Comparison, Reference } from "./verdicts.ts";

const WIDTH = 860;
const PLOT = { left: 330, right: 800 };
const LINE = 19;
const INK = "#1f2328";
const FAINT = "#59636e";
/** Told apart without colour vision too. */
const COLOURS = { met: "#0969da", missed: "#d4660a", "no target": "#818b98", "not measured": "#818b98" };
const HEADINGS: Record<Reference, string> = {
  default: "Against nats-server's default, which acks before it syncs",
  syncing: "Against nats-server with sync_interval: always",
  disk: "Against the bare disk, with syncs",
  plain: "Against Millrace without the feature",
};

/** Above 1, Millrace is ahead, for a latency too. */
function advantage({ figure }: Comparison, ratio: number): number {
  return figure === "rate" ? ratio : 1 / ratio;
}

function text(x: number, y: number, content: string, attributes = ""): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x.toFixed(1)}" y="${y}" ${attributes}>${escaped}</text>`;
}

function rule(x: number, top: number, bottom: number, attributes: string): string {
  return `<path d="M${x.toFixed(1)} ${top}V${bottom}" ${attributes}/>`;
}

/** Every ratio as a bar on a logarithmic scale. It brings its own background, and so reads the same on any page. */
export function chart(results: readonly Result[], caption: string): string {
  const bars = results.flatMap(({ name, comparisons }) =>
    comparisons.filter(({ ratio }) => ratio > 0).map((comparison) => ({ name, ...comparison })),
  );
  const powers = bars.flatMap((bar) => [bar.ratio, bar.bound ?? 1].map((each) => Math.log2(advantage(bar, each))));
  const [least, most] = [Math.floor(Math.min(-1, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const xOf = (times: number) => PLOT.left + ((Math.log2(times) - least) / (most - least)) * (PLOT.right - PLOT.left);

  const marks: string[] = [];
  let y = 84;
  for (const [against, heading] of Object.entries(HEADINGS)) {
    const group = bars.filter((bar) => bar.against === against);
    if (group.length === 0) continue;
    marks.push(text(16, (y += LINE + 8), heading, 'font-weight="600"'));
    const top = y + 6;
    const drawn = group.flatMap((bar) => {
      const times = advantage(bar, bar.ratio);
      const [from, to] = [xOf(Math.min(times, 1)), xOf(Math.max(times, 1))];
      y += LINE;
      const box = `x="${from.toFixed(1)}" y="${y - 10}" width="${Math.max(to - from, 1).toFixed(1)}" height="12"`;
      return [
        text(PLOT.left - 12, y, bar.figure === "p50" ? `${bar.name} (p50)` : bar.name, 'text-anchor="end"'),
        `<rect ${box} fill="${COLOURS[bar.verdict]}"/>`,
        bar.bound ? rule(xOf(advantage(bar, bar.bound)), y - 12, y + 4, `stroke="${INK}" stroke-width="2"`) : "",
        text(WIDTH - 12, y, `${formatFigure(times)}×`, 'text-anchor="end"'),
      ];
    });
    for (let power = least; power <= most; power++) {
      marks.push(rule(xOf(2 ** power), top, y + 6, `stroke="${power === 0 ? FAINT : "#e1e5ea"}"`));
    }
    marks.push(...drawn);
  }
  for (let power = least; power <= most; power++) {
    const label = power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`;
    marks.push(text(xOf(2 ** power), 88, label, `text-anchor="middle" fill="${FAINT}"`));
  }
  const title = "How many times as fast Millrace is, while syncing before every ack";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 20}" width="${WIDTH}" role="img"`,
    ` font-family="system-ui, sans-serif" font-size="12" fill="${INK}"><title>${title}</title>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${y + 19}" rx="6" fill="#fff" stroke="#d1d9e0"/>`,
    text(16, 26, title, 'font-size="15" font-weight="600"'),
    text(16, 45, caption, `fill="${FAINT}"`),
    text(16, 62, "The black mark is the target. Blue meets it, orange misses it, grey has none.", `fill="${FAINT}"`),
    ...marks.filter(Boolean),
    "</svg>\n",
  ].join("\n");
}

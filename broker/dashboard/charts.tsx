import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatBytes } from "../model/format.ts";
import { formatRate } from "./parts.tsx";

const SPARK = { width: 110, height: 26 };
const CHART_HEIGHT = 190;
/** A canvas cannot read the style sheet's variables, so these suit both a light page and a dark one. */
const LINES = [
  { stroke: "#2f81d6", fill: "#2f81d620" },
  { stroke: "#d9772b", dash: [5, 5] },
];
const AXIS = { stroke: "#818b98", grid: { stroke: "#818b9830", width: 1 }, ticks: { show: false } };

type Values = (number | null)[];

export function Sparkline({ label, values }: { label: string; values: Values }): VNode {
  const { width, height } = SPARK;
  const known = values.filter((value) => value !== null);
  const top = Math.max(...known, 1);
  const points = known.map(
    (value, at) => `${(at / Math.max(known.length - 1, 1)) * width},${(height - 2) * (1 - value / top) + 1}`,
  );
  return (
    <svg class="sparkline" role="img" aria-label={label} width={width} height={height}>
      {known.length > 1 && <polygon points={`0,${height} ${points.join(" ")} ${width},${height}`} />}
      <polyline points={points.join(" ")} />
    </svg>
  );
}

interface Unit {
  format: (value: number) => string;
  /** What the distance between two grid lines may be. */
  steps: number[];
}

const powersOf = (base: number, count: number): number[] => Array.from({ length: count }, (_, power) => base ** power);

export const RATE: Unit = { format: formatRate, steps: powersOf(10, 9).flatMap((step) => [step, 2 * step, 5 * step]) };
export const BYTES: Unit = { format: formatBytes, steps: powersOf(2, 53) };

interface ChartProps {
  title: string;
  timesMs: number[];
  /** The same labels at every rendering. */
  lines: Record<string, Values>;
  unit: Unit;
}

export function Chart({ title, timesMs, lines, unit }: ChartProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const made = (plot.current = new uPlot(optionsOf(Object.keys(lines), unit, element.clientWidth), [], element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: CHART_HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData([timesMs, ...Object.values(lines)]), [timesMs.at(-1)]);
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <div ref={box} />
    </figure>
  );
}

function optionsOf(labels: string[], { format, steps }: Unit, width: number): uPlot.Options {
  const clock = (atMs: number): string => new Date(atMs).toLocaleTimeString("en-GB");
  const shown = (write: (value: number) => string) => (_: uPlot, value: number | null) =>
    value === null ? "–" : write(value);
  return {
    width,
    height: CHART_HEIGHT,
    ms: 1,
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - 60_000), last] },
      y: { range: (_, __, top) => [0, Math.max(top * 1.1, 1)] },
    },
    axes: [
      { ...AXIS, space: 90, size: 30, values: (_, ticks) => ticks.map(clock) },
      { ...AXIS, size: 76, incrs: steps, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      { label: "at", value: shown(clock) },
      ...labels.map((label, at) => ({ label, ...LINES[at], width: 2, points: { show: false }, value: shown(format) })),
    ],
  };
}

import { useEffect, useState } from "preact/hooks";

export interface Answer<Value> {
  /** The last good one, which an error does not take away. */
  value?: Value;
  error?: Error;
}

/** Asks whenever one of the inputs changes, and with `everyMs` again that long after each answer. */
export function useAnswer<Value>(ask: () => Promise<Value>, inputs: unknown[], everyMs?: number): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value>>({});
  useEffect(() => {
    let wanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const round = async (): Promise<void> => {
      const outcome = await ask().then(
        (value): Answer<Value> => ({ value }),
        (error: Error): Answer<Value> => ({ error }),
      );
      if (!wanted) return;
      setAnswer(({ value }) => ({ value, ...outcome }));
      if (everyMs !== undefined) timer = setTimeout(() => void round(), everyMs);
    };
    void round();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, inputs);
  return answer;
}

import { useEffect, useState } from "preact/hooks";

/** What is shown. It lives in the address's fragment, so that it can be linked to. */
export interface Place {
  account?: string;
  page?: "stream" | "dead-letters";
  stream?: string;
}

export function linkTo(place: Place): string {
  const given = Object.entries(place).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#${new URLSearchParams(given)}`;
}

export function usePlace(): Place {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setFragment(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const { account, page, stream } = Object.fromEntries<string | undefined>(new URLSearchParams(fragment.slice(1)));
  return { account, stream, page: page === "dead-letters" || (page === "stream" && stream) ? page : undefined };
}

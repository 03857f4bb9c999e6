import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DashboardState } from "../model/dashboard-contract.ts";
import { escapeLine } from "../model/safe-text.ts";
import { fetchState, hasLogin, LoginNeeded, logOut } from "./api.ts";
import { Brokers } from "./brokers.tsx";
import { Consumers } from "./consumers.tsx";
import { DeadLetters } from "./dead-letters.tsx";
import { History } from "./history.ts";
import { Login } from "./login.tsx";
import { Problem } from "./parts.tsx";
import { linkTo, usePlace, type Place } from "./place.ts";
import { StreamPage } from "./stream-page.tsx";
import { Streams } from "./streams.tsx";
import { useAnswer } from "./use-answer.ts";

const REFRESH_MS = 2000;

/** Each login gets a new session, so that nothing of the last one's stays on the page. */
export function App(): VNode {
  const [logins, setLogins] = useState(0);
  return <Session key={logins} restart={() => setLogins(logins + 1)} />;
}

function Session({ restart }: { restart: () => void }): VNode {
  const place = usePlace();
  const [history] = useState(() => new History());
  const [typed, setTyped] = useState("");
  const [refusal, setRefusal] = useState<string>();
  const { account, page } = place;
  const stream = page === "stream" ? place.stream : undefined;
  const search = page === undefined ? typed.trim() : "";
  const subject = linkTo({ account, stream });

  async function refresh(): Promise<{ subject: string; state: DashboardState } | undefined> {
    // A wrong password is not tried again and again.
    if (refusal !== undefined) return undefined;
    try {
      const state = await fetchState({ account, stream, search });
      history.record(state.account, state.streams, Date.now());
      return { subject, state };
    } catch (error) {
      if (error instanceof LoginNeeded) setRefusal(error.message);
      throw error;
    }
  }

  const { value, error } = useAnswer(refresh, [subject, search, refusal], REFRESH_MS);
  if (refusal !== undefined) return <Login reason={refusal} done={restart} />;
  const state = value?.subject === subject ? value.state : undefined;
  const leave = (): void => {
    logOut();
    restart();
  };
  return (
    <>
      <header>
        <a class="brand" href={linkTo({ account })}>
          Millrace
        </a>
        <Navigation place={place} />
        {page === undefined && (
          <input
            type="search"
            aria-label="Find a stream or consumer"
            placeholder="Find a stream or consumer"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        )}
        {value && <Whereabouts state={value.state} />}
        {hasLogin() ? (
          <button onClick={leave}>Log out</button>
        ) : (
          <button onClick={() => setRefusal("Log in as a client would, or with the admin token.")}>Log in</button>
        )}
      </header>
      <main key={state?.account} class={error ? "stale" : undefined}>
        {error && <Problem text={`${error.message}.${state ? " What you see is out of date." : ""}`} />}
        {state && page === "dead-letters" && <DeadLetters state={state} holder={place.stream} />}
        {state && stream !== undefined && <StreamPage state={state} name={stream} history={history} />}
        {state && page === undefined && (
          <>
            <Brokers state={state} />
            <Consumers state={state} />
            <Streams state={state} history={history} />
          </>
        )}
      </main>
    </>
  );
}

function Navigation({ place: { account, page } }: { place: Place }): VNode {
  return (
    <nav>
      <a href={linkTo({ account })} aria-current={page === undefined && "page"}>
        Overview
      </a>
      <a href={linkTo({ account, page: "dead-letters" })} aria-current={page === "dead-letters" && "page"}>
        Dead letters
      </a>
    </nav>
  );
}

function Whereabouts({ state: { account, accounts, broker, version } }: { state: DashboardState }): VNode {
  return (
    <span class="whereabouts">
      {accounts.length > 1 && (
        <select
          aria-label="Account"
          value={account}
          onChange={(event) => (location.hash = linkTo({ account: event.currentTarget.value }))}
        >
          {accounts.map((name) => (
            <option key={name} value={name}>
              {escapeLine(name)}
            </option>
          ))}
        </select>
      )}
      {escapeLine(broker)} · {version}
    </span>
  );
}

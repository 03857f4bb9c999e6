import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasLogin, logIn } from "./api.ts";
import { Problem } from "./parts.tsx";

export function Login({ reason, done }: { reason: string; done: () => void }): VNode {
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    logIn(user, secret);
    done();
  };
  return (
    <form class="login" onSubmit={submit}>
      <h1>Millrace</h1>
      {hasLogin() ? <Problem text={reason} /> : <p>{reason}</p>}
      <label>
        User <small>empty for a token</small>
        <input autocomplete="username" value={user} onInput={(event) => setUser(event.currentTarget.value)} />
      </label>
      <label>
        Password or token
        <input
          type="password"
          autocomplete="current-password"
          required
          value={secret}
          onInput={(event) => setSecret(event.currentTarget.value)}
        />
      </label>
      {!isSecureContext && <Problem text="This connection has no TLS, so others on the network can read the login." />}
      <button class="primary">Log in</button>
    </form>
  );
}

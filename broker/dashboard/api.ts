import { DASHBOARD_API } from "../model/dashboard-contract.ts";
import type {
  DashboardState,
  MessagePage,
  PagePosition,
  RedriveReply,
  RedriveRequest,
} from "../model/dashboard-contract.ts";

/** In the tab's own storage, and no cookie, so that another site's page cannot use it. */
const LOGIN_KEY = "millrace.login";
const TIMEOUT_MS = 15_000;

type Query = Record<string, string | number | undefined>;

export class LoginNeeded extends Error {}

export function hasLogin(): boolean {
  return sessionStorage.getItem(LOGIN_KEY) !== null;
}

/** A token has no user. */
export function logIn(user: string, secret: string): void {
  sessionStorage.setItem(LOGIN_KEY, `Basic ${btoa(`${encodeURIComponent(user)}:${encodeURIComponent(secret)}`)}`);
}

export function logOut(): void {
  sessionStorage.removeItem(LOGIN_KEY);
}

export function fetchState(query: { account?: string; search?: string; stream?: string }): Promise<DashboardState> {
  return ask("overview", query);
}

export interface MessageQuery extends PagePosition {
  account: string;
  stream: string;
  subject?: string;
}

export function fetchMessages(query: MessageQuery): Promise<MessagePage> {
  return ask("messages", { ...query });
}

export function redrive(account: string, letters: RedriveRequest): Promise<RedriveReply> {
  return ask("redrive", { account }, { method: "PUT", body: JSON.stringify(letters) });
}

async function ask<Reply>(name: string, query: Query, request: RequestInit = {}): Promise<Reply> {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  const login = sessionStorage.getItem(LOGIN_KEY);
  const response = await fetch(`${DASHBOARD_API}/${name}?${new URLSearchParams(given)}`, {
    ...request,
    headers: login === null ? {} : { authorization: login },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => Promise.reject(new Error("The broker does not answer")));
  const body: unknown = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body as Reply;
  const { message = `The answer had status ${response.status} and no data` } = (body ?? {}) as { message?: string };
  throw response.status === 401 ? new LoginNeeded(message) : new Error(message);
}

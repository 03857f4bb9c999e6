import type { Address } from "./address.ts";

/** Bytes are those of headers and bodies. */
export interface TrafficTotals {
  inMessages: number;
  outMessages: number;
  inBytes: number;
  outBytes: number;
}

export type Transport = "tcp" | "websocket";

/** Where clients reach a broker, each as `host:port`. */
export type Endpoints = Record<Transport, string[]>;

export interface SubscriptionReport {
  filter: string;
  queue: string;
  sid: string;
  received: number;
  /** 0 for none. */
  limit: number;
}

/** A client's connection at one moment. */
export interface ClientReport {
  id: number;
  transport: Transport;
  remote: Address;
  /** These four are what the client said of itself, or empty. */
  name: string;
  language: string;
  version: string;
  user: string;
  /** Empty until it is admitted. */
  account: string;
  startMs: number;
  lastActiveMs: number;
  /** 0 until it has answered a PING. */
  roundTripMs: number;
  pendingBytes: number;
  traffic: TrafficTotals;
  subscriptionCount: number;
  /** Empty once it is closed. */
  subscriptions(): SubscriptionReport[];
  closed?: { atMs: number; reason: string };
}

/** The connection to another broker at one moment. */
export interface RouteReport {
  /** Counts this broker's connections to others from 1. */
  serial: number;
  brokerId: string;
  name: string;
  remote: Address;
  dialed: boolean;
  configured: boolean;
  startMs: number;
  silentMs: number;
  pendingBytes: number;
  traffic: TrafficTotals;
  /** What the other broker's clients subscribe to. */
  filters(): string[];
}

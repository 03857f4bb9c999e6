export interface Address {
  host: string;
  /** To listen on, 0 is any free port. */
  port: number;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

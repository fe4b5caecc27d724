import { randomBytes } from "node:crypto";

export const newSecret = (): string => randomBytes(32).toString("base64url");

/** One-time tickets, each of which admits a runner that this server started. */
export class Tickets extends Set<string> {
  issue(): string {
    const ticket = newSecret();
    this.add(ticket);
    return ticket;
  }
}

import { newSecret } from "../../store/company/tokens.ts";

/** The local runner's one-time tickets. They are kept in memory, because it starts before the database is open. */
export class Tickets extends Set<string> {
  issue(): string {
    const ticket = newSecret();
    this.add(ticket);
    return ticket;
  }
}

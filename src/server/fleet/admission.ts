// Who may be a runner. What admits it also fixes its company and the environment that it stands for.
import type { IncomingHttpHeaders } from "node:http";
import { RUNNER_HEADER, TICKET_HEADER } from "../../protocol/link.ts";
import { labelsFor, STANDING } from "../../protocol/place.ts";
import { findToken, findTokenById, hashSecret } from "../../store/company/tokens.ts";
import { findLeaseHolder, grantLease, type Runner, redeemTicket } from "../../store/fleet/runners.ts";
import type { Db } from "../../store/tables.ts";
import type { Tickets } from "./tickets.ts";

/** False once the token that admitted a standing runner has been revoked. */
export async function isStillAdmitted(db: Db, { token_id }: Pick<Runner, "token_id">): Promise<boolean> {
  return token_id === null || (await findTokenById(db, token_id)) !== undefined;
}

/** Knows a runner by its lease, or grants it that lease for a ticket or a runner token. */
export async function admit(db: Db, local: Tickets, headers: IncomingHttpHeaders): Promise<Runner | undefined> {
  const secret = headers.authorization?.replace(/^Bearer /, "");
  if (!secret) return undefined;
  const lease = hashSecret(secret);
  const [ticket = "", id = ""] = [TICKET_HEADER, RUNNER_HEADER].map((name) => headers[name]?.toString());
  const holder = await findLeaseHolder(db, lease);
  if (holder) return (await isStillAdmitted(db, holder)) ? holder : undefined;
  if (!ticket || !/^[\w-]{1,160}$/.test(id)) return undefined;
  if (local.has(ticket)) {
    const runner = await grantLease(db, id, lease);
    local.delete(ticket);
    return runner;
  }
  const token = await findToken(db, ticket);
  // An earlier attempt of the same runner may be spending the ticket at this moment, on another replica.
  if (token?.scope !== "runner")
    return (await redeemTicket(db, hashSecret(ticket), id, lease)) ?? findLeaseHolder(db, lease);
  const labels_json = JSON.stringify(labelsFor(STANDING));
  return grantLease(db, id, lease, { company_id: token.companyId, token_id: token.id, labels_json, capacity: null });
}

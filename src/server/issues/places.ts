// Which values of `--on` a caller may use.
import { loadKind } from "../../environments/kinds.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { isLaunched, LOCAL } from "../../protocol/place.ts";
import { ensureDefaultCompany } from "../../store/company/companies.ts";
import { addEnvironment, type EnvironmentRow, findEnvironment } from "../../store/fleet/environments.ts";
import type { Context } from "../context.ts";

/** Returns false if the name is taken. */
export async function defineEnvironment({ db }: Context, name: string, kind: string, config: object): Promise<boolean> {
  const { error } = (await loadKind(kind)).config.safeParse(config);
  if (error) throw new BulldogError("bad_request", describeInvalid(error));
  return addEnvironment(db, name, kind, config);
}

export async function requireEnvironment({ db }: Context, name: string): Promise<EnvironmentRow> {
  const row = await findEnvironment(db, name);
  if (row) return row;
  throw new BulldogError("not_found", `There is no environment "${name}". \`bulldog env ls\` lists them.`);
}

/** An `ssh://` address becomes an environment when it is first used. */
export async function admitPlace(context: Context, companyId: string, on = ""): Promise<void> {
  if (on === LOCAL && context.isTeam)
    throw new BulldogError("bad_request", "A team server has no local runner. Leave out --on, or give --on runner.");
  if (!isLaunched(on)) return;
  if (companyId !== (await ensureDefaultCompany(context.db)))
    throw new BulldogError("forbidden", "Only the server's own operator may use an environment. Give --on runner.");
  if (on.startsWith("ssh://")) await defineEnvironment(context, on, "ssh", { url: on });
  else await requireEnvironment(context, on);
}

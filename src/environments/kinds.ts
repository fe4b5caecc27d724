import { BulldogError } from "../protocol/errors.ts";
import type { EnvironmentKind } from "./environment.ts";

interface Registration {
  /** The variables that reach the place, such as an API key. No runner, agent or check gets them. */
  variables: string[];
  /** What `env rm` leaves, as it may hold work. */
  remains(id: string): string;
  load(): Promise<EnvironmentKind>;
}

/** Every kind that `bulldog env add` takes. Each loads on use. */
export const KINDS: Record<string, Registration> = {
  ssh: {
    variables: ["PATH", "HOME", "SSH_AUTH_SOCK", "KRB5CCNAME"],
    remains: (id) => `Its files stay on the host until you delete homes/${id} from Bulldog's folder there.`,
    load: async () => (await import("./ssh.ts")).ssh,
  },
  daytona: {
    variables: ["DAYTONA_API_KEY", "DAYTONA_API_URL", "DAYTONA_TARGET"],
    remains: (id) => `Its sandbox stays, and Daytona may bill for the disk, until you delete bulldog-${id} there.`,
    load: async () => (await import("./daytona.ts")).daytona,
  },
};

export const CREDENTIAL_VARIABLES: string[] = Object.values(KINDS).flatMap(({ variables }) => variables);

export function loadKind(name: string): Promise<EnvironmentKind> {
  if (Object.hasOwn(KINDS, name)) return (KINDS[name] as Registration).load();
  const known = Object.keys(KINDS).join(", ");
  throw new BulldogError("bad_request", `There is no kind of environment "${name}". Choose one of: ${known}.`);
}

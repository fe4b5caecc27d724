import type { EnvironmentKind } from "./environment.ts";

interface Registration {
  /** The variables that reach the place, such as an API key. No runner, agent or check gets them. */
  variables: string[];
  load(): Promise<EnvironmentKind>;
}

/** Every kind that `bulldog env add` takes. Each loads on use. */
export const KINDS: Record<string, Registration> = {};

// The project that scenarios work on, and what a scenario is.
import type { Basis, Hold } from "../../protocol/authority.ts";
import type { IssueStatus } from "../../protocol/issue.ts";
import type { RuntimeMode } from "../../protocol/spend.ts";
import type { Step } from "../script.ts";

export const BROKEN = "export const add = (a, b) => a - b;\n";
export const FIXED = "export const add = (a, b) => a + b;\n";
export const TEST = `import assert from "node:assert";\nimport { add } from "../add.js";\nassert.equal(add(2, 3), 5);\n`;
export const MANIFEST = {
  name: "sample",
  version: "1.0.0",
  type: "module",
  scripts: { test: "node test/add.test.js" },
};
/** A project whose one test fails until `add.js` is `FIXED`. */
export const PROJECT = { "package.json": JSON.stringify(MANIFEST), "add.js": BROKEN, "test/add.test.js": TEST };
export const FINISH: Step = { finish: "It is done." };
export const FIX: Step[] = [{ write: { "add.js": FIXED } }, FINISH];

/** How an issue ended, with nothing that differs from one time to the next. */
export interface Ending {
  status: IssueStatus;
  basis: Basis | null;
  holds: Hold[];
  attempts: number;
  /** Each run's mode, and the code of its failure if it had one. */
  runs: (RuntimeMode | `${RuntimeMode} (${string})`)[];
}

export interface Scenario {
  name: string;
  about: string;
  /** Added to `PROJECT`. */
  files?: Record<string, string>;
  /** Flags of `bulldog run`. The check is `npm test` unless they give one. */
  options?: { check?: string[]; protect?: string[]; attempts?: number; maxTokens?: number; timeout?: string };
  turns: Step[][];
  /** Each but the first happens once the agent speaks, which then finds a file named `go`. */
  upset?: "native-off-first" | "native-off" | "kill-server" | "kill-runner";
  /** One issue is made for each of these, in turn. */
  ends: Partial<Ending>[];
}

export const VERIFIED: Partial<Ending> = { status: "done", basis: "verified", attempts: 1 };

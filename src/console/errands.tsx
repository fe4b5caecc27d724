import type { ReactNode } from "react";
import { useQuery } from "../client/react/index.ts";

/** Whether the server can launch and merge in the user's repository. Undefined until it has said. */
export const useErrands = (): boolean | undefined => useQuery((client) => client.browserSession()).data?.errands;

/** Stands in for an errand that the server cannot run. */
export function InTerminal({ command }: { command: string }): ReactNode {
  return (
    <p>
      This server cannot reach your repository. Run <code>bulldog {command}</code> there.
    </p>
  );
}

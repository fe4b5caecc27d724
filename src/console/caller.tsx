// What the person who signed in may do. The server refuses the rest anyway, so the page does not offer it.
import { createContext, type ReactNode, use } from "react";
import type { BrowserSession } from "../client/index.ts";

export const Caller = createContext<BrowserSession | undefined>(undefined);

/** `App` draws no screen until the server has said. */
export const useCaller = (): BrowserSession => use(Caller) as BrowserSession;

export const useIsViewer = (): boolean => useCaller().scope === "viewer";

/** Controls that a viewer's token cannot use. */
export const ForOperator = ({ children }: { children: ReactNode }): ReactNode => !useIsViewer() && children;

/** Controls that also tell something, so that a viewer sees them disabled. */
export function LockedForViewer({ children }: { children: ReactNode }): ReactNode {
  return (
    <fieldset className="locked" role="none" disabled={useIsViewer()}>
      {children}
    </fieldset>
  );
}

/** Stands in for an errand that the server cannot run. */
export function InTerminal({ command }: { command: string }): ReactNode {
  return (
    <p>
      This server cannot reach your repository. Run <code>bulldog {command}</code> there.
    </p>
  );
}

import { createContext, type ReactNode, useContext, useEffect, useRef, useState } from "react";
import type { BulldogClient } from "../client.ts";

const ClientContext = createContext<BulldogClient | undefined>(undefined);

export function BulldogProvider({ client, children }: { client: BulldogClient; children: ReactNode }): ReactNode {
  return <ClientContext value={client}>{children}</ClientContext>;
}

export function useClient(): BulldogClient {
  const client = useContext(ClientContext);
  if (!client) throw new Error("Bulldog's hooks and components need a <BulldogProvider> above them.");
  return client;
}

export interface Query<T> {
  data?: T;
  error?: Error;
  reload(): void;
}

/** Reads once, and again whenever `version` changes. The last answer stays until the next one comes. */
export function useQuery<T>(read: (client: BulldogClient) => Promise<T>, version?: unknown): Query<T> {
  const client = useClient();
  const [state, setState] = useState<Omit<Query<T>, "reload">>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    read(client).then(
      (data) => isCurrent && setState({ data }),
      (error: Error) => isCurrent && setState(({ data }) => ({ data, error })),
    );
    return () => {
      isCurrent = false;
    };
  }, [client, version, reloads]);
  return { ...state, reload: () => setReloads((count) => count + 1) };
}

export interface Action {
  /** Never rejects: a failure becomes `error`. A call made while another is under way is dropped. */
  run(work: (client: BulldogClient) => Promise<unknown>): Promise<void>;
  isBusy: boolean;
  error?: Error;
}

export function useAction(): Action {
  const client = useClient();
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const isRunning = useRef(false);
  const run: Action["run"] = async (work) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const error = await work(client).then(
      () => undefined,
      (cause: Error) => cause,
    );
    isRunning.current = false;
    setState({ isBusy: false, error });
  };
  return { ...state, run };
}

import { createRoot } from "react-dom/client";
import { BulldogProvider } from "../client/react/index.ts";
import { App, SignedOut } from "./app.tsx";
import { submitOnControlEnter } from "./keys.ts";
import { signIn } from "./session.ts";
import { applyTheme } from "./theme.ts";

applyTheme();
addEventListener("keydown", submitOnControlEnter);
const root = createRoot(document.getElementById("root") as HTMLElement);

async function start(): Promise<void> {
  const client = await signIn();
  root.render(
    client ? (
      <BulldogProvider client={client}>
        <App />
      </BulldogProvider>
    ) : (
      <SignedOut />
    ),
  );
}

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && start());
await start();

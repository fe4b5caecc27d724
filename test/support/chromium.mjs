import which from "which";

export const CHROMIUM = which.sync("chromium", { nothrow: true }) ?? which.sync("google-chrome", { nothrow: true });

/** A headless browser with an empty profile that makes no request of its own. */
export const launchChromium = async () =>
  (await import("playwright-core")).chromium.launch({
    executablePath: CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });

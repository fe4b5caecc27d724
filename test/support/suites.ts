// What this machine offers beyond Node and git. A suite that needs more is skipped, and named.
import which from "which";
import { requireSandbox } from "../../src/host/sandbox.ts";
import { CHROMIUM } from "./chromium.mjs";

export const REFERENCE = process.env.BULLDOG_TEST_REFERENCE;
export const POSTGRES = process.env.BULLDOG_TEST_POSTGRES;
export const HARNESSES = process.env.BULLDOG_TEST_HARNESSES;
export const SSHD = process.env.BULLDOG_TEST_SSHD;
export const PAPERCLIP = process.env.BULLDOG_TEST_PAPERCLIP;
export const ACTIONLINT = process.env.BULLDOG_TEST_ACTIONLINT;
export const KUBERNETES = process.env.BULLDOG_TEST_KUBERNETES;
export const INSTALL = process.env.BULLDOG_TEST_INSTALL;

/** The longest cases, which CI runs and a bare `npm test` leaves out to stay under three minutes. */
export const SLOW = process.env.BULLDOG_TEST_SLOW;
/** Whole matrices, where CI runs a case or two of each. */
export const FULL = process.env.BULLDOG_TEST_FULL;
export const SANDBOX = await requireSandbox().then(
  () => true,
  () => false,
);

const has = (program) => which.sync(program, { nothrow: true });
/** Those that can be typed into, through util-linux's `script`. */
export const SHELLS = process.platform === "linux" && has("script") ? ["bash", "zsh", "fish"].filter(has) : [];

export const SKIPPED = [
  ...["bash", "zsh", "fish"].map((shell) => !SHELLS.includes(shell) && `completion in ${shell} (install it, on Linux)`),
  !REFERENCE && "Paperclip's schemas and fixtures (set BULLDOG_TEST_REFERENCE)",
  !SLOW && "the longest browser, toolchain and full-disk cases (set BULLDOG_TEST_SLOW=1)",
  !POSTGRES && "PostgreSQL (npm run test:full)",
  !SSHD && "SSH with a real sshd (npm run test:full)",
  !HARNESSES && "real harness binaries (npm run test:full)",
  !KUBERNETES && "Kubernetes and Compose (npm run test:full)",
  !INSTALL && "installing the package (npm run test:full, in a pass of its own)",
  !ACTIONLINT && "the GitHub Actions recipe (npm run test:full)",
  !PAPERCLIP && "a real Paperclip (npm run test:paperclip)",
  !CHROMIUM && "the console in a browser (install chromium)",
  !SANDBOX && "the sandbox (install bubblewrap); runs use --sandbox off",
].filter(Boolean);

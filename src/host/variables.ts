// Which of the invoking shell's variables reach an agent or a check.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Variables } from "../protocol/issue.ts";

/** Version managers find their toolchains under HOME unless told, and an agent has a HOME of its own. */
const TOOLCHAIN_FOLDERS = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  PYTHONUSERBASE: ".local",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
};

export const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/** What programs need in order to find their toolchains and the network. HOME only tells the sandbox what to hide. */
export const AMBIENT_VARIABLES: readonly string[] = [
  ...["PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "NO_PROXY", "no_proxy", ...PROXIES],
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
  ...["VIRTUAL_ENV", "JAVA_HOME", "GOROOT", "RUSTUP_TOOLCHAIN", "PYENV_VERSION", ...Object.keys(TOOLCHAIN_FOLDERS)],
];

export function pickVariables(source: Record<string, string | undefined>, names: readonly string[]): Variables {
  return Object.fromEntries(names.flatMap((name) => (source[name] === undefined ? [] : [[name, source[name]]])));
}

export function toolchainVariables(userHome: string): Variables {
  const folders = Object.entries(TOOLCHAIN_FOLDERS).map(([name, folder]) => [name, join(userHome, folder)] as const);
  return Object.fromEntries(folders.filter(([, folder]) => existsSync(folder)));
}

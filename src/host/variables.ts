// Which of the invoking shell's variables reach an agent or a check.
import type { Variables } from "../protocol/issue.ts";

/** What programs need in order to find their toolchains and the network. None of these is a credential. */
export const AMBIENT_VARIABLES: readonly string[] = [
  ...["PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME"],
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"],
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
  ...[
    "VIRTUAL_ENV",
    "PYENV_ROOT",
    "RUSTUP_HOME",
    "VOLTA_HOME",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "JAVA_HOME",
    "GOROOT",
  ],
];

export function pickVariables(source: Record<string, string | undefined>, names: readonly string[]): Variables {
  return Object.fromEntries(names.flatMap((name) => (source[name] === undefined ? [] : [[name, source[name]]])));
}

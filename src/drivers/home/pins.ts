// The releases that `bulldog setup` installs: the ones that the conformance suite runs against.

export interface Pin {
  package: string;
  version: string;
  /** The hash of the package's tarball, as npm writes it. */
  integrity: string;
  /** The oldest Node that runs it. */
  node?: string;
  /** Its install script puts the binary in place. */
  needsScript?: true;
  /** The variable that keeps that script out of the user's home. */
  scriptFolder?: string;
}

export const PINS: Record<string, Pin> = {
  codex: {
    package: "@openai/codex",
    version: "0.177.4",
    integrity: "sha512-lfogbYX9uDPAxBbIsVx1RbkYqwmi3Ir8EtY5O/yc3C2/lw0wFT91gNxh52Pv3jAymVjG67t5xByWEms3IX7rpw==",
  },
  claude: {
    package: "@agentclientprotocol/claude-agent-acp",
    version: "0.117.1",
    integrity: "sha512-Rop5/GkKlJxsEolZKiWgXafiEWv5zFV4EjiMekAGYJAhGGZRoHuAZ6iIptRIuxfeswGKc7QCwOymkSzbpFUOXw==",
    node: "22",
  },
  opencode: {
    package: "opencode-ai",
    version: "1.19.5",
    integrity: "sha512-tEqMvQahfhdDj8vceYpXtoIrvjPXm5XRfetWnPN5YISueU7adNx9JcUA3zZ+2GKuDVgDpGdQe1ZLtCZDjqodvA==",
    needsScript: true,
  },
  gemini: {
    package: "@google/gemini-cli",
    version: "0.72.0",
    integrity: "sha512-xPmxRGr5Aur4/Kru8qdLNYxpXgc68UcHeQiu4Kt96HqH+5SMU32ND66tZCtgTkYeCC2uKrGP6MzIepOk/yl5ww==",
  },
  pi: {
    package: "@earendil-works/pi-coding-agent",
    version: "1.11.0",
    integrity: "sha512-fbrXgetaUwe5gn6rU4KUe5kzqZOzuupjmerbTNCa+0KPtkdJpVUkQEMC1WF93T1zT6qC+oOk961uUFKv24WbPA==",
    node: "22.19",
  },
  grok: {
    package: "@xai-official/grok",
    version: "1.0.41",
    integrity: "sha512-eRAK7JzMb/sHVfj8VtLJ26LFqVwiI+PPp6lIMxtN/Ys+/AU5XvE20liO2iDitVw4kAlC5iziomgnemGuy/QAPw==",
    needsScript: true,
    scriptFolder: "GROK_HOME",
  },
  copilot: {
    package: "@github/copilot",
    version: "1.0.102",
    integrity: "sha512-mv6cTWMhMILxg5ZDgqJ6UsnpPuySCPWOPbZVaO8lL0dpmjY3VD9ZhJr6DFcG7fhUXZv6OmvLdcRCa5MJ6hBI+Q==",
  },
};

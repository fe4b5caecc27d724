// A real kube-apiserver and etcd on loopback. There is no kubelet, so a Pod is admitted and never runs.
import { execFile, spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { freePort } from "../support/postgres.mjs";
import { KUBERNETES } from "../support/suites.ts";
import { writeFiles } from "../support/world.ts";

/** Runs one of the installed tools with nothing of this machine's environment. */
export function tool(name, args, { input = "", ...options }) {
  return new Promise((resolve, reject) => {
    const done = (error, stdout, stderr) => (error ? reject(new Error(stderr)) : resolve(stdout));
    execFile(join(KUBERNETES, name), args, options, done)
      .stdin.on("error", () => {})
      .end(input);
  });
}

export async function startCluster() {
  const root = mkdtempSync(join(tmpdir(), "bulldog-cluster-"));
  const env = { HOME: root };
  const token = crypto.randomUUID();
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFiles(root, {
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    "tokens.csv": `${token},admin,admin,system:masters\n`,
  });
  const [store, peer, api] = [await freePort(), await freePort(), await freePort()].map((port) => `127.0.0.1:${port}`);
  const children = [];
  const start = (name, flags) => {
    const log = openSync(join(root, `${name}.log`), "w");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    children.push(spawn(join(KUBERNETES, name), args, { cwd: root, env, stdio: ["ignore", log, log] }));
  };
  start("etcd", {
    "listen-client-urls": `http://${store}`,
    "advertise-client-urls": `http://${store}`,
    "listen-peer-urls": `http://${peer}`,
  });
  start("kube-apiserver", {
    "etcd-servers": `http://${store}`,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": api.split(":")[1],
    "cert-dir": root,
    "token-auth-file": "tokens.csv",
    "service-cluster-ip-range": "10.0.0.0/24",
    "service-account-issuer": `https://${api}`,
    "service-account-key-file": "accounts.key",
    "service-account-signing-key-file": "accounts.key",
    // Without this, a privileged Pod would be refused before Pod Security saw it.
    "allow-privileged": true,
  });
  const access = [`--server=https://${api}`, `--token=${token}`, `--certificate-authority=${root}/apiserver.crt`];
  const kubectl = (args, object) => tool("kubectl", [...access, ...args], { env, input: JSON.stringify(object) });
  const ready = vi.waitFor(() => kubectl(["get", "--raw", "/readyz"]), { timeout: 120_000, interval: 500 });
  const stop = async () => {
    await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(root, { recursive: true, force: true });
  };
  return { kubectl, ready, stop };
}

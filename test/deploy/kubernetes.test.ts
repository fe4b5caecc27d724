import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { emptyPostgres } from "../support/databases.ts";
import { KUBERNETES, POSTGRES, SANDBOX } from "../support/suites.ts";
import { CHECK, FIX, FIXED, textOf, World, writeFiles } from "../support/world.ts";
import { startCluster } from "./cluster.ts";
import { signAsDocumented } from "./containers.ts";
import { Kubelet } from "./kubelet.ts";

let cluster = null;
const kubectl = async (args, object) =>
  JSON.parse(await cluster.kubectl(["--namespace=bulldog", "--output=json", "--warnings-as-errors", ...args], object));
const get = (kind, name) => kubectl(["get", kind, name]);
const admit = (pod) => kubectl(["create", "--dry-run=server", "--filename=-"], pod);
const addSecret = (name, stringData) =>
  kubectl(["create", "--filename=-"], { apiVersion: "v1", kind: "Secret", metadata: { name }, stringData });

/** The Pod that a workload's controller would make. */
function podOf({ metadata, spec: { template, volumeClaimTemplates = [] } }, ordinal) {
  const name = `${metadata.name}-${ordinal}`;
  const { metadata: own, spec } = structuredClone(template);
  for (const { metadata: claim } of volumeClaimTemplates)
    spec.volumes.push({ name: claim.name, persistentVolumeClaim: { claimName: `${claim.name}-${name}` } });
  return { apiVersion: "v1", kind: "Pod", metadata: { ...own, name }, spec };
}

/** Two servers behind their Service, and a CLI that points at it. */
async function deploy(world) {
  const { cert, key } = signAsDocumented(join(world.root, "tls"));
  await addSecret("bulldog-tls", { "tls.crt": cert, "tls.key": key, "ca.crt": cert });
  await addSecret("bulldog-server", { BULLDOG_DATABASE_URL: await emptyPostgres() });
  const kubelet = new Kubelet(world, get);
  const url = await kubelet.serve(await get("service", "bulldog"));
  const start = async (workload, ordinal, overrides) => {
    const pod = await kubelet.start(await admit(podOf(workload, ordinal)), overrides);
    for (const kind of ["startup", "liveness", "readiness"])
      await expect.poll(async () => (await pod.probe(kind)) || pod.stderr).toBe(true);
    return pod;
  };
  const deployment = await get("deployment", "bulldog-server");
  const servers = await Promise.all([0, 1].map((ordinal) => start(deployment, ordinal)));
  const token = async (scope) =>
    (await servers[0].exec(["token", "create", scope, "--scope", scope]).ended).stdout.trim();
  await addSecret("bulldog-runner", { BULLDOG_TOKEN: await token("runner") });
  const trust = { NODE_EXTRA_CA_CERTS: join(world.root, "tls/tls.crt") };
  Object.assign(world.env, { BULLDOG_URL: url, BULLDOG_TOKEN: await token("operator"), ...trust });
  const statefulSet = await get("statefulset", "bulldog-runner");
  return { servers, startRunner: (ordinal, overrides) => start(statefulSet, ordinal, overrides) };
}

describe.runIf(KUBERNETES)("the Kubernetes manifests", () => {
  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.ready;
    await kubectl(["apply", "--validate=strict", "--kustomize", join(PACKAGE_ROOT, "deploy/kubernetes")]);
    // A cluster's controller manager makes this.
    await kubectl(["create", "serviceaccount", "default"]);
  }, 150_000);
  afterAll(() => cluster.stop());

  it.each([
    ["deployment", "bulldog-server"],
    ["statefulset", "bulldog-runner"],
  ])("give a Pod of the %s that the restricted level admits, and refuses once it is privileged", async (kind, name) => {
    const workload = await get(kind, name);
    expect((await kubectl(["create", "--filename=-"], podOf(workload, 9))).status.phase).toBe("Pending");

    const [privileged, unfiltered] = [podOf(workload, 0), podOf(workload, 0)];
    privileged.spec.containers[0].securityContext = { privileged: true };
    await expect(admit(privileged)).rejects.toThrow(/violates PodSecurity "restricted:latest": privileged/);
    // The baseline level would allow this one.
    delete unfiltered.spec.securityContext.seccompProfile;
    await expect(admit(unfiltered)).rejects.toThrow(/violates PodSecurity "restricted:latest": seccompProfile/);
  });

  it.runIf(POSTGRES && SANDBOX)("probe, scale up and drain when their commands run", { timeout: 240_000 }, async () => {
    const world = new World();
    const { servers, startRunner } = await deploy(world);
    const begin = (script) =>
      world.json(["run", "Make add add", ...world.agent(script), ...CHECK, "--on", "runner:kubernetes", "--detach"]);
    const hear = (issue, text) => expect.poll(async () => textOf(await world.events(issue.issueId))).toContain(text);

    // With the first runner full, the third run needs the second.
    const first = await startRunner(0);
    const held = [];
    for (const _ of [0, 1]) held.push(await begin([[{ say: "Working." }, { waitFor: "go" }, ...FIX]]));
    for (const issue of held) await hear(issue, "Working.");
    const third = await begin([FIX]);
    const second = await startRunner(1);
    expect(await world.json(["wait", third.issueId])).toMatchObject({ code: 0, basis: "verified" });

    // A server goes, and the first runner drains: it is no longer ready, still lives, and finishes what it has.
    servers[0].child.kill("SIGTERM");
    expect((await servers[0].ended).code).toBe(0);
    first.child.kill("SIGTERM");
    await expect.poll(() => first.probe("readiness")).toBe(false);
    expect(await first.probe("liveness")).toBe(true);
    for (const { issueId } of held) writeFiles(join(first.env.BULLDOG_HOME, "work", issueId), { "agent/tree/go": "" });
    expect((await first.ended).code).toBe(0);
    for (const { issueId } of held) {
      const done = await world.json(["wait", issueId]);
      expect(done).toMatchObject({ code: 0, basis: "verified", attempts: 1 });
      expect(world.git("show", `${done.branch}:add.js`)).toBe(FIXED.trim());
    }
    second.child.kill("SIGTERM");
    await second.ended;

    // Back on its volume, it is the same runner. Here bubblewrap fails as it does under a cluster's seccomp profile.
    const refusal = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n";
    writeFiles(world.root, { "bin/bwrap": refusal });
    chmodSync(join(world.root, "bin/bwrap"), 0o755);
    const PATH = `${join(world.root, "bin")}:${world.env.PATH}`;
    const confined = await startRunner(0, { PATH });
    const names = JSON.parse((await world.bulldog(["runners", "--json"])).stdout).runners.map(({ name }) => name);
    expect(names.filter((name) => name === "bulldog-runner-0")).toHaveLength(1);
    const refused = await begin([[{ say: "Unconfined." }, ...FIX]]);
    expect((await world.bulldog(["wait", refused.issueId])).stdout).toContain("The sandbox cannot start");
    expect(textOf(await world.events(refused.issueId))).toBe("");
    confined.child.kill("SIGTERM");
    await confined.ended;

    await startRunner(0, { PATH, BULLDOG_ISOLATED: "1" });
    await world.bulldog(["retry", refused.issueId]);
    const marked = await world.bulldog(["wait", refused.issueId]);
    expect(marked).toMatchObject({ code: 0, stdout: expect.stringContaining("marked as isolated") });
  });
});

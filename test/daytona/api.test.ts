// Bulldog's use of Daytona's API, through the real SDK. No runner starts here.
import { describe, expect, it } from "vitest";
import { daytona as kind } from "../../src/environments/daytona.ts";
import { Home } from "../../src/host/home.ts";
import { Daytona, SNAPSHOT } from "./stand-in.ts";

const DIGEST = `node@sha256:${"ab".repeat(32)}`;
const OURS = { name: "bulldog-ours", labels: { "bulldog-environment": "ours" } };
const CREATE = /^POST \/api\/sandbox$/;

async function open(config = { snapshot: SNAPSHOT }, variables = {}) {
  const cloud = await Daytona.start();
  cloud.says = "24.0.0 linux-x64\ngit version 2.47.0\ninstalled\n";
  const credentials = () => ({ ...cloud.env, ...variables });
  const setting = { name: "cloud", id: "ours", config: kind.config.parse(config), home: new Home(cloud.root) };
  return { cloud, environment: kind.open({ ...setting, credentials }) };
}

describe("a Daytona environment", () => {
  it.each([
    [{ snapshot: "my-tools" }, /snapshot's id/],
    [{ image: "node:24" }, /sha256/],
    [{ image: `${DIGEST}\nRUN true` }, /sha256/],
    [{}, /either/],
    [{ snapshot: SNAPSHOT, image: DIGEST }, /either/],
    [{ snapshot: SNAPSHOT, cpu: "4" }, /own size/],
    [{ snapshot: SNAPSHOT, autostop: "0" }, /autostop/],
  ])("refuses %j", (config, reason) => {
    expect(() => kind.config.parse(config)).toThrow(reason);
  });

  it("makes a private sandbox from a digest, which no timer deletes", async () => {
    const { cloud, environment } = await open({ image: DIGEST, memory: "4", secrets: "OPENAI_API_KEY:openai" });
    await environment.prepare();
    const life = { autoStopInterval: 120, autoDeleteInterval: -1, ttlMinutes: 0 };
    const buildInfo = { dockerfileContent: `FROM ${DIGEST}\n` };
    expect(cloud.sandboxes).toMatchObject([{ ...OURS, ...life, buildInfo, memory: 4, public: false }]);
    expect(cloud.sandboxes[0].secrets).toEqual([{ OPENAI_API_KEY: "openai" }]);
  });

  it("refuses a snapshot's name that looks like an id", async () => {
    const name = crypto.randomUUID();
    const { cloud, environment } = await open({ snapshot: name });
    cloud.snapshotName = name;
    await expect(environment.prepare()).rejects.toThrow(/is a snapshot's name/);
    expect(cloud.sandboxes).toEqual([]);
  });

  it.each([
    ["no key", { DAYTONA_API_KEY: "" }, /DAYTONA_API_KEY is not set/],
    ["a wrong key", { DAYTONA_API_KEY: "wrong" }, /\(401\): Invalid credentials\. Set DAYTONA_API_KEY/],
    ["a URL that is none", { DAYTONA_API_URL: "nowhere" }, /DAYTONA_API_URL: Expected a URL/],
  ])("names %s", async (_, variables, message) => {
    const { cloud, environment } = await open(undefined, variables);
    await expect(environment.adopt()).rejects.toThrow(message);
    expect(cloud.requests.length).toBeLessThan(2);
  });

  it.each([
    [CREATE, 400, "Total CPU limit exceeded", /\(400\): Total CPU limit exceeded/],
    [CREATE, 403, "Organization is suspended", /\(403\): Organization is suspended\. Check the key's permissions/],
    [/snapshots/, 404, "Snapshot not found", /\(404\): Snapshot not found\. Check that the snapshot exists/],
  ])("reports %s failing with %i, and does not try again", async (on, status, message, said) => {
    const { cloud, environment } = await open();
    cloud.faults.push({ on, status, message });
    await expect(environment.prepare()).rejects.toThrow(said);
    expect(cloud.count(on)).toBe(1);
  });

  it("waits as long as throttling asks", async () => {
    const { cloud, environment } = await open();
    cloud.faults.push({ on: CREATE, status: 429, message: "Slow", headers: { "Retry-After-sandbox-create": "1" } });
    await environment.prepare();
    const [refused, granted] = cloud.requests.filter(({ line }) => CREATE.test(line));
    expect(granted.at - refused.at).toBeGreaterThan(990);
  });

  it("makes no second sandbox when the answer is lost and the list lags", async () => {
    const { cloud, environment } = await open();
    cloud.isListStale = true;
    cloud.faults.push({ on: CREATE, after: (c) => c.env.incoming.socket.destroy() });
    await environment.prepare();
    expect(cloud.sandboxes).toHaveLength(1);
    expect(cloud.count(/execute/)).toBe(1);
  });

  it("finds its sandbox on a later page, wakes it, and touches no other", async () => {
    const { cloud, environment } = await open();
    const other = cloud.add({ labels: { "bulldog-environment": "theirs" } });
    // Copies that someone made, labels and all.
    const copies = [1, 2, 3, 4].map(() => cloud.add({ labels: OURS.labels }));
    const ours = cloud.add({ ...OURS, state: "archived" });
    expect(await environment.adopt()).toBe(false);
    expect(cloud.requests.map(({ line }) => line)).toEqual([
      ...Array(3).fill("GET /api/sandbox"),
      `GET /api/sandbox/${ours.id}`,
    ]);
    await environment.prepare();
    expect(ours.state).toBe("started");
    await environment.release();
    expect(cloud.sandboxes.map(({ state }) => state)).toEqual([...[other, ...copies].map(() => "started"), "stopped"]);
  });

  it("replaces a sandbox that was never built, and keeps a broken one that may hold work", async () => {
    const { cloud, environment } = await open({ image: DIGEST });
    cloud.nextSandbox = { state: "build_failed", errorReason: "manifest unknown" };
    await expect(environment.prepare()).rejects.toThrow(/manifest unknown/);
    cloud.nextSandbox = { state: "error", errorReason: "disk fault" };
    for (const _ of [1, 2]) await expect(environment.prepare()).rejects.toThrow(/disk fault/);
    expect(cloud.sandboxes.map(({ state }) => state)).toEqual(["destroyed", "error"]);
  });
});

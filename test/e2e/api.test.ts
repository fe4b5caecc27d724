import { expect, it } from "vitest";
import { BulldogClient } from "../../src/client/index.ts";
import { FINISH, FIX, World } from "../support/world.ts";

async function collect(updates) {
  const pages = [];
  for await (const update of updates) {
    if (update.type === "issue") return pages;
    pages.push(update);
  }
}

it("guards every route but health, pages events, and resumes a stream from its cursor", async () => {
  const world = new World();
  const { key, runId, nativeEventCount } = await world.run([[{ flood: "tools", count: 600 }, FINISH], FIX]);
  const { url, token } = await world.server();
  const headers = { authorization: `Bearer ${token}` };
  const get = async (path) => (await fetch(`${url}/api${path}`, { headers })).json();

  expect((await fetch(`${url}/api/health`)).status).toBe(200);
  const routes = Object.entries((await get("/openapi.json")).paths).filter(
    ([path]) => path.startsWith("/issues") || path.startsWith("/heartbeat"),
  );
  expect(routes.length).toBeGreaterThan(8);
  for (const [path, methods] of routes) {
    for (const method of Object.keys(methods)) {
      for (const authorization of ["", "Bearer wrong"]) {
        const response = await fetch(`${url}/api${path.replace("{id}", key)}`, { method, headers: { authorization } });
        expect([path, response.status]).toEqual([path, 401]);
      }
    }
  }

  expect(await get(`/heartbeat-runs/${runId}/events?afterSeq=2&limit=2`)).toMatchObject([
    { seq: 3, runId, sourcePayloadSha256: expect.stringMatching(/^[0-9a-f]{64}$/) },
    { seq: 4, payload: { prpEvent: { schema: "paperclip.prp.event.v1" } } },
  ]);
  expect(await get(`/heartbeat-runs/${runId}/events?after=${nativeEventCount}`)).toEqual([]);
  expect(await get("/issues/nothing")).toMatchObject({ code: "not_found" });
  expect(await get(`/heartbeat-runs/${runId}/events?limit=many`)).toMatchObject({ code: "bad_request" });

  const client = new BulldogClient({ url, token });
  const [first, ...rest] = await collect(client.follow(key));
  expect(rest.length).toBeGreaterThan(1);
  expect(await collect(client.follow(key, { after: first.cursor }))).toEqual(rest);
});

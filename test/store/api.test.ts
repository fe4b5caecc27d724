import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addChunk, readParcel, shelveParcel } from "../../src/store/fleet/parcels.ts";
import { ENGINES, sampleSpec } from "../support/databases.ts";
import { Desk, HOUR, reportOf } from "../support/desk.ts";

describe.each(ENGINES)("on %s", (engine) => {
  test("an issue or a race that is refused leaves no key on disk", async () => {
    const desk = await Desk.open(engine);
    const variables = { OPENAI_API_KEY: "dummy-key-0123456789" };
    const [sound, orphan] = [{}, { after: ["nothing"] }].map((spec) => ({ spec: sampleSpec(spec), variables }));
    expect((await desk.api("/issues", orphan)).http).toBe(404);
    expect((await desk.api("/races", { entrants: [sound, orphan] })).http).toBe(404);
    expect(existsSync(join(desk.home.root, "variables"))).toBe(false);
  });

  test("requests that race with one idempotency key all get the one issue", async () => {
    const desk = await Desk.open(engine);
    const post = () => desk.api("/issues", { spec: sampleSpec(), variables: {}, idempotencyKey: "once" });
    const answers = await Promise.all([post(), post(), post()]);
    expect(answers.map(({ http }) => http).sort()).toEqual([200, 200, 201]);
    expect(new Set(answers.map(({ id }) => id)).size).toBe(1);
  });

  test("a cursor far past the end of the activity log gives an empty page", async () => {
    const desk = await Desk.open(engine);
    expect(await desk.api(`/issues/${await desk.issue()}/activity?after=${2 ** 40}`)).toMatchObject({ items: [] });
  });

  test("gc deletes a transfer that was abandoned, and no other", async () => {
    const desk = await Desk.open(engine);
    const { db, companyId } = desk;
    const send = (parcel) => addChunk(db, companyId, { parcel, n: 0, data: "AAAA" });
    const isKept = async (parcel) => !(await readParcel(db, companyId, parcel).next()).done;
    await Promise.all([send("abandoned"), send("whole")]);
    await shelveParcel(db, { companyId, storeId: "00" }, "whole", []);
    desk.advance(8 * 24 * HOUR);
    await send("travelling");
    await desk.api("/gc", {});
    expect(await Promise.all(["abandoned", "whole", "travelling"].map(isKept))).toEqual([false, true, true]);
  });
});

test("only the status action reads `status`, so a retry that has one cancels no child", async () => {
  const desk = await Desk.open();
  const [parent] = [await desk.issue(), await desk.play(reportOf("blocked"))];
  const child = await desk.issue({ parent });
  expect((await desk.act(parent, "retry", { status: "cancelled" })).http).toBe(200);
  expect((await desk.view(child)).status).toBe("todo");
});

test("a saved agent cannot be changed to hold a secret", async () => {
  const desk = await Desk.open();
  const profile = (...command) => ({ name: "night", agent: { harness: "acp", command } });
  expect((await desk.api("/agents", profile("agent"))).http).toBe(201);
  expect(await desk.api("/agents/night", profile("agent", `ghp_${"a1B2".repeat(9)}`))).toMatchObject({
    http: 400,
    error: expect.stringContaining("--command holds a secret"),
  });
});

test("the OpenAPI document declares every parameter of a path", async () => {
  const { paths } = await (await Desk.open()).api("/openapi.json");
  expect(Object.keys(paths).filter((path) => path.includes(":"))).toEqual([]);
  const { parameters } = paths["/issues/{id}/attention-requests/{requestId}"].get;
  expect(parameters.map(({ name }) => name)).toEqual(["id", "requestId"]);
});

import { expect, it } from "vitest";
import { BulldogClient } from "../../src/client/index.ts";
import { startReceiver } from "../support/receiver.ts";

it("takes a URL that ends in a slash, and names an answer that is not Bulldog's", async () => {
  const { url, requests } = await startReceiver();
  const client = new BulldogClient({ url: `${url}/`, token: "token" });
  await expect(client.status()).rejects.toMatchObject({ code: "server_unknown" });
  expect(requests).toMatchObject([{ path: "/api/status" }]);
});

it("repeats a safe request whose answer is cut short", async () => {
  let tries = 0;
  async function* body() {
    yield Buffer.from('{"key":');
    if (tries++ === 0) throw new Error("aborted");
    yield Buffer.from('"abc"}');
  }
  const client = new BulldogClient({ url: "", token: "", transport: async () => ({ status: 200, body: body() }) });
  expect(await client.createIssue({ idempotencyKey: "once" })).toEqual({ key: "abc" });
});

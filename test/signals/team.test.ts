import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { POSTGRES } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { FIX, jsonLines } from "../support/world.ts";

test.runIf(POSTGRES)("two replicas tell of a run once, and keep another company off loopback", async () => {
  const [receiver, collector] = [await startReceiver(), await startReceiver()];
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const team = await Team.start({ replicas: 2, env });
  const guest = team.clientAt(team.url, await team.newToken("operator", await team.newCompany()));
  const { id } = await guest.addWebhook({ url: receiver.url });
  expect((await guest.testWebhook(id)).error).toMatch(/only public addresses/);

  await team.client.addWebhook({ url: receiver.url });
  const { runId } = await team.world.run([FIX]);
  await expect.poll(() => team.client.listDeliveries()).toMatchObject([{ state: "delivered" }]);
  for (const { child } of team.replicas) child.kill("SIGTERM");
  const logs = (await Promise.all(team.replicas.map(({ ended }) => ended))).flatMap(({ stderr }) => jsonLines(stderr));
  expect(receiver.requests.map(({ body }) => JSON.parse(body).type)).toEqual(["issue.done"]);
  expect(logs.filter((line) => line.runId === runId)).toMatchObject([{ level: "info" }]);
  expect(
    collector.requests
      .map(({ body }) => body)
      .join()
      .match(/"invoke_agent acp"/g),
  ).toHaveLength(1);
});

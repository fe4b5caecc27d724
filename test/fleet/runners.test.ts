import { describe, expect, test } from "vitest";
import { POSTGRES } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { FIX } from "../support/world.ts";

describe.runIf(POSTGRES)("standing runners", () => {
  test("join", async () => {
    const team = await Team.start({ replicas: 2 });
    expect((await team.world.json(["runners"])).runners).toMatchObject([{ state: "ready" }]);
    console.log(await team.world.run(FIX));
    team.runners[0].child.kill();
    expect(await team.runners[0].ended).toMatchObject({ code: 0 });
    team.replicas[0].child.kill();
    expect(await team.replicas[0].ended).toMatchObject({ code: 0 });
    console.log(
      team.replicas.map((each) => each.stderr),
      team.runners[0].stderr,
    );
  });
});

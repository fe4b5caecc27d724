import * as control from "./control.ts";
import { repair, verifiedBranch } from "./issues.ts";
import * as reports from "./reports.ts";
import { type DriverTarget, Rig } from "./rig.ts";

export { type DriverTarget, Rig as DriverRig };

export interface DriverCase {
  name: string;
  /** Rejects if the driver is at fault. Otherwise it says in a word or two what the harness was seen to do. */
  run(target: DriverTarget): Promise<string>;
}

const CASES: Record<string, (rig: Rig) => Promise<string>> = {
  "verified branch": verifiedBranch,
  "repair after a failed check": repair,
  "text, reasoning and commands": reports.events,
  "file changes": reports.fileChange,
  plans: reports.plan,
  subagents: reports.subagent,
  compaction: reports.compaction,
  "usage totals": reports.usage,
  "resume after a kill": control.resumeAfterKill,
  interrupt: control.interrupt,
  steer: control.steer,
  "permission denied": control.denyAll,
  "permission asked": control.askPermission,
  "reads approved": control.readsOnly,
  "plan mode": control.planMode,
  questions: control.question,
  "reasoning off": control.reasoningOff,
  "model error": reports.refusal("model"),
  "quota error": reports.refusal("quota"),
  "login error": reports.refusal("login"),
  "context error": reports.refusal("context"),
};

/** What every driver must do, against its real harness and a scripted model. Any test runner can run the cases. */
export const driverConformance: DriverCase[] = Object.entries(CASES).map(([name, use]) => ({
  name,
  run: (target) => Rig.run(target, use),
}));

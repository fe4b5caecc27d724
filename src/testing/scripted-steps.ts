import { exec } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Step } from "./script.ts";

/** What a step can do within a turn. */
export interface Turn {
  cwd: string;
  isCancelled: boolean;
  usage?: object;
  /** Resolves once the client has room for more. */
  update(update: object): Promise<unknown> | undefined;
  callTool(name: string, input: object): Promise<{ text: string; isError: boolean }>;
  ask(method: string, params: object): Promise<unknown>;
}

let calls = 0;

const text = (value: string): object => ({ type: "text", text: value });
const say = (turn: Turn, value: string): unknown =>
  turn.update({ sessionUpdate: "agent_message_chunk", content: text(value) });

async function asToolCall(
  turn: Turn,
  start: object,
  work: () => Promise<{ text: string; isError: boolean; exitCode?: number }>,
): Promise<void> {
  const toolCallId = `call-${++calls}`;
  await turn.update({ sessionUpdate: "tool_call", toolCallId, status: "in_progress", ...start });
  const { text: output, isError, exitCode } = await work();
  const content = [{ type: "content", content: text(output) }];
  await turn.update({
    sessionUpdate: "tool_call_update",
    toolCallId,
    status: isError ? "failed" : "completed",
    content,
    rawOutput: { exitCode },
  });
}

async function flood(turn: Turn, step: Extract<Step, { flood: string }>): Promise<void> {
  for (let n = 0; n < step.count && !turn.isCancelled; n++) {
    // Each carries its number and the time it left, in 32 characters, so that a reader can check order and delay.
    const stamp = `${n} ${(performance.timeOrigin + performance.now()).toFixed(2)}`.padEnd(31);
    const full =
      step.flood === "text"
        ? say(turn, `${stamp}\n`)
        : turn.update({
            sessionUpdate: "tool_call",
            toolCallId: `flood-${n}`,
            title: stamp,
            kind: "read",
            status: "completed",
            content:
              step.flood === "output" ? [{ type: "content", content: text(`${stamp}\n`.repeat(2000)) }] : undefined,
          });
    if (full) await full;
    if (step.perSecond) await sleep(1000 / step.perSecond);
  }
}

export async function perform(step: Step, turn: Turn): Promise<void> {
  if ("say" in step) for (const word of step.say.split(/(?<= )/)) await say(turn, word);
  else if ("update" in step) await turn.update(step.update);
  else if ("ask" in step) await say(turn, JSON.stringify(await turn.ask(step.ask, step.params ?? {})));
  else if ("usage" in step)
    turn.usage = { ...step.usage, totalTokens: step.usage.inputTokens + step.usage.outputTokens };
  else if ("flood" in step) await flood(turn, step);
  else if ("fail" in step) throw step.fail;
  else if ("exit" in step) process.exit(step.exit);
  else if ("finish" in step) await perform({ tool: "paperclip_finish", input: { summary: step.finish } }, turn);
  else if ("tool" in step)
    await asToolCall(turn, { title: step.tool, kind: "other" }, () => turn.callTool(step.tool, step.input));
  else if ("waitFor" in step) while (!turn.isCancelled && !existsSync(resolve(turn.cwd, step.waitFor))) await sleep(10);
  else if ("run" in step) {
    await asToolCall(
      turn,
      { title: step.run, kind: "execute" },
      () =>
        new Promise((done) => {
          exec(step.run, { cwd: turn.cwd, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
            done({ text: stdout + stderr, isError: error !== null, exitCode: error?.code ?? 0 }),
          );
        }),
    );
  } else {
    for (const [name, content] of Object.entries(step.write)) {
      const path = resolve(turn.cwd, name);
      await asToolCall(turn, { title: "Write", kind: "edit", locations: [{ path }] }, async () => {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, content);
        return { text: "", isError: false };
      });
    }
  }
}

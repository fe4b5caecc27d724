// A stand-in for Claude Managed Agents, written from the types and comments of @anthropic-ai/sdk.
import { StandIn, USED } from "./stand-in.ts";

export const KEY = "dummy-key-0123456789";
const PAGE = 4;
const CENTS_PER_CALL = 25;

export class Anthropic extends StandIn {
  env = { ANTHROPIC_API_KEY: KEY };
  version = 3;
  config = { type: "cloud", networking: { type: "limited" } };
  #events = 0;

  get flags() {
    return ["--base-url", this.url, "--hosted", "agent=agent_1", "--hosted", "environment=env_1"];
  }

  drift() {
    this.config = { type: "cloud", networking: { type: "unrestricted" } };
  }

  forget() {
    this.sessions.clear();
  }

  stateOf({ status, archived_at }) {
    return archived_at ? "released" : status === "running" ? "running" : "halted";
  }

  refuse(response, { status, type = "api_error", message = "Refused.", headers }) {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ type: "error", error: { type, message } }));
  }

  serve({ line, query, headers, body }, response) {
    const refuse = (status, type, message) => this.refuse(response, { status, type, message });
    if (headers.authorization !== `Bearer ${KEY}`) return refuse(401, "authentication_error", "No such key.");
    if (!headers["anthropic-beta"]?.includes("managed-agents-2026-04-01")) return refuse(400, "invalid_request_error");
    const given = JSON.parse(body || "{}");
    if (line === "GET /v1/agents/agent_1") {
      const tools = [{ type: "agent_toolset_20260401" }, { type: "custom", name: "not_ours" }];
      return { id: "agent_1", version: Number(query.get("version") ?? this.version), model: { id: "model-1" }, tools };
    }
    if (line === "GET /v1/environments/env_1") return { id: "env_1", config: this.config };
    if (line === "POST /v1/sessions") {
      const id = `sesn_${crypto.randomUUID()}`;
      this.sessions.set(id, { ...given, id, status: "idle", calls: 0, log: [], streams: new Set() });
      return { id };
    }
    const [, method, id, rest] = /^(\w+) \/v1\/sessions\/([^/]+)(.*)/.exec(line) ?? [];
    const session = this.sessions.get(id);
    if (!session) return refuse(404, "not_found_error", "Not found.");
    const view = () => ({ id, status: session.status, archived_at: session.archived_at, usage: this.#usage(session) });
    if (method === "GET" && rest === "") return view();
    if (rest === "/events/stream") {
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
      session.streams.add(response);
      return void response.on("close", () => session.streams.delete(response));
    }
    if (method === "GET") {
      const all = session.log.filter(({ processed_at }) => processed_at >= (query.get("created_at[gte]") ?? ""));
      const from = Number(query.get("page") ?? 0);
      return { data: all.slice(from, from + PAGE), next_page: from + PAGE < all.length ? String(from + PAGE) : null };
    }
    if (session.archived_at) return refuse(400, "invalid_request_error", "The session is archived.");
    if (rest === "/events") {
      const problem = this.#take(session, given.events[0]);
      return problem ? refuse(400, "invalid_request_error", problem) : { data: [] };
    }
    if (session.status === "running") return refuse(400, "invalid_request_error", "The session is running.");
    if (rest === "/archive") session.archived_at = new Date().toJSON();
    else Object.assign(session, { budget: given.budget, agent: { ...session.agent, ...given.agent } });
    // A new budget resumes the work that the old one paused.
    if (given.budget && session.reason === "budget_reached") this.#run(session);
    return view();
  }

  #usage({ calls }) {
    const list_cost = { amount: String(calls * CENTS_PER_CALL), currency: "USD" };
    return { input_tokens: calls * USED.input, output_tokens: calls * USED.output, list_cost };
  }

  #emit(session, type, fields = {}) {
    const event = { ...fields, type, id: `sevt_${++this.#events}`, processed_at: new Date().toJSON() };
    session.log.push(event);
    for (const stream of session.streams) stream.write(`event: ${type}\ndata: ${JSON.stringify(event)}\n\n`);
    return event.id;
  }

  #idle(session, type, event_ids) {
    Object.assign(session, { status: "idle", reason: type, awaited: event_ids?.[0] });
    this.#emit(session, "session.status_idle", { stop_reason: { type, event_ids }, stop_details: null });
  }

  #take(session, event) {
    const answered = event.custom_tool_use_id ?? event.tool_use_id;
    if (event.type !== "user.interrupt" && answered !== session.awaited) return "The session waits for something else.";
    if (event.type === "user.message" && session.status === "running") return "The last turn is still running.";
    this.#emit(session, event.type, event);
    if (event.type === "user.interrupt") {
      // It is queued, and acts a moment later.
      session.interrupt ??= setTimeout(() => {
        session.interrupt = undefined;
        this.#idle(session, "end_turn");
      }, 80);
      return;
    }
    this.heard.push(event.result ?? event.content[0].text);
    this.#run(session);
  }

  #run(session) {
    Object.assign(session, { status: "running", awaited: undefined });
    this.#emit(session, "session.status_running");
    // A client that is listening gets the model's events live, and otherwise finds them in the history.
    setTimeout(() => this.#think(session), 20);
  }

  #think(session) {
    if (session.status !== "running") return;
    const emit = (type, fields) => this.#emit(session, type, fields);
    if (session.calls * CENTS_PER_CALL >= Number(session.budget.max_list_cost.amount))
      return this.#idle(session, "budget_reached");
    const { text, shell, call, hang, drop, error, asks, undecided } = this.steps.shift() ?? {};
    if (error) {
      emit("session.error", { error: { ...error, retry_status: { type: "exhausted" } } });
      return this.#idle(session, "retries_exhausted");
    }
    emit("span.model_request_start");
    if (text) emit("agent.message", { content: [{ type: "text", text }] });
    if (hang) return;
    session.calls += 1;
    const cache = { cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
    emit("span.model_request_end", { model_usage: { input_tokens: USED.input, output_tokens: USED.output, ...cache } });
    emit("session.usage", { usage: this.#usage(session) });
    if (drop) for (const stream of session.streams) stream.destroy();
    if (shell) {
      const evaluated_permission = asks ? "ask" : "allow";
      const id = emit("agent.tool_use", { name: "bash", input: { command: shell }, evaluated_permission });
      if (asks) return this.#idle(session, "requires_action", [id]);
      emit("agent.tool_result", { tool_use_id: id, content: [{ type: "text", text: "shell output" }] });
      return this.#think(session);
    }
    if (!call) return this.#idle(session, "end_turn");
    const [name, input] = call;
    const id = emit("agent.custom_tool_use", { name, input, evaluated_permission: undecided ? undefined : "allow" });
    this.#idle(session, "requires_action", [id]);
    // The service may name one call in several idle events.
    this.#idle(session, "requires_action", [id]);
  }
}

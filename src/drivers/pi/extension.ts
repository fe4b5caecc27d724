// Loaded into Pi. It sets a run up without touching Pi's files, and gives Pi the permission requests that it lacks.

/** Passed as JSON in BULLDOG_PI. */
export interface ExtensionSettings {
  tools: { name: string; url: string; token: string };
  endpoint?: { baseUrl: string; model: string };
  asks: boolean;
}

interface Context {
  ui: { confirm(title: string, message: string): Promise<boolean>; setStatus(key: string, text: string): void };
}

interface Pi {
  registerMcpServer(name: string, config: object): void;
  registerProvider(name: string, config: object): void;
  getThinkingLevel(): string;
  on<Event>(name: string, handler: (event: Event, context: Context) => unknown): void;
}

/** The run's own timeout bounds a call. */
const TOOL_TIMEOUT_SECONDS = 2_000_000;

export default function extend(pi: Pi): void {
  const { tools, endpoint, asks }: ExtensionSettings = JSON.parse(process.env.BULLDOG_PI ?? "");
  const headers = { Authorization: `Bearer ${tools.token}` };
  pi.registerMcpServer(tools.name, { url: tools.url, headers, exposure: "direct", timeout: TOOL_TIMEOUT_SECONDS });
  if (endpoint) {
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    // Many endpoints refuse these, so reasoning is spoken of only to switch it off.
    const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
    const limits = { contextWindow: 128_000, maxTokens: 16_384 };
    pi.registerProvider("bulldog", {
      baseUrl: endpoint.baseUrl,
      api: "openai-completions",
      apiKey: process.env.OPENAI_API_KEY ? "$OPENAI_API_KEY" : "none",
      models: [
        {
          id: endpoint.model,
          name: endpoint.model,
          reasoning: true,
          input: ["text", "image"],
          compat,
          cost,
          ...limits,
        },
      ],
    });
    pi.on<{ payload: object }>("before_provider_request", ({ payload }) =>
      pi.getThinkingLevel() === "off" ? { ...payload, reasoning_effort: "none" } : undefined,
    );
  }
  // Pi's own events tell of a provider's error only in words.
  pi.on<{ status: number; headers: Record<string, string> }>("after_provider_response", (response, { ui }) =>
    ui.setStatus("bulldog", JSON.stringify({ status: response.status, retryAfter: response.headers["retry-after"] })),
  );
  if (!asks) return;
  pi.on<{ toolName: string; input: unknown }>("tool_call", async ({ toolName, input }, { ui }) => {
    const isAllowed = await ui.confirm("bulldog", JSON.stringify({ toolName, args: input }));
    return isAllowed ? undefined : { block: true, reason: "Permission for this was denied." };
  });
}

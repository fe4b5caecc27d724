import * as z from "zod";
import { VERSION } from "../../host/install.ts";
import type { Route } from "./route.ts";

const PARAMETER = /:(\w+)/g;

function operation({ method, path, summary, input, produces }: Route): object {
  const schema = input && z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
  const inPath = [...path.matchAll(PARAMETER)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = Object.entries((method === "get" && schema?.properties) || {}).map(([name, schema]) => ({
    name,
    in: "query",
    schema,
  }));
  return {
    summary,
    parameters: [...inPath, ...inQuery],
    ...(method === "post" && schema && { requestBody: { content: { "application/json": { schema } } } }),
    responses: {
      "2XX": { description: summary, content: { [produces ?? "application/json"]: {} } },
      default: { description: "`error` names the cause, and `code` is stable", content: { "application/json": {} } },
    },
  };
}

export function openApiDocument(routes: Route[]): object {
  const paths: Record<string, object> = {};
  for (const each of routes) {
    const path = each.path.replace(PARAMETER, "{$1}");
    paths[path] = { ...paths[path], [each.method]: operation(each) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Bulldog", version: VERSION },
    servers: [{ url: "/api" }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths,
  };
}

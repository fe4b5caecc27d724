// Bulldog's Zod schemas against PRP's JSON Schemas: both must accept and refuse the same values.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, it } from "vitest";
import { prpCommand } from "../../src/protocol/prp/command.ts";
import { prpEvent } from "../../src/protocol/prp/event.ts";
import { prpCapabilities, prpIdentity } from "../../src/protocol/prp/fixture.ts";
import { prpRequest, questionResponse } from "../../src/protocol/prp/request.ts";
import { runResult, terminalState } from "../../src/protocol/prp/result.ts";
import { usageReceipt } from "../../src/protocol/prp/usage.ts";
import { FULL, REFERENCE } from "../support/suites.ts";

const PAIRS = [
  ["event", prpEvent],
  ["event-v2", prpEvent],
  ["command", prpCommand],
  ["command-v2", prpCommand],
  ["result", runResult],
  ["terminal", terminalState],
  ["request", prpRequest],
  ["question-response", questionResponse],
  ["usage", usageReceipt],
  ["identity", prpIdentity],
  ["capabilities", prpCapabilities],
  ["capabilities-v2", prpCapabilities],
];

describe.runIf(REFERENCE)("the protocol's schemas", () => {
  const folder = join(REFERENCE ?? "", "prp/schemas");
  const files = new Map(
    (REFERENCE ? readdirSync(folder) : []).map((name) => [name, JSON.parse(readFileSync(join(folder, name), "utf8"))]),
  );
  const ajv = addFormats(new Ajv({ strict: false, schemas: [...files.values()] }));
  const enumValues = [...new Set([...files.values()].flatMap((schema) => valuesUnder(schema, "enum")))];
  const limits = [...new Set([...files.values()].flatMap((schema) => valuesUnder(schema, "maxLength")))];

  function valuesUnder(node, key) {
    if (typeof node !== "object" || node === null) return [];
    return [node[key] ?? [], Object.values(node).flatMap((child) => valuesUnder(child, key))].flat();
  }

  /** Values that fill in every field that a schema knows, one for each of its branches. */
  function samples(schema, root) {
    if (schema.$ref) {
      const [id, pointer = ""] = schema.$ref.split("#");
      const file = id ? [...files.values()].find(({ $id }) => $id === id) : root;
      return samples(
        pointer
          .split("/")
          .slice(1)
          .reduce((node, key) => node[key], file),
        file,
      );
    }
    if ("const" in schema || schema.enum) return [schema.const ?? schema.enum[0]];
    if (schema.oneOf || schema.anyOf) return (schema.oneOf ?? schema.anyOf).flatMap((branch) => samples(branch, root));
    const type = [schema.type].flat()[0];
    if (!type && schema.allOf) return [Object.assign({}, ...schema.allOf.map((part) => samples(part, root)[0]))];
    if (type === "array") return schema.items ? samples(schema.items, root).map((item) => [item]) : [];
    if (type === "string")
      return [
        schema.format
          ? "2027-01-01T00:00:00Z"
          : ["a", "https://a", `sha256:${"a".repeat(64)}`].find((text) => new RegExp(schema.pattern ?? "").test(text)),
      ];
    if (type && type !== "object") return [{ integer: 1, number: 1.5, boolean: true, null: null }[type]];
    const fields = Object.entries(
      schema.properties ?? (schema.propertyNames ? { a: schema.additionalProperties } : {}),
    ).map(([key, field]) => [key, samples(field, root)]);
    const full = Object.fromEntries(fields.flatMap(([key, values]) => values.slice(0, 1).map((value) => [key, value])));
    const conditional = (schema.allOf ?? []).flatMap(({ if: when, then }) =>
      Object.entries(when.properties).flatMap(([key, choice]) =>
        (choice.enum ?? [choice.const]).flatMap((value) =>
          samples(then, root).map((extra) => ({ ...full, [key]: value, ...extra })),
        ),
      ),
    );
    const branches = fields.flatMap(([key, values]) => values.slice(1).map((value) => ({ ...full, [key]: value })));
    return [full, ...conditional, ...branches];
  }

  /** Every way to spoil one part of a value. Enumerations and lengths are tried only where `deep` says. */
  function* mutations(value, deep = true) {
    yield* [null, 0, -1, 1.5, 2, true, "", "Z z", "/a", "../a", [], {}];
    if (typeof value === "string" && deep)
      yield* [...enumValues, ...limits.flatMap((max) => ["a".repeat(max), "a".repeat(max + 1)])];
    if (Array.isArray(value)) {
      yield [...value, ...value];
      for (const item of mutations(value[0], deep)) yield [item];
    } else if (typeof value === "object" && value !== null) {
      yield { ...value, unknownField: 1 };
      for (const key of Object.keys(value).filter((name) => name !== "schema")) {
        const { [key]: field, ...rest } = value;
        yield rest;
        for (const changed of mutations(field, deep === true || deep === key)) yield { ...rest, [key]: changed };
      }
    }
  }

  it.each(PAIRS)("agree with %s.schema.json", (name, ours) => {
    const schema = files.get(`${name}.schema.json`);
    const theirs = ajv.getSchema(schema.$id);
    const values = samples(schema, schema);
    expect(values.filter((value) => theirs(value)).length).toBeGreaterThan(values.length / 2);
    for (const [at, value] of values.entries()) {
      for (const changed of [
        value,
        ...mutations(value, at === 0 || !name.startsWith("event") || (FULL ? "payload" : false)),
      ]) {
        if (ours.safeParse(changed).success !== theirs(changed))
          expect.fail(`PRP says ${theirs(changed)} of ${JSON.stringify(changed).slice(0, 2000)}`);
      }
    }
  });
});

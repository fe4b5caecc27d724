// `npx vitest run test/manual/schemas --update` writes schemas/ again from the shapes that the product parses with.
import Ajv from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { config } from "../../src/cli/request/config.ts";
import { parseJsonFile } from "../../src/cli/request/files.ts";
import { parseSuite, suiteSchema } from "../../src/evals/suite.ts";
import { blocksOf, read } from "./support.ts";

const codeOf = (page, language) => blocksOf(page).flatMap((block) => (block.language === language ? [block.code] : []));

const undescribed = (schema) => [
  ...Object.entries(schema.properties ?? {}).flatMap(([key, each]) => (each.description ? undescribed(each) : [key])),
  ...[schema.items ?? [], schema.anyOf ?? []].flat().flatMap(undescribed),
];

describe.each([
  {
    name: "bulldog",
    title: "bulldog.json",
    shape: config,
    load: (text) => parseJsonFile(config, text, "file"),
    examples: codeOf("docs/configuration.md", "json"),
    faults: [{ check: "make" }, { timeout: "10" }, { checks: [1] }],
  },
  {
    name: "suite",
    title: "A Bulldog eval suite",
    shape: suiteSchema,
    load: (text) => parseSuite(text, "file"),
    examples: [...codeOf("docs/evals.md", "yaml"), read("examples/evals/suite.yaml")],
    faults: [{ repeat: 2 }, { agents: [] }, { tasks: [{ name: "a" }] }],
  },
])("the schema of $title", ({ name, title, shape, load, examples, faults }) => {
  const generated = z.toJSONSchema(shape.meta({ title }), { io: "input", target: "draft-7" });
  const validate = new Ajv({ allowUnionTypes: true }).compile(generated);

  it("is published as the product has it, with every key described", async () => {
    await expect(`${JSON.stringify(generated, null, 2)}\n`).toMatchFileSnapshot(`../../schemas/${name}.schema.json`);
    expect(undescribed(generated)).toEqual([]);
  });

  it("agrees with the product on the manual's examples, and on faults in them", () => {
    expect(examples).not.toEqual([]);
    for (const example of examples) {
      const value = { $schema: `${name}.schema.json`, ...parse(example) };
      expect([validate(value), validate.errors]).toEqual([true, null]);
      load(JSON.stringify(value));
      for (const fault of faults) {
        expect(validate({ ...value, ...fault })).toBe(false);
        expect(() => load(JSON.stringify({ ...value, ...fault }))).toThrow(/^file:1:/);
      }
    }
  });
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { REFERENCE } from "./suites.ts";

function compile() {
  const folder = join(REFERENCE, "prp/schemas");
  const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const ajv = addFormats(new Ajv({ strict: false, schemas: readdirSync(folder).map(read) }));
  return ajv.getSchema(read("event.schema.json").$id);
}

const validate = REFERENCE && compile();

/** Holds an event to Paperclip's own JSON schemas, where they are at hand. */
export function expectValidEvent(event) {
  if (validate && !validate(event)) throw new Error(JSON.stringify({ event, errors: validate.errors }));
}

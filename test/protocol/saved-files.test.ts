import { expect, it } from "vitest";
import { parseJsonFile } from "../../src/cli/request/files.ts";
import { contractTerms } from "../../src/protocol/contract.ts";
import { clip } from "../../src/protocol/text.ts";
import { decodeText } from "../../src/protocol/text-file.ts";

const load = (saved) => parseJsonFile(contractTerms, decodeText(Buffer.from(saved), "f"), "f");
const CLEAN = '{\n"criteria": [\n{ "id": "a", "description": "Документы 文档 مستندات" }\n]\n}\n';

it.each(["\r\n", "\r", "\n\n", " \t\r\n\r\n"])("reads a file with a byte-order mark and %j as a clean one", (end) => {
  expect(load(`\ufeff${end}${CLEAN.replaceAll("\n", end)}`)).toEqual(load(CLEAN));
});

it.each([
  ["\ufeff\r\n", "f:2:1: not valid JSON (the file is empty)"],
  [CLEAN.replace(" }", " },"), "f:4:1: not valid JSON (a trailing comma)"],
  [`// Ours\n${CLEAN}`, "f:1:1: not valid JSON (JSON has no comments)"],
  [CLEAN.replace('"id": "a", ', ""), "f:3:1: criteria.0.id"],
  [CLEAN.replace('"a"', '"a", "id": "b"'), 'f:3:14: "id" is given twice'],
  [Buffer.from(`\ufeff${CLEAN}`, "utf16le").swap16(), "f is not UTF-8"],
])("names the cause and the place of a fault (%#)", (saved, message) => {
  expect(() => load(saved)).toThrow(message);
});

it.each([50, 51])("never cuts a text inside a character (%i)", (max) => {
  expect(clip("🐶".repeat(100), max)).toMatch(/^(🐶)+… /u);
});

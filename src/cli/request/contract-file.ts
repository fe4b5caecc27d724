import { readFile } from "node:fs/promises";
import { type ContractTerms, contractTerms } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { decodeText } from "../../protocol/text-file.ts";
import { parseJsonFile } from "./json-file.ts";

export async function readTerms(file: string): Promise<ContractTerms> {
  const bytes = await readFile(file).catch((cause: Error) => {
    throw new BulldogError("bad_usage", `The contract could not be read: ${cause.message}`, { cause });
  });
  return parseJsonFile(contractTerms, decodeText(bytes, file), file);
}

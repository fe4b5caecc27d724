// Zod tries `new Function` as its schemas are made, which the content security policy forbids.
import { config } from "zod";

config({ jitless: true });

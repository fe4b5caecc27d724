import { add } from "./add.mjs";

if (add(-4, 1) !== -3) throw new Error("-4 + 1 is -3");

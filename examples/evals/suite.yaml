repeats: 1
budget: { tokens: 1M }
attempts: 2
agents:
  - { name: careful, script: agents/careful.json }
  - { name: hasty, script: agents/hasty.json }
tasks:
  - name: add
    task: Make add return the sum of its arguments.
    files:
      add.mjs: |
        export const add = (a, b) => a - b;
      add.test.mjs: |
        import { add } from "./add.mjs";
        if (add(2, 3) !== 5) throw new Error("2 + 3 is 5");
    checks: node add.test.mjs
    hidden:
      checks: node more.test.mjs
      files: { more.test.mjs: hidden/more.mjs }

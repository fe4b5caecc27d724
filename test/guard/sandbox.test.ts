import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import which from "which";
import { Home } from "../../src/host/home.ts";
import { diagnose, seatbeltProfile } from "../../src/host/sandbox.ts";
import { runCommand } from "../../src/workspace/command.ts";
import { placeIn } from "../../src/workspace/place.ts";
import { COMMIT, sampleSpec } from "../support/databases.ts";
import { SANDBOX, SLOW } from "../support/suites.ts";
import { CHECK, FIX, PROJECT, World, writeFiles } from "../support/world.ts";

const SYSTEM_PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;

function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "guard-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return root;
}

/** A user's machine. It is shown to the sandbox, so that nothing is hidden merely for lying in /tmp. */
function machine(files = {}) {
  const root = scratch();
  writeFiles(root, { "user/.profile": "", "repo/file": "CANARY", "state/token": "CANARY", ...files });
  const room = join(root, "state/work/issue/agent");
  mkdirSync(join(room, "tree"), { recursive: true });
  const at = (...names) => names.map((name) => join(root, name)).join(":");
  const place = ({ path = [], programs = [], variables = {}, repository = "repo" } = {}) => {
    const workspace = { repository: at(repository), subfolder: "", storeId: "00", base: COMMIT };
    const site = {
      home: new Home(at("state")),
      spec: sampleSpec({ workspace, env: Object.keys(variables) }),
      variables: { HOME: at("user"), PATH: `${at(...path)}:${SYSTEM_PATH}`, ...variables },
      mark: crypto.randomUUID(),
    };
    const made = placeIn(site, room, programs);
    made.confinement.readable.push(root);
    return made;
  };
  const runIn = (where, line) => runCommand(line, where, 60_000, new AbortController().signal);
  const sh = async (line, options) => (await runIn(place(options), line)).output;
  const canaries = (options) => sh(`cd '${root}' && grep -rls CANARY .; echo searched`, options);
  return { root, room, at, place, runIn, sh, canaries };
}

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@localhost", ...args], {
    cwd,
    env: { PATH: SYSTEM_PATH },
    stdio: "pipe",
  });

describe.runIf(SANDBOX && process.platform === "linux")("inside the sandbox", () => {
  const PRIVATE = {
    "user/.ssh/id_ed25519": "CANARY",
    "user/.bash_history": "CANARY",
    "user/.cargo/credentials.toml": "CANARY",
    "user/.local/share/some-app/login": "CANARY",
    "user/.codex/auth.json": "CANARY",
    "user/other-project/.env": "CANARY",
    "state/variables/issue.json": "CANARY",
    "state/work/other/agent/tree/file": "CANARY",
    "state/work/issue/checks/tree/file": "CANARY",
  };

  test("state, other checkouts, the user's tree and the user's home cannot be read", async () => {
    const { canaries } = machine({ ...PRIVATE, "public/file": "CANARY" });
    expect(await canaries()).toBe("./public/file\nsearched\n");
  });

  test("writes reach only the checkout, its home and temp", async () => {
    const { root, room, sh } = machine();
    const places = [".", "$HOME", "$TMPDIR", ...["", "/user", "/state", "/repo"].map((name) => `'${root}${name}'`)];
    const output = await sh(places.map((each) => `touch ${each}/made 2>/dev/null && echo y || echo n`).join("\n"));
    expect(output.replaceAll("\n", "")).toBe("yyynnnn");
    expect(["tree", "home"].map((name) => existsSync(join(room, name, "made")))).toEqual([true, true]);
  });

  test("no PATH entry, variable or harness path opens state or a credential", async () => {
    const tools = Object.fromEntries(
      ["user/bin", "user/.local/bin", "user/.cargo/bin", "user/.codex/bin", "state/bin"].map((folder, n) => [
        `${folder}/tool${n}.sh`,
        "echo ran",
      ]),
    );
    const { at, canaries, sh } = machine({ ...PRIVATE, ...tools });
    symlinkSync(at("user/.ssh"), at("keys"));
    symlinkSync(at("user/.ssh/id_ed25519"), at("user/bin/key"));
    const options = {
      path: [...Object.keys(tools).map(dirname), "user", "user/.ssh", "keys", "state", "state/variables", "repo", ""],
      programs: ["user/.codex/bin/tool3.sh", "state/token", "user/.codex/auth.json", "user/.ssh"].map((name) =>
        at(name),
      ),
      variables: { A: at("state"), B: at("keys"), C: at("user"), D: at("user/.local/share") },
    };
    expect(await canaries(options)).toBe("searched\n");
    expect(await sh(`tool0.sh; tool1.sh; tool2.sh; '${options.programs[0]}'`, options)).toBe("ran\n".repeat(4));
  });

  test("a credential folder that links to another disk is hidden there", async () => {
    const { at, canaries } = machine({ "disk/aws/credentials": "CANARY" });
    symlinkSync(at("disk/aws"), at("user/.aws"));
    expect(await canaries()).toBe("searched\n");
  });

  test("from a linked worktree, the main git folder and the other worktrees are hidden", async () => {
    const { at, canaries } = machine();
    git(at("repo"), "init");
    git(at("repo"), "add", ".");
    git(at("repo"), "commit", "-m", "First");
    git(at("repo"), "remote", "add", "origin", "https://CANARY@localhost/repo");
    for (const name of ["linked", "sibling"]) git(at("repo"), "worktree", "add", at(name));
    expect(await canaries({ repository: "linked" })).toBe("searched\n");
    expect(await canaries()).toBe("searched\n");
  });

  test("tools that version managers reach through links still run", async () => {
    const { at, sh } = machine({
      "user/.local/pipx/venvs/lint/bin/lint.sh": 'cat "$(dirname "$(readlink -f "$0")")/../lib/words"',
      "user/.local/pipx/venvs/lint/lib/words": "linted\n",
      "user/.local/bin/other.sh": "",
      "user/.local/share/fnm/v20/bin/js.sh": "echo js",
      "state/harnesses/node_modules/agent/cli.sh": "echo agent",
    });
    symlinkSync("../pipx/venvs/lint/bin/lint.sh", at("user/.local/bin/lint"));
    const shell = join(scratch(), "multishell");
    symlinkSync(at("user/.local/share/fnm/v20"), shell);
    const harness = at("state/harnesses/node_modules/agent/cli.sh");
    const variables = { PATH: `${at("user/.local/bin")}:${shell}/bin:${SYSTEM_PATH}` };
    expect(await sh(`lint; js.sh; '${harness}'`, { variables, programs: [harness] })).toBe("linted\njs\nagent\n");
  });

  test("the user's sockets refuse, wherever they are, and the sandbox's own work", async () => {
    const { at, sh } = machine({ "user/.tool/bin/tool.sh": "" });
    const paths = [at("a.sock"), at("user/b.sock"), at("user/.tool/c.sock"), join(scratch(), "d.sock")];
    for (const path of paths) {
      const server = createServer((socket) => socket.end());
      onTestFinished(() => server.close());
      await once(server.listen(path), "listening");
    }
    const script = `net.createServer().listen("/tmp/own.sock").unref();
      for (const path of [...${JSON.stringify(paths)}, "/tmp/own.sock"])
        net.connect(path, function () { console.log(path); this.destroy() }).on("error", () => {})`;
    expect(await sh(`node -e '${script}'`, { path: ["user/.tool/bin"] })).toBe("/tmp/own.sock\n");
  });

  test("a harness's folder stays writable and in place, also where credentials are hidden", async () => {
    const { at, room, place, runIn } = machine({ "disk/codex/auth.json": "" });
    symlinkSync(at("disk/codex"), at("user/.codex"));
    mkdirSync(join(room, "home/inner"), { recursive: true });
    const opened = place();
    opened.confinement.writable.push(at("user/.codex"), join(room, "home/inner"));
    const line = `touch '${at("user/.codex/made")}' && ! rmdir ~/inner`;
    expect(await runIn(opened, line)).toMatchObject({ status: "passed" });
    expect(existsSync(at("disk/codex/made"))).toBe(true);
  });

  test("it has its own processes and temp folder", async () => {
    const outside = scratch();
    const output = await machine().sh(`readlink /proc/self/ns/pid; ls '${outside}' 2>/dev/null || echo absent`);
    expect(output).toMatch(/^pid:\[\d+\]\nabsent\n$/);
    expect(output).not.toContain(execFileSync("readlink", ["/proc/self/ns/pid"], { encoding: "utf8" }));
  });

  test("a command that exits 1 has failed, while a sandbox that does not come up is unavailable", async () => {
    const { place, runIn } = machine();
    expect(await runIn(place(), "echo bwrap: no; exit 1")).toMatchObject({ status: "failed" });
    const broken = place();
    broken.confinement.hidden.push("/usr", "/bin");
    broken.confinement.readable = [];
    expect(await runIn(broken, "true")).toMatchObject({
      status: "unavailable",
      output: expect.stringContaining("bwrap"),
    });
  });
});

describe.runIf(process.platform === "linux")("where no sandbox can start", () => {
  const DENIED = { stderr: "bwrap: setting up uid map: Permission denied" };
  const APPARMOR = { "proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n" };

  test.each([
    [{ code: "ENOENT" }, {}, /not installed.*apt install bubblewrap/],
    [DENIED, APPARMOR, /AppArmor.*bwrap-userns-restrict/],
    [DENIED, { ".dockerenv": "", ...APPARMOR }, /container.*BULLDOG_ISOLATED=1/],
    [DENIED, {}, /uid map.*user namespaces/],
  ])("the cause is told apart: %#", (error, files, words) => {
    const root = scratch();
    writeFiles(root, files);
    expect(diagnose(error, root)).toMatch(words);
  });

  /** A world whose bubblewrap is the given shell script. */
  function worldWithBwrap(script) {
    const world = new World();
    writeFiles(world.root, { "bin/bwrap": `#!/bin/sh\n${script}\n` });
    chmodSync(join(world.root, "bin/bwrap"), 0o755);
    world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
    return world;
  }

  test("run refuses, unless an operator's mark stands in, which the verdict shows", async () => {
    const world = worldWithBwrap("echo 'bwrap: No permissions to create a new namespace' >&2; exit 1");
    const args = ["run", "Fix", ...world.agent([FIX]), ...CHECK, "--sandbox", "auto"];
    const refused = await world.bulldog(args);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/cannot start.*--sandbox off/) });
    const marked = await world.bulldog(args, { env: { BULLDOG_ISOLATED: "1" } });
    expect(marked).toMatchObject({ code: 0, stdout: expect.stringContaining("marked as isolated") });
  });

  test.each(["acp", "process"])("a sandbox that fails as %s starts stops the issue at once, by name", async (agent) => {
    const world = worldWithBwrap(`case "$*" in *" -c :") exit 0;; esac; echo "bwrap: cannot mount" >&2; exit 1`);
    const { code, issueId } = await world.run([FIX], ["--sandbox", "auto", "--agent", agent]);
    const failures = (await world.events(issueId)).filter(({ eventType }) => eventType === "run.terminal");
    expect(code).toBe(1);
    expect(failures.map(({ payload }) => payload.failure)).toEqual([
      { code: "sandbox_unavailable", message: expect.stringContaining("bwrap: cannot mount") },
    ]);
  });
});

test("the Seatbelt profile denies by default, and its deepest rule comes last", () => {
  const root = scratch();
  writeFiles(root, { 'a "home"/tools/credentials': "", 'a "home"/work/file': "" });
  const [home, tools, credentials, work] = ["", "tools", "tools/credentials", "work"].map((name) =>
    join(root, 'a "home"', name),
  );
  const profile = seatbeltProfile({ writable: [work], hidden: [credentials, home], readable: [tools] });
  const lastRule = (path) =>
    profile.split("\n").findLastIndex((line) => line.includes(`(subpath ${JSON.stringify(path)})`));
  expect(profile).toMatch(/^\(version 1\) \(deny default\)/);
  expect(profile.split("\n")[lastRule(credentials)]).toMatch(/^\(deny file-read-data/);
  expect(profile.split("\n")[lastRule(work)]).toMatch(/^\(allow file-write/);
  expect(lastRule(credentials)).toBeGreaterThan(lastRule(tools));
  expect(lastRule(tools)).toBeGreaterThan(0);
});

test("Bulldog's git obeys no hook, filter or monitor that the agent sets up", async () => {
  const world = new World();
  const sign = join(world.root, "obeyed");
  const trap = `touch '${sign}'`;
  const hooks = ["pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change"];
  const run = [
    `git config core.fsmonitor "${trap}"; git config filter.x.clean "${trap}"; git config diff.x.textconv "${trap}"`,
    `mkdir -p .git/hooks; echo '* filter=x diff=x' > .gitattributes; cp .git/config ~/.gitconfig`,
    ...hooks.map((name) => `printf '#!/bin/sh\\n%s\\n' "${trap}" > .git/hooks/${name}; chmod +x .git/hooks/${name}`),
    "mkdir inner; cp -r .git inner; echo text > inner/file",
  ].join("\n");
  const { branch } = await world.run([[{ run }, ...FIX]]);
  expect(world.git("show", `${branch}:inner/file`)).toBe("text");
  expect(existsSync(sign)).toBe(false);
});

describe.runIf(SANDBOX && SLOW)("projects build with toolchains in the user's home", () => {
  const ask = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
  const has = (program) => which.sync(program, { nothrow: true });

  async function expectVerified(world, folders, write, check, env = {}) {
    const PATH = [...folders.map((folder) => join(world.env.HOME, folder)), world.env.PATH].join(":");
    const verdict = await world.run([[{ write }, { finish: "Done" }]], ["--check", check], { env: { PATH, ...env } });
    expect(verdict, verdict.stderr).toMatchObject({ code: 0, basis: "verified" });
  }

  test("Node, from a version manager's folder", async () => {
    const world = new World({ ...PROJECT, "package-lock.json": '{"name":"sample","lockfileVersion":3,"packages":{}}' });
    const prefix = join(world.env.HOME, ".nvm/versions/node/v20");
    mkdirSync(join(prefix, "bin"), { recursive: true });
    mkdirSync(join(prefix, "lib/node_modules"), { recursive: true });
    execFileSync("cp", [process.execPath, join(prefix, "bin/node")]);
    execFileSync("cp", ["-R", dirname(dirname(realpathSync(which.sync("npm")))), join(prefix, "lib/node_modules/npm")]);
    symlinkSync("../lib/node_modules/npm/bin/npm-cli.js", join(prefix, "bin/npm"));
    await expectVerified(
      world,
      [".nvm/versions/node/v20/bin"],
      FIX[0].write,
      "node -p process.execPath | grep nvm && npm test",
    );
  });

  test.runIf(has("python3"))(
    "Python, from a virtual environment and from packages installed for the user",
    async () => {
      const world = new World({ "add.py": "add = lambda a, b: a - b\n" });
      const venv = join(world.env.HOME, ".virtualenvs/sample");
      ask("python3", "-m", "venv", "--without-pip", "--system-site-packages", venv);
      const packages = ask(
        join(venv, "bin/python"),
        "-c",
        "import sys; print('lib/python%d.%d/site-packages' % sys.version_info[:2])",
      );
      writeFiles(world.env.HOME, {
        [`.virtualenvs/sample/${packages}/two.py`]: "n = 2",
        [`.local/${packages}/three.py`]: "n = 3",
      });
      const check = "python -c 'import add, two, three; assert add.add(two.n, three.n) == 5'";
      await expectVerified(world, [".virtualenvs/sample/bin"], { "add.py": "add = lambda a, b: a + b\n" }, check, {
        VIRTUAL_ENV: venv,
      });
    },
  );

  test.runIf(has("rustup"))("Rust, through rustup", async () => {
    const code = (sign) => `pub fn add(a: i32, b: i32) -> i32 { a ${sign} b }\n`;
    const world = new World({
      "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
      "Cargo.lock": 'version = 3\n\n[[package]]\nname = "sample"\nversion = "0.1.0"\n',
      ".gitignore": "target\n",
      "src/lib.rs": code("-"),
      "tests/add.rs": "#[test]\nfn adds() { assert_eq!(sample::add(2, 3), 5); }\n",
    });
    const { HOME } = world.env;
    writeFiles(HOME, { ".cargo/credentials.toml": "token" });
    for (const folder of [".cargo/bin", ".rustup/toolchains"]) mkdirSync(join(HOME, folder), { recursive: true });
    writeFiles(HOME, { ".rustup/settings.toml": 'version = "12"\ndefault_toolchain = "own"\n' });
    symlinkSync(ask("rustc", "--print", "sysroot"), join(HOME, ".rustup/toolchains/own"));
    execFileSync("cp", [realpathSync(which.sync("rustup")), join(HOME, ".cargo/bin/rustup")]);
    for (const name of ["cargo", "rustc"]) symlinkSync("rustup", join(HOME, ".cargo/bin", name));
    const check = `! test -s '${HOME}/.cargo/credentials.toml' && cargo test --offline --test add`;
    await expectVerified(world, [".cargo/bin"], { "src/lib.rs": code("+") }, check);
  });
});

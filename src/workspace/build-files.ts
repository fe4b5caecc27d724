// A build file is a program, so all of it is protected but for dependencies that are declared as plain literals.
import { posix } from "node:path";

interface Syntax {
  name: RegExp;
  /** Matches a declaration as group 1. Its other branches skip text in which a look-alike means something else. */
  declaration: RegExp;
  /** Layout, and wrappers with nothing left in them. */
  filler: RegExp;
  /** Without its engine a JVM or .NET build finds no tests and passes, so only this part of an old one may change. */
  version?: RegExp;
  /** Takes out what only gives the declarations their versions. */
  withoutVersions?(rest: string): string;
}

const XML_COMMENT = "<!--[^]*?(?:-->|$)";
const XML_FILLER = /(?<=>)\s*<(dependencies|properties|ItemGroup)>\s*<\/\1>|(?<=>)\s+/g;
const MAVEN_FIELD = String.raw`<(groupId|artifactId|version|scope|type|classifier|optional)>[^<>]*</\2>`;
const GRADLE_SCOPE = "[a-z]*(?:[iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly)";
const GRADLE_NAME = String.raw`(?:"[\w.:+-]+"|'[\w.:+-]+'|libs\.[\w.]+)`;
const PYTHON_TEXT = String.raw`#.*|"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`;
const PYTHON_ITEM = String.raw`"[^"\\\n]+"|'[^'\\\n]+'|#.*\n|[\s,]`;
const PYTHON_LIST = String.raw`\[(?:${PYTHON_ITEM})*\]`;
const PYTHON_LISTS = String.raw`(?:${PYTHON_LIST}|\{(?:${PYTHON_ITEM}|:|${PYTHON_LIST})*\})`;

/** Maven's plugins read properties by name, with no reference in the file, and those names are never a dependency's. */
const PLUGIN_PROPERTY = /^(maven|project|java|jdk|kotlin)\b|plugin|surefire|failsafe/i;

/** `rest` is a POM less its dependencies, so a property that it still names serves something else. */
function withoutVersionProperties(rest: string): string {
  const used = new Set(Array.from(rest.matchAll(/\$\{([^${}]*)\}/g), ([, name]) => name));
  return rest.replace(/<properties>.*?(?:<\/properties>|$)/gs, (properties) =>
    properties.replace(/<([\w.-]+)>\d[\w.+-]*<\/\1>/g, (property, name: string) =>
      /^version\.|[.-]version$|Version$/.test(name) && !PLUGIN_PROPERTY.test(name) && !used.has(name) ? "" : property,
    ),
  );
}

const SYNTAXES: Syntax[] = [
  {
    name: /^setup\.py$/,
    declaration: RegExp(String.raw`${PYTHON_TEXT}|(,\s*(?:install_requires|extras_require) ?= ?${PYTHON_LISTS})`, "g"),
    filler: /,?\n *(?=\)\s*$)|,(?=\)\s*$)/g,
  },
  {
    name: /^pom\.xml$/,
    declaration: RegExp(
      String.raw`${XML_COMMENT}|<(?:build|profiles)>[^]*?(?:</(?:build|profiles)>|$)|(<dependency>(?:\s*${MAVEN_FIELD})+\s*</dependency>)`,
      "g",
    ),
    filler: XML_FILLER,
    version: /<version>[^<]*<\/version>|\s/g,
    withoutVersions: withoutVersionProperties,
  },
  {
    name: /\.csproj$/,
    declaration: RegExp(`${XML_COMMENT}|(<PackageReference Include="[\\w.-]+"(?: Version="[^"<>]*")? ?/>)`, "g"),
    filler: XML_FILLER,
    version: / Version="[^"]*"|\s/g,
  },
  {
    name: /^build\.gradle(\.kts)?$/,
    declaration: RegExp(
      String.raw`^/\*[^]*?\*/|(^[ \t]+${GRADLE_SCOPE}(?: ${GRADLE_NAME}|\(${GRADLE_NAME}\))\n)`,
      "gm",
    ),
    filler: /^(?:dependencies \{\s*\})?\n/gm,
    version: /:\d[\w.+-]*(?=["'])|\s/g,
  },
];

const syntaxOf = (path: string): Syntax | undefined => SYNTAXES.find(({ name }) => name.test(posix.basename(path)));
export const isBuildFile = (path: string): boolean => syntaxOf(path) !== undefined;

function split(syntax: Syntax, content: string): { rest: string; needed: string[] } {
  const { declaration, filler, version, withoutVersions } = syntax;
  const needed: string[] = [];
  const rest = content.replaceAll("\r\n", "\n").replace(declaration, (match, declared?: string) => {
    if (declared && version) needed.push(declared.replace(version, ""));
    return declared ? "" : match;
  });
  return { rest: (withoutVersions?.(rest) ?? rest).replace(filler, ""), needed };
}

/** Whether an edit of a build file does no more than add dependencies or change their versions. */
export function onlyAddsDependencies(path: string, original: string, edited: string): boolean {
  const syntax = syntaxOf(path);
  if (!syntax) return false;
  const [before, after] = [split(syntax, original), split(syntax, edited)];
  return before.rest === after.rest && before.needed.every((name) => after.needed.includes(name));
}

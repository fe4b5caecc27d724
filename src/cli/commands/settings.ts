import { BulldogError } from "../../protocol/errors.ts";
import { SETTINGS, type Setting, type SettingKey, type Settings } from "../../protocol/settings.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, colorsFor, print, table } from "../output.ts";

const KEYS = Object.keys(SETTINGS) as SettingKey[];

function findKey(name: string): SettingKey {
  const key = KEYS.find((each) => each.toLowerCase() === name.replaceAll("-", "").toLowerCase());
  if (!key) throw new BulldogError("bad_usage", `There is no setting "${name}". Choose one of: ${KEYS.join(", ")}.`);
  return key;
}

const show = (values: Settings, key: SettingKey): string => (SETTINGS[key] as Setting<unknown>).show(values[key]);

export async function settings(
  verb: string | undefined,
  name: string | undefined,
  value: string | undefined,
  options: CommonOptions,
): Promise<void> {
  if (verb === undefined || (name === undefined && ["get", "ls"].includes(verb))) {
    const values = await (await connect()).getSettings();
    const { dim } = colorsFor(process.stdout);
    return print(options, values, table(KEYS.map((key) => [key, show(values, key), dim(SETTINGS[key].about)])));
  }
  if (name === undefined || !(value === undefined ? ["get", "reset"] : ["set"]).includes(verb))
    throw new BulldogError("bad_usage", "Use `settings get KEY`, `settings set KEY VALUE` or `settings reset KEY`.");
  const key = findKey(name);
  const client = await connect();
  const values = await (verb === "get" ? client.getSettings() : client.changeSettings({ [key]: value ?? null }));
  print(options, { [key]: values[key] }, show(values, key));
}

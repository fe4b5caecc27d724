// A company's settings. A new one needs only an entry in `SETTINGS`.
import prettyMs from "pretty-ms";
import * as z from "zod";
import { positive } from "./prp/fields.ts";
import { amount, dollars, duration, formatCost } from "./units.ts";

interface Kind<T> {
  /** Takes the value itself, or the text that a person would type for it. */
  schema: z.ZodType<T>;
  show(value: T): string;
}

const TOGGLE: Kind<boolean> = {
  schema: z.union([z.boolean(), z.stringbool()], "Expected on or off"),
  show: (isOn) => (isOn ? "on" : "off"),
};
const AMOUNT: Kind<number> = { schema: amount, show: String };
const MONEY: Kind<number> = { schema: dollars, show: formatCost };
const TIME: Kind<number> = {
  schema: z.union([positive, duration], "Expected a duration such as 90m or 8h"),
  show: prettyMs,
};

export type Setting<T> = Kind<T> & { initial: T; about: string };
const setting = <T>(kind: Kind<T>, initial: NoInfer<T>, about: string): Setting<T> => ({ ...kind, initial, about });

export const SETTINGS = {
  concurrency: setting(AMOUNT, 4, "runs at once"),
  paused: setting(TOGGLE, false, "start no run"),
  native: setting(TOGGLE, true, "when off, new runs use the agent's one-shot command or are refused"),
  observe: setting(TOGGLE, false, "record decisions without applying them"),
  dailyTokens: setting(AMOUNT, 100_000_000, "tokens a day, for all agents together"),
  dailyCost: setting(MONEY, 200, "US dollars a day, where the harness reports cost"),
  dailyTime: setting(TIME, 72 * 3_600_000, "run time a day, added up over all runs"),
  runnerTimeout: setting(TIME, 300_000, "how long a runner may be away before its runs go on elsewhere"),
  retention: setting(AMOUNT, 14, "days that the leftovers of a closed issue are kept"),
};

export type SettingKey = keyof typeof SETTINGS;
export type Settings = { [Key in SettingKey]: (typeof SETTINGS)[Key]["initial"] };

function mapSettings<T>(pick: (each: Setting<unknown>) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(SETTINGS).map(([key, each]) => [key, pick(each)]));
}

export const DEFAULT_SETTINGS = mapSettings(({ initial }) => initial) as Settings;

/** Null puts a setting back to its default. */
export type SettingsChange = { [Key in SettingKey]?: Settings[Key] | null };
export const settingsChange = z.strictObject(
  mapSettings(({ schema }) => schema.nullish()),
) as z.ZodType<SettingsChange>;

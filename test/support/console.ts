// The console in a real browser, signed in to a World's server.
import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.mjs";

/** Call it in a suite. The function that it returns opens a tab, whose `faults` list what no page may do. */
export function useBrowser() {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (world, { url, height = 900 } = {}) => {
    const link = url ?? (await world.json(["open"])).url;
    const context = await browser.newContext({ viewport: { width: 1280, height } });
    onTestFinished(() => context.close());
    const page = await context.newPage();
    const faults = [];
    page.setDefaultTimeout(40_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`A dialog opened: ${dialog.message()}`));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on(
      "request",
      (request) => new URL(request.url()).origin !== new URL(link).origin && faults.push(request.url()),
    );
    await page.goto(link);
    return { page, faults, link, see: (text) => page.getByText(text).first().waitFor() };
  };
}

/** Presses Tab until the element has the focus, as a person with no mouse would. */
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 150; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`The keyboard cannot reach ${locator}.`);
}

/** No serious finding in either theme, and nothing wider than a phone. */
export async function expectAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast"] }],
    ["light", {}],
  ]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(
      (given) => window.axe.run({ ...given, resultTypes: ["violations"] }),
      options,
    );
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`))).toEqual([]);
  }
  const size = page.viewportSize();
  await page.setViewportSize({ width: 390, height: size.height });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await page.setViewportSize(size);
}

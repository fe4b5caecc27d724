import { CHROMIUM, launchChromium } from "../../test/support/chromium.mjs";

/** Resolves with the rows that `use` measures, or with none where there is no browser. */
export async function withBrowser(use) {
  if (!CHROMIUM) {
    console.error("The console's benchmark is skipped: install chromium.");
    return [];
  }
  const browser = await launchChromium();
  return use(browser).finally(() => browser.close());
}

export async function signIn(browser, json) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const { url } = await json("open");
  page.setDefaultTimeout(120_000);
  await page.goto(url);
  await page.locator(".issues a").first().waitFor();
  return { page, origin: new URL(url).origin };
}

/** Resolves with the page's own time, from the start of navigation, at the frame in which `selector` has this text. */
export async function untilShown(page, selector, text) {
  const shown = await page.waitForFunction(
    ([where, what]) => document.querySelector(where)?.textContent.includes(what) && performance.now(),
    [selector, text],
  );
  return shown.jsonValue();
}

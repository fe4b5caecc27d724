// The console in headless Chromium, from navigation to the first rows on the screen.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { median, withScratch } from "../support.mjs";
import { signIn, untilShown, withBrowser } from "../wide/browser.mjs";
import { multiply } from "../wide/multiply.mjs";

const EVENTS = 100_000;
const ISSUES = 10_000;

const timeToShow = (page, url, selector, text) =>
  median(5, async () => {
    await page.goto("about:blank");
    await page.goto(url, { waitUntil: "commit" });
    return untilShown(page, selector, text);
  });

/** Scrolls up by 300 px a frame, through several earlier pages, and counts the tasks of over 50 ms. */
const longTasks = (page) =>
  page.evaluate(async () => {
    let count = 0;
    new PerformanceObserver((list) => {
      count += list.getEntries().length;
    }).observe({ type: "longtask" });
    const scroller = document.querySelector(".bd-transcript > section");
    for (let frame = 0; frame < 400; frame++) {
      scroller.scrollBy(0, -300);
      await new Promise(requestAnimationFrame);
    }
    return count;
  });

const longRun = (browser) =>
  withScratch(async ({ json, agent }) => {
    const script = [[{ flood: "tools", count: EVENTS }, { finish: "Sent." }]];
    const { key, nativeEventCount } = await json("run", "Flood", ...agent(script), "--trust");
    if (nativeEventCount < EVENTS) throw new Error(`The run has only ${nativeEventCount} events.`);
    const { page, origin } = await signIn(browser, json);
    const opened = await timeToShow(page, `${origin}/issues/${key}`, ".bd-transcript", "Moved to done");
    const files = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
    const loaded = [
      "/index.html",
      ...files.map((url) => new URL(url).pathname).filter((path) => path.startsWith("/assets/")),
    ];
    const sizes = loaded.map(
      (path) => gzipSync(readFileSync(new URL(`../../dist/console${path}`, import.meta.url))).length,
    );
    return [
      { name: "Console: first load, gzipped", value: sizes.reduce((sum, size) => sum + size) / 1000, unit: "KB" },
      { name: "Console: open a run of 100,000 events", value: opened, unit: "ms" },
      { name: "Console: long tasks while scrolling it for 400 frames", value: await longTasks(page), unit: "tasks" },
    ];
  });

const longList = (browser) =>
  withScratch(async ({ home, bulldog, json, agent }) => {
    const { key } = await json("run", "Task", ...agent([[{ finish: "Done." }]]), "--trust");
    await bulldog("stop");
    multiply(home, ISSUES);
    const { page, origin } = await signIn(browser, json);
    return [
      {
        name: "Console: open a list of 10,000 issues",
        value: await timeToShow(page, origin, ".issues", "Task"),
        unit: "ms",
      },
      {
        name: "Console: open it on a search for the oldest",
        value: await timeToShow(page, `${origin}/?q=${key}${ISSUES - 1}`, ".issues", `number ${ISSUES - 1}`),
        unit: "ms",
      },
    ];
  });

export default () => withBrowser(async (browser) => [...(await longRun(browser)), ...(await longList(browser))]);

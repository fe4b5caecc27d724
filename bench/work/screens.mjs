// Every screen of the console in headless Chromium, on the small store and the large one. A time runs from navigation,
// or from a key or a chosen file, until the screen has all that it loads. CPU time and memory are the page's own.
import { signIn, untilShown, withBrowser } from "../wide/browser.mjs";
import { compare } from "../wide/sheet.mjs";
import { commandTimer, onBothStores } from "../wide/store.mjs";

const whole = (count) => count.toLocaleString("en-US");

async function timeScreens(browser, store) {
  const { json, sheet, issues, size } = store;
  const { "much output": loud, "many files": wide, "many notes": noted } = issues;
  const log = await commandTimer(store, sheet)("events", "--json", loud.key);
  const { page, origin } = await signIn(browser, json);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const metric = async (wanted) =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === wanted).value;
  const time = async (name, act, selector, text) => {
    const before = await metric("ThreadTime");
    await sheet.time(`Console: ${name}`, async (entry) => {
      await act();
      await untilShown(page, selector, text);
      entry.cpu = 1000 * ((await metric("ThreadTime")) - before);
      entry.megabytes = (await metric("JSHeapUsedSize")) / 2 ** 20;
    });
  };
  const open = async (name, path, ...shown) => {
    await page.goto(`${origin}/icon.svg`);
    await devtools.send("HeapProfiler.collectGarbage");
    await time(name, () => page.goto(origin + path, { waitUntil: "commit" }), ...shown);
  };
  const oldest = `number ${size.issues / 2 - 1}`;
  const allEvents = ({ nativeEventCount }) => [".inspector output", `of ${whole(nativeEventCount)}`];

  sheet.entries.clear();
  await open("inbox", "/", ".issues", `Needs you ${whole(size.issues / 2)}`);
  await time("launcher", () => page.keyboard.press("c"), "dialog form", "Task");
  await open("inbox, a search", `/?q=${oldest}`, ".issues", oldest);
  await open("operations", "/operations", "main", "Dispatch and recent runs");
  await open("scenarios", "/scenarios", "main tbody", "Replay");
  for (const [kind, { key }] of Object.entries(issues))
    await open(`thread, ${kind}`, `/issues/${key}`, ".bd-transcript", "Moved to done");
  await open("verdict, many files", `/issues/${wide.key}/verdict`, ".page", "Who acts next");
  await open("verdict, many notes", `/issues/${noted.key}/verdict`, ".page", "Left by the agent");
  await time("a document", () => page.getByText("The plan").click(), "details.card[open]", "A line of");
  await open("review, many files", `/issues/${wide.key}/review`, ".review .diff", "let a");
  await open("inspector, much output", `/issues/${loud.key}/inspector`, ...allEvents(loud));
  await open("replay", "/replay", "main", "Drop a PRP fixture");
  await time("replay, much output", () => page.locator("[type=file]").setInputFiles(log), ...allEvents(loud));
  await page.close();
}

export default () =>
  withBrowser(async (browser) => compare(...(await onBothStores((store) => timeScreens(browser, store)))));

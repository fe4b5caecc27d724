/** Returns a function that says whether one more request may go ahead: `burst` at once, then `perSecond`. */
export function rateLimit(perSecond: number, burst: number, now = (): number => performance.now()): () => boolean {
  let allowance = burst;
  let askedAt = now();
  return () => {
    const time = now();
    allowance = Math.min(burst, allowance + ((time - askedAt) * perSecond) / 1000);
    askedAt = time;
    if (allowance < 1) return false;
    allowance -= 1;
    return true;
  };
}

const CYCLE_MS = (12 * 60 + 25) * 60_000;
const DAY_MS = 86_400_000;

// A known high water for each harbour.
export const HARBOURS = new Map([
  ['falmouth', Date.parse('2025-01-01T05:40:00Z')],
  ['oban', Date.parse('2025-01-01T06:15:00Z')],
  ['whitby', Date.parse('2025-01-01T04:30:00Z')],
]);

export function highWaters(harbour, days) {
  const known = HARBOURS.get(harbour);
  const start = Math.floor(Date.now() / DAY_MS) * DAY_MS;
  const times = [];
  for (let at = known + Math.ceil((start - known) / CYCLE_MS) * CYCLE_MS; at < start + days * DAY_MS; at += CYCLE_MS) {
    times.push(new Date(at).toISOString());
  }
  return times;
}

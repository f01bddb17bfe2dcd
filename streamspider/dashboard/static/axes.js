// Round values for the ticks of a plot.

const TIME_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/** From zero to the first round number that is at least `highest`. */
export function valueTicks(highest) {
  const rough = highest / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, n) => n * step);
}

/** At most `most` round local times between two moments, all in epoch milliseconds. */
export function timeTicks(start, end, most) {
  const seconds = TIME_STEPS.find((size) => (end - start) / 1000 / size <= most);
  const step = 1000 * (seconds ?? TIME_STEPS.at(-1));
  const offset = new Date(end).getTimezoneOffset() * 60_000;
  const times = [];
  for (let time = Math.ceil((start - offset) / step) * step + offset; time <= end; time += step) {
    times.push(time);
  }
  return { times, withSeconds: step < 60_000 };
}

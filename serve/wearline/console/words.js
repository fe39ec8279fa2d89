// Numbers, units and dates as a reader sees them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const integer = (value) => whole.format(value);

export const decimal = (value) => tenths.format(value);

export const counted = (count, noun) => `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;

/** No prediction is certain, so none is rounded to 0% or 100%. */
export function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

export function signed(value) {
  if (value === 0) return "0";
  const size = Math.abs(value);
  return (value < 0 ? "−" : "+") + (size < 1e-4 || size >= 1e6 ? size.toExponential(1) : plain.format(size));
}

/** The model names its unit in the singular: "cycle", "day" or "8-hour period". */
export const units = (model) => `${model.rul_unit}s`;

/** The estimate is capped at the healthy threshold, so a healthy asset's falls short of what it most likely has. */
export function remaining({ rul, state }, { thresholds: { healthy } }) {
  return state === "healthy" || Math.round(rul) >= healthy ? `${integer(healthy)}+` : integer(rul);
}

export const bandEnds = ({ low, high }) =>
  high === null ? `${integer(low)} or more` : `${integer(low)} to ${integer(high)}`;

export const mebibytes = (bytes) => `${Math.ceil((10 * bytes) / 2 ** 20) / 10} MiB`;

/** "sensor_spike" on sensor_11 reads "sensor_11 spike". */
export function warningName({ code, channel }) {
  const cause = code.replace(/^sensor_/, "").replaceAll("_", " ");
  return channel === null ? cause : `${channel} ${cause}`;
}

const DATE = { day: "numeric", month: "short", year: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit" };
const dates = (parts) => new Intl.DateTimeFormat("en-GB", parts);
const [days, moments, times] = [{ ...DATE, timeZone: "UTC" }, { ...DATE, ...TIME }, TIME].map(dates);
const yearless = dates({ ...DATE, ...TIME, year: undefined });

/** Such a fleet's dates are the plant's own, with no zone. Any other time is shown in the reader's. */
export const byDays = (model) => model?.period_seconds >= 86_400;

/** Milliseconds. The service's time with no zone is read as UTC, in which `when` then writes it. */
export const instant = (text) => Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);

export const when = (time, model) =>
  (byDays(model) ? days : moments).format(typeof time === "string" ? instant(time) : time);

export const tickDate = (time, model) => (byDays(model) ? days : yearless).format(time);

export const clock = (date) => times.format(date);

/** A time or a cycle. */
export const place = (at, model) => (typeof at === "string" ? when(at, model) : `cycle ${decimal(at)}`);

export const HINTS = {
  asset_column: "Asset column",
  cycle_column: "Cycle or date column",
  date_order: "Date order",
  encoding: "Encoding",
};

/** The service names a parameter where this page has a field, and quotes as code. */
export const plainly = (message) =>
  message
    .replace(/the parameter (\w+)=/g, (all, name) =>
      Object.hasOwn(HINTS, name) ? `“${HINTS[name]}” set to ` : all,
    )
    .replace(/`([^`]*)`/g, "“$1”");

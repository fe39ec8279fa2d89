// Numbers and units as a reader sees them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const integer = (value) => whole.format(value);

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

/** The estimate is capped at the healthy threshold, so there it means "at least". */
export function remaining(rul, model) {
  return integer(rul) + (Math.round(rul) >= model.thresholds.healthy ? "+" : "");
}

export const bandEnds = ({ low, high }) =>
  high === null ? `${integer(low)} or more` : `${integer(low)} to ${integer(high)}`;

export const mebibytes = (bytes) => `${Math.ceil((10 * bytes) / 2 ** 20) / 10} MiB`;

/** "sensor_spike" on sensor_11 reads "sensor_11 spike". */
export function warningName({ code, channel }) {
  const cause = code.replace(/^sensor_/, "").replaceAll("_", " ");
  return channel === null ? cause : `${channel} ${cause}`;
}

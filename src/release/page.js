// Draws an index's page from the data that page.cpp put into it.
// Text from wheels only ever becomes text nodes, through `make`; nothing here parses HTML.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const SHARED = [
  "pythons", "cpus", "commands", "requires_torch", "gpus", "target_sizes", "findings", "tests",
];
for (const wheel of data.releases.flatMap((release) => release.wheels)) {
  for (const key of SHARED) wheel[key] = data.shared[wheel[key]];
}

const ANY = "any";
const SHADES = 10;
const LONGEST_PAUSE = 60;

const find = (selector) => document.querySelector(selector);
const unique = (items) => [...new Set(items)];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function formatSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

function formatDuration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const rest = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${rest(whole)}s`;
  return `${Math.floor(whole / 3600)}h ${rest(whole / 60)}m`;
}

// ---- Choosing a wheel

// A wheel that does not depend on an axis has ANY for it. The most preferred value comes first.
const AXES = [
  { id: "python", title: (value) => `Python ${value}`, of: (wheel) => wheel.pythons },
  { id: "torch", title: (value) => `torch ${value}`, of: (wheel) => [wheel.torch ?? ANY] },
  { id: "toolkit", title: (value) => value, of: (wheel) => [wheel.toolkit ?? ANY] },
  { id: "cpu", title: (value) => value, of: (wheel) => Object.keys(wheel.cpus) },
];

const valuesOf = (axis, wheels) => unique(wheels.flatMap(axis.of)).sort(naturally).reverse();
const chosen = (id) => find(`#${id}`).value;
const fits = (wheel, axis) => axis.of(wheel).includes(chosen(axis.id));
const gpuTitle = (gpu) => (gpu.names.length ? `${gpu.names.join(", ")} (${gpu.name})` : gpu.name);

// Keeps the visitor's choice where it is still offered.
function offer(id, options, fallback) {
  const select = find(`#${id}`);
  const before = select.value;
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  select.value = options.some(([value]) => value === before) ? before : fallback;
}

function offerChoices(wheels) {
  // The first choices lead to a wheel: the newest of each axis that goes with those before it.
  const forCuda = wheels.filter((wheel) => wheel.toolkit?.startsWith("CUDA"));
  let remaining = forCuda.length ? forCuda : wheels;
  for (const axis of [...AXES].reverse()) {
    const values = valuesOf(axis, wheels);
    const usual = valuesOf(axis, remaining);
    const fallback = usual.find((value) => !/\dt$/.test(value)) ?? usual[0] ?? values[0];
    offer(axis.id, values.map((value) => [value, value]), fallback);
    find(`#${axis.id}`).parentElement.hidden = values.every((value) => value === ANY);
    remaining = remaining.filter((wheel) => fits(wheel, axis));
  }
  const gpus = data.gpus.filter((gpu) => wheels.some((wheel) => gpu.arch in wheel.gpus));
  offer("gpu", [["", "Choose yours"], ...gpus.map((gpu) => [gpu.arch, gpuTitle(gpu)])], "");
  find("#gpu").parentElement.hidden = gpus.length === 0;
}

// What the wheel does on that GPU, and the driver that it needs. Nothing without device code.
function supportOn(wheel, arch) {
  if (Object.keys(wheel.gpus).length === 0 && !wheel.lacks_kernels) return null;
  const [support, driver] = wheel.gpus[arch] ?? ["none", 0];
  return { support, driver };
}

function commandBox(id, text) {
  // Lines break at spaces and after slashes, and not at the hyphens of a flag.
  const pieces = text.split(/( )|(?<=\w\/)/).filter(Boolean);
  const words = pieces.map((piece) => (piece === " " ? piece : make("span", {}, piece)));
  const code = make("code", { id }, words);
  const button = make("button", { type: "button" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Only pages that are served securely may write to the clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  return make("div", { className: "command" }, code, button);
}

function ownAddress() {
  const escape = (letter) => `%${letter.charCodeAt(0).toString(16)}`;
  const folder = new URL(".", location.href);
  // The address goes into a shell command, and a login into nobody's.
  const path = folder.pathname.replace(/[^\w%./~-]/g, escape).replace(/\/$/, "");
  return `${folder.protocol}//${folder.host}${path}`;
}

const verdict = (kind, ...text) => make("p", { className: `verdict ${kind}` }, text);

function explainNoWheel(wheels) {
  const picked = AXES.filter((axis) => chosen(axis.id) !== ANY);
  const titles = picked.map((axis) => axis.title(chosen(axis.id)));
  const nearby = AXES.flatMap((axis) => {
    const others = AXES.filter((other) => other !== axis);
    const near = wheels.filter((wheel) => others.every((other) => fits(wheel, other)));
    return valuesOf(axis, near).map(axis.title);
  });
  const advice = nearby.length ? `There is one with ${nearby.join(", or with ")}.` : "";
  return verdict("none", `No wheel was built for ${titles.join(", ")}. `, advice);
}

function explainUnservedGpu(wheel, gpu, wheels) {
  const serving = wheels.filter((other) =>
    ["native", "jit"].includes(supportOn(other, gpu.arch)?.support),
  );
  const stacks = unique(serving.map(stackTitle));
  return verdict(
    "none",
    `This wheel has no code for ${gpuTitle(gpu)}. `,
    stacks.length
      ? `Wheels that have: ${stacks.join("; ")}.`
      : `It has ${Object.keys(wheel.target_sizes).join(", ") || "no kernels"}.`,
  );
}

function describeSupport(gpu, { support, driver }) {
  const texts = {
    native: `Runs natively on ${gpuTitle(gpu)}.`,
    jit: `The driver compiles it for ${gpuTitle(gpu)}, so the first start is slow.`,
    partial: `Only some of its kernels run on ${gpuTitle(gpu)}.`,
    unknown: `It is unknown whether it runs on ${gpuTitle(gpu)}.`,
  };
  return verdict(support, texts[support], driver > 0 && ` It needs driver ${driver} or later.`);
}

function answerFor(wheels) {
  const fitting = wheels.filter((wheel) => AXES.every((axis) => fits(wheel, axis)));
  const variants = unique(fitting.map((wheel) => wheel.variant)).sort(naturally);
  offer("variant", variants.map((name) => [name, name]), variants[0]);
  find("#variant").parentElement.hidden = variants.length < 2;
  const wheel = fitting.find((one) => one.variant === chosen("variant"));
  if (!wheel) return [explainNoWheel(wheels)];

  const gpu = data.gpus.find((one) => one.arch === chosen("gpu"));
  const onGpu = gpu && supportOn(wheel, gpu.arch);
  if (onGpu?.support === "none") return [explainUnservedGpu(wheel, gpu, wheels)];

  const { glibc, torch } = wheel.cpus[chosen("cpu")];
  const start = chosen("installer") === "uv" ? "uv pip install" : "pip install";
  const words = wheel.commands[chosen("installer")].replace("INDEX_URL", ownAddress);
  const torchTitle = `${wheel.torch ? ` ${wheel.torch}` : ""} for ${wheel.toolkit ?? "your GPU"}`;
  const needs = [glibc && `glibc ${glibc} or later`, ...wheel.requires_torch].filter(Boolean);
  return [
    onGpu && describeSupport(gpu, onGpu),
    gpu && !onGpu && verdict("unknown", "This wheel holds no GPU code."),
    torch && make("p", {}, `1. Unless you have it, install torch${torchTitle}:`),
    torch && commandBox("torch-command", `${start} ${torch}`),
    make("p", {}, torch ? "2. Install the wheel:" : "Install the wheel:"),
    commandBox("command", `${start} ${words}`),
    make(
      "p",
      { className: "quiet" },
      make("a", { href: wheel.href, id: "download" }, wheel.file),
      `, ${formatSize(wheel.size)}.`,
      needs.length > 0 && ` Needs ${needs.join(" and ")}.`,
    ),
  ].filter(Boolean);
}

// ---- What a maintainer looks for

function stackTitle(wheel) {
  const parts = [wheel.torch && `torch ${wheel.torch}`, wheel.toolkit].filter(Boolean);
  return parts.join(" for ") || wheel.variant;
}

// The CPUs that the page knows, or else the platform tag.
const platformOf = (wheel) =>
  Object.keys(wheel.cpus).join(", ") || wheel.file.slice(0, -".whl".length).split("-").pop();

// The wheels of each variant and platform.
function rowsOf(wheels) {
  const groups = [...groupBy(wheels, (wheel) => `${wheel.variant} ${platformOf(wheel)}`)];
  return groups.sort(([left], [right]) => naturally(left, right)).map(([, row]) => row);
}

const heading = (scope, title, detail) =>
  make("th", { scope }, title, detail && make("small", {}, detail));
const rowHeading = ([wheel], detail = platformOf(wheel)) => heading("row", wheel.variant, detail);
const nothing = () => make("span", { className: "quiet" }, "–");
const badge = (kind, text = kind) => make("span", { className: `badge ${kind}` }, text);

function table(headings, rows) {
  const body = rows.map(([first, ...cells]) =>
    make("tr", {}, first, cells.map((cell) => make("td", {}, cell))),
  );
  const head = make("tr", {}, heading("col", "Variant"), headings);
  return make("table", {}, make("thead", {}, head), make("tbody", {}, body));
}

function drawMatrix(wheels) {
  const pythons = unique(wheels.flatMap((wheel) => wheel.pythons)).sort(naturally);
  const link = (wheel) => make("a", { href: wheel.href, title: wheel.file }, formatSize(wheel.size));
  const rows = rowsOf(wheels).map((row) => [
    rowHeading(row),
    ...pythons.map((python) => {
      const serving = row.filter((wheel) => wheel.pythons.includes(python));
      return serving.length ? serving.map(link) : nothing();
    }),
  ]);
  const variants = unique(wheels.map((wheel) => wheel.variant));
  const size = formatSize(sum(wheels.map((wheel) => wheel.size)));
  find("#totals").textContent =
    `${count(wheels.length, "wheel")} in ${count(variants.length, "variant")}, ${size} in all.`;
  const headings = pythons.map((python) => heading("col", python, "Python"));
  find("#matrix .scroll").replaceChildren(table(headings, rows));
}

function drawCoverage(wheels) {
  const supportOf = (wheel, gpu) => supportOn(wheel, gpu.arch)?.support ?? "none";
  const gpus = data.gpus.filter((gpu) => wheels.some((wheel) => supportOf(wheel, gpu) !== "none"));
  const supports = (wheel) => gpus.map((gpu) => supportOf(wheel, gpu));
  const cell = (support) =>
    support === "none" ? nothing() : badge(support, support === "jit" ? "JIT" : support);
  // Wheels of one variant that differ get a row each.
  const byFile = [...wheels].sort((left, right) => naturally(left.file, right.file));
  const rows = rowsOf(byFile).flatMap((row) =>
    [...groupBy(row, (wheel) => supports(wheel).join()).values()].map((alike) => {
      const pythons = unique(alike.flatMap((wheel) => wheel.pythons)).sort(naturally);
      const which = alike.length < row.length ? `, Python ${pythons.join(", ")}` : "";
      return [rowHeading(alike, platformOf(alike[0]) + which), ...supports(alike[0]).map(cell)];
    }),
  );
  const headings = gpus.map((gpu) => heading("col", gpu.name, gpu.names[0]));
  find("#coverage").hidden = gpus.length === 0;
  find("#coverage .scroll").replaceChildren(table(headings, rows));
}

// `parts` are {title, shade, value}; a whole track stands for `scale`.
function barRow(label, parts, scale, total) {
  const spans = parts.map(({ title = "", shade = "", value }) => {
    const span = make("span", { className: shade, title });
    span.style.width = `${(100 * value) / scale}%`;
    return span;
  });
  const description = parts.map((part) => part.title).filter(Boolean).join(", ");
  const track = make("div", { className: "track", role: "img", ariaLabel: description }, spans);
  return make("div", { className: "bar-row" }, make("div", {}, label), track, make("div", {}, total));
}

function legend(parts) {
  const item = ({ title, shade }) => make("li", {}, make("span", { className: shade }), title);
  return make("ul", { className: "legend" }, parts.map(item));
}

const shadeOf = (names, name) => `shade${names.indexOf(name) % SHADES}`;

function drawSizes(wheels) {
  const largest = rowsOf(wheels).map((row) => row.reduce((a, b) => (b.size > a.size ? b : a)));
  const targets = unique(largest.flatMap((wheel) => Object.keys(wheel.target_sizes)));
  const scale = Math.max(...largest.map((wheel) => wheel.size));
  const part = (name, shade, value) => ({ title: `${name}: ${formatSize(value)}`, shade, value });
  const rows = largest.flatMap((wheel) => {
    const parts = Object.entries(wheel.target_sizes).map(([target, [, compressed]]) =>
      part(target, shadeOf(targets, target), compressed),
    );
    const rest = Math.max(0, wheel.size - sum(parts.map((one) => one.value)));
    parts.push(part("all else", "rest", rest));
    const label = [make("b", {}, wheel.variant), ` ${platformOf(wheel)}`];
    return [barRow(label, parts, scale, formatSize(wheel.size)), legend(parts)];
  });
  find("#sizes").hidden = targets.length === 0;
  find("#sizes .body").replaceChildren(...rows);
}

function drawTests(wheels) {
  const runs = wheels.flatMap((wheel) => wheel.tests).filter((run) => run.ok);
  const describe = (run) => {
    const gpus = run.gpus.join(", ") || "no GPU";
    const driver = run.driver ? `, with driver ${run.driver}` : "";
    return `${run.command ? "Passed the project's tests" : "Imported"} on ${gpus}${driver}`;
  };
  const lines = [...groupBy(runs, describe)].map(([text, alike]) =>
    make("p", {}, `${text}: ${alike.map((run) => run.cell).join(", ")}`),
  );
  find("#tests").hidden = runs.length === 0;
  find("#tests .body").replaceChildren(...lines);
}

function drawFindings(wheels) {
  const all = wheels.flatMap((wheel) => wheel.findings.map((finding) => ({ ...finding, wheel })));
  const gravity = (finding) => ["error", "warning", "note"].indexOf(finding.severity);
  all.sort((left, right) => gravity(left) - gravity(right));
  const groups = groupBy(all, (one) => [one.severity, one.code, one.message].join("\n"));
  const blocks = [...groups.values()].map((alike) => {
    const [{ severity, code, message, hint }] = alike;
    const place = ({ wheel, member }) => make("li", {}, wheel.file, member && `: ${member}`);
    return make(
      "div",
      { className: "finding" },
      make("p", {}, badge(severity), " ", make("code", {}, code)),
      make("p", {}, message),
      make("p", { className: "quiet" }, `Hint: ${hint}`),
      make(
        "details",
        {},
        make("summary", {}, `In ${count(unique(alike.map((one) => one.wheel)).length, "wheel")}`),
        make("ul", {}, alike.map(place)),
      ),
    );
  });
  if (blocks.length === 0) blocks.push(verdict("native", "Every wheel passed with no finding."));
  find("#findings .body").replaceChildren(...blocks);
}

// Gives each build its offset from the first, less the long pauses in which nothing was built.
function placeBuilds(builds) {
  let end = 0;
  let origin = builds[0]?.started;
  return builds.map((build) => {
    const pause = build.started - origin - end;
    if (pause > LONGEST_PAUSE) origin += pause;
    const offset = build.started - origin;
    const seconds = sum(build.steps.map(([, length]) => length));
    end = Math.max(end, offset + seconds);
    return { ...build, offset, seconds };
  });
}

function drawTimeline(wheels) {
  const recorded = wheels.flatMap((wheel) => wheel.builds);
  recorded.sort((a, b) => a.started - b.started || naturally(a.cell, b.cell));
  const builds = placeBuilds(recorded);
  find("#timeline").hidden = builds.length === 0;
  if (builds.length === 0) return;
  const span = Math.max(...builds.map((build) => build.offset + build.seconds), 0.001);
  const steps = unique(builds.flatMap((build) => build.steps.map(([name]) => name)));
  const rows = builds.map((build) => {
    const parts = build.steps.map(([name, value]) => ({
      title: `${name} ${formatDuration(value)}`,
      shade: shadeOf(steps, name),
      value,
    }));
    const bar = [{ value: build.offset }, ...parts];
    return barRow(build.cell, bar, span, formatDuration(build.seconds));
  });
  const began = new Date(builds[0].started * 1000).toISOString().slice(0, 16).replace("T", " ");
  find("#timeline .lead").textContent =
    `${count(builds.length, "cell")} in ${formatDuration(span)}, from ${began} UTC. ` +
    "Pauses of over a minute are left out.";
  const key = legend(steps.map((name) => ({ title: name, shade: shadeOf(steps, name) })));
  find("#timeline .body").replaceChildren(key, ...rows);
}

// ---- The page

const currentRelease = () => data.releases[chosen("release")];

function drawAnswer() {
  find("#answer").replaceChildren(...answerFor(currentRelease().wheels));
}

function drawRelease() {
  const { project, summary, wheels } = currentRelease();
  find("#project").textContent = project;
  find("#summary").textContent = summary;
  const parts = [drawMatrix, drawCoverage, drawTests, drawSizes, drawFindings, drawTimeline];
  for (const draw of [offerChoices, ...parts]) draw(wheels);
  drawAnswer();
}

function start() {
  if (data.releases.length === 0) {
    find("main").replaceChildren(verdict("none", "This index offers no release."));
    return;
  }
  const hasSeveral = unique(data.releases.map((release) => release.project)).length > 1;
  const title = ({ project, version }) => (hasSeveral ? `${project} ${version}` : version);
  const firstFinal = Math.max(0, data.releases.findIndex((release) => !release.prerelease));
  offer("release", data.releases.map((one, place) => [`${place}`, title(one)]), `${firstFinal}`);
  find("#release").addEventListener("change", drawRelease);
  find("#choices").addEventListener("change", drawAnswer);
  drawRelease();
}

start();

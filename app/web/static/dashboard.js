// Every page works without this. It adds copy buttons, confirmations and live updates.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(source);
  }
});

// A choice that takes effect as it is made. Its form waits for that, so that the two can't cross.
let choosing = null;

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-at-once]")) return;
  const body = new URLSearchParams({ csrf: target.form.elements.csrf.value, [target.name]: target.value });
  const send = () => fetch(target.form.action, { method: "POST", body, redirect: "manual" });
  const mine = (choosing = Promise.resolve(choosing)
    .then(send)
    .catch(() => null)
    .then((answer) => {
      if (choosing === mine) choosing = null;
      // Sent as usual, it leads to a page that says what is wrong.
      if (answer?.type !== "opaqueredirect") target.form.submit();
      else refresh().catch(() => {});
    }));
});

document.addEventListener("submit", (event) => {
  const { target, submitter } = event;
  if (choosing) {
    event.preventDefault();
    choosing.then(() => target.requestSubmit(submitter));
  } else if (target.dataset.confirm && !confirm(target.dataset.confirm)) event.preventDefault();
});

// A page that comes back from the browser's memory has forms that were already sent.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const liveRegions = () => [...document.querySelectorAll("[data-live]")];
const inUse = (row) => row.querySelector("details[open]") || row.contains(document.activeElement);
const content = (row) => row.outerHTML.replace(/ open=""| name="once" value="\w+"/g, "");
const byKey = (region) => new Map([...region.children].map((row, place) => [row.id || place, row]));

// Row by row, so that what the reader has opened stays open and in its place while new rows arrive.
function update(region, fresh) {
  const [shown, wanted] = [byKey(region), byKey(fresh)];
  for (const [key, row] of shown) if (!wanted.has(key) && !(row.id && inUse(row))) row.remove();
  let previous = null;
  for (const [key, row] of wanted) {
    const old = shown.get(key);
    if (old && (old.dataset.live || content(old) === content(row))) {
      previous = old;
      continue;
    }
    if (old) {
      if (old.querySelector("details[open]")) row.querySelector("details")?.setAttribute("open", "");
      const focused = old.contains(document.activeElement) && document.activeElement.localName;
      old.replaceWith(row);
      if (focused) row.querySelector(focused)?.focus({ preventScroll: true });
    } else if (previous) previous.after(row);
    else region.prepend(row);
    previous = row;
  }
  if (fresh.dataset.live) region.dataset.live = fresh.dataset.live;
  else delete region.dataset.live;
}

async function refresh() {
  const answer = await fetch(location.href, { headers: { accept: "text/html", "x-live-update": "1" } });
  if (answer.redirected) return location.replace(answer.url);
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const region of liveRegions()) {
    const same = fresh.getElementById(region.id);
    if (same) update(region, same);
  }
}

function schedule() {
  const seconds = Math.min(...liveRegions().map((region) => Number(region.dataset.live)));
  if (seconds === Infinity) return;
  setTimeout(async () => {
    if (!document.hidden) await refresh().catch(() => {});
    schedule();
  }, seconds * 1000);
}

schedule();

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

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const liveRegions = () => [...document.querySelectorAll("[data-live]")];
const inUse = (region) => region.contains(document.activeElement) || region.querySelector("details[open]");

async function refresh() {
  const answer = await fetch(location.href, { headers: { accept: "text/html" } });
  if (answer.redirected) return location.replace(answer.url);
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const region of liveRegions()) {
    const update = fresh.getElementById(region.id);
    if (!update || inUse(region)) continue;
    if (update.innerHTML !== region.innerHTML) region.replaceChildren(...update.childNodes);
    if (update.dataset.live) region.dataset.live = update.dataset.live;
    else delete region.dataset.live;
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

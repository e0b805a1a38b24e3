// Every page works without this. It keeps the overview fresh, and shows that the playground is at work.

const PAUSE_MS = 5000;

function isInUse(live) {
  const selection = getSelection();
  const scrolled = [...live.querySelectorAll(".scroll")].some((table) => table.scrollLeft);
  return scrolled || live.querySelector(":focus-visible") || (!selection.isCollapsed && live.contains(selection.anchorNode));
}

async function refresh() {
  const live = document.getElementById("live");
  const stale = document.getElementById("stale");
  const began = performance.now();
  if (!document.hidden && document.getElementById("refresh").checked && !isInUse(live)) {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(60_000) });
      if (reply.status === 401) return location.reload();
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("live");
      live.replaceChildren(...fresh.children);
      stale.hidden = true;
    } catch {
      stale.hidden = false;
    }
  }
  // A large ledger is slow to add up, and an open page must not keep the database busy.
  setTimeout(refresh, Math.max(PAUSE_MS, stale.hidden ? 10 * (performance.now() - began) : 0));
}

if (document.getElementById("live")) setTimeout(refresh, PAUSE_MS);

const running = document.getElementById("running");
if (running) {
  running.closest("form").addEventListener("submit", () => (running.hidden = false));
  addEventListener("pageshow", () => (running.hidden = true));
}

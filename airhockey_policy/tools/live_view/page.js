// What viser has no setting for: the tab's title, a layout for phones, and a lost connection.
// It runs on every connection, after a line that sets `run`, which is new with each viewer.
document.title = "Air hockey";
if (!document.getElementById("airhockey-lost")) {
  const style = document.createElement("style");
  style.textContent = `
    @media (max-width: 36em) {
      div:has(> div > canvas[data-engine]) { height: 42vh !important; }
      .mantine-Paper-root:has(#airhockey-pulse) { width: 100% !important; max-height: 58% !important; }
      .mantine-Paper-root:has(#airhockey-pulse) div[style*="width: 20em"] { width: 100vw !important; }
    }
    #airhockey-lost { position: fixed; inset: 0; z-index: 1000; padding: 30vh 1em; text-align: center;
      font: 700 22px sans-serif; color: #fbbf24; background: #111827; }`;
  const notice = document.createElement("div");
  notice.id = "airhockey-lost";
  notice.hidden = true;
  notice.textContent = "No connection: the run has ended, or the live view has. The arm's state is not known here.";
  document.head.append(style);
  document.body.append(notice);
  let last, missed = 0;
  setInterval(() => {
    // A folded panel has no pulse to read. The last pulse of a run is "ended", and the page says so.
    const pulse = document.getElementById("airhockey-pulse")?.dataset.pulse;
    missed = pulse === last && pulse !== undefined && pulse !== "ended" ? missed + 1 : 0;
    last = pulse;
    notice.hidden = missed < 4 && !notice.dataset.taken;
  }, 1000);
}
// viser connects to whoever has the port next. That must not pass for a run that may still be armed.
const lost = document.getElementById("airhockey-lost");
lost.dataset.run ??= run;
if (lost.dataset.run !== run && !lost.dataset.taken) {
  lost.dataset.taken = true;
  lost.append(" Another run has this address now: reload to watch that one.");
  lost.hidden = false;
}

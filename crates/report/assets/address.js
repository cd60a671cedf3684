// Keeps the page's address in step with what it shows.

/** In milliseconds. Browsers ignore or refuse an address that changes many times a second. */
const DELAY = 100;

let unwritten = null;

function writeAddress() {
  if (unwritten) history.replaceState(null, "", unwritten);
  unwritten = null;
}

/** For a small move, which the Back button skips. */
export function replaceAddress(link) {
  if (!unwritten) setTimeout(writeAddress, DELAY);
  unwritten = link;
}

export function pushAddress(link) {
  writeAddress();
  history.pushState(null, "", link);
}

/** Calls `show` with the address now, and whenever the browser changes it. */
export function followAddress(show) {
  addEventListener("hashchange", () => {
    unwritten = null;
    show(location.hash);
  });
  show(location.hash);
}

// Runs in each page before its own scripts. `load.py` calls what it leaves on `window`.
//
// The page's timers run on a clock that only `step` moves. So a page that waits for a permit does
// not time its own request out, and one that shows its text after two seconds takes none.
(() => {
  'use strict';
  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) {
    delete window[name];
  }
  if (window.ServiceWorkerContainer) {
    ServiceWorkerContainer.prototype.register = () => Promise.reject(new DOMException('refused'));
  }
  if (window !== top || !location.protocol.startsWith('http')) return;

  const SHORT_TIMER = 50, SLICE = 250, MOST_FIRED = 500, MOST_SCREENS = 20, MOST_LINKS = 50000;
  const realTimeout = setTimeout, realInterval = setInterval, realClear = clearTimeout;
  const realFrame = requestAnimationFrame, RealPromise = Promise, RealDate = Date;
  const realNow = Date.now, realUptime = performance.now.bind(performance);
  const timers = new Map(), links = new Set();
  let clock = 0, lastId = 1e9, changes = 0;

  function schedule(action, delay, values, repeats) {
    delay = Number(delay) || 0;
    if (delay < SHORT_TIMER) return (repeats ? realInterval : realTimeout)(action, delay, ...values);
    timers.set(++lastId, {action, values, due: clock + delay, period: repeats && delay});
    return lastId;
  }
  window.setTimeout = (action, delay, ...values) => schedule(action, delay, values, false);
  window.setInterval = (action, delay, ...values) => schedule(action, delay, values, true);
  window.clearTimeout = window.clearInterval = id => void (timers.delete(id) || realClear(id));
  Date.now = () => realNow() + clock;
  performance.now = () => realUptime() + clock;
  window.Date = new Proxy(RealDate, {
    construct: (_, values, kind) =>
      Reflect.construct(RealDate, values.length ? values : [realNow() + clock], kind),
  });
  RealDate.prototype.constructor = window.Date;
  AbortSignal.timeout = delay => {
    const control = new AbortController();
    schedule(() => control.abort(new DOMException('timed out', 'TimeoutError')), delay, []);
    return control.signal;
  };
  Object.defineProperty(XMLHttpRequest.prototype, 'timeout', {get: () => 0, set() {}});

  // These would leave the page with no request, which is the only way to see it go.
  History.prototype.back = History.prototype.forward = History.prototype.go = () => {};
  window.navigation?.addEventListener('navigate', event => {
    if (!event.destination.url.startsWith('http')) event.preventDefault();
  });

  const observer = new MutationObserver(() => changes++);
  const WATCHED = {subtree: true, childList: true, characterData: true};
  const attachShadow = Element.prototype.attachShadow;
  observer.observe(document, WATCHED);
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    observer.observe(root, WATCHED);
    return root;
  };

  // Nobody looks, and what is transparent is not painted.
  const unseen = new CSSStyleSheet();
  unseen.replaceSync(':root{opacity:0!important}*{scroll-behavior:auto!important}');
  document.adoptedStyleSheets = [unseen];

  const frame = () => new RealPromise(done => realFrame(() => realTimeout(done)));
  const task = () => new RealPromise(done => {
    const channel = new MessageChannel();
    channel.port1.onmessage = done;
    channel.port2.postMessage(0);
  });

  function nextTimer(until) {
    let next = null;
    timers.forEach((timer, id) => {
      if (timer.due <= until && !(next && next.timer.due <= timer.due)) next = {id, timer};
    });
    return next;
  }

  function fire({id, timer}) {
    clock = timer.due;
    if (timer.period) timer.due += timer.period; else timers.delete(id);
    try {
      if (typeof timer.action === 'function') timer.action.apply(window, timer.values);
      else (0, eval)(String(timer.action));
    } catch (error) {
      reportError(error);
    }
  }

  // The document, and each open shadow root.
  function roots(root = document, found = []) {
    found.push(root);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node; (node = walker.nextNode());) if (node.shadowRoot) roots(node.shadowRoot, found);
    return found;
  }

  function eachLink(action) {
    for (const root of roots()) {
      root.querySelectorAll('a[href]').forEach(link => action(String(link.href)));
    }
  }

  // Copies what is shown: a shadow root in place of its host's children, and each slot filled.
  function flatten(node, into, inert) {
    const isSlot = node.localName === 'slot' && node.getRootNode() !== document;
    const assigned = isSlot && node.assignedNodes ? node.assignedNodes() : [];
    if (!isSlot) into = into.appendChild(inert.importNode(node, false));
    for (const child of assigned.length ? assigned : (node.shadowRoot || node).childNodes) {
      flatten(child, into, inert);
    }
  }

  // What lies furthest below its own fold: the page, or a pane in it.
  function scroller() {
    let best = document.scrollingElement, most = best ? best.scrollHeight - innerHeight : 0;
    document.querySelectorAll('body, div, main, section, ul').forEach(pane => {
      const hidden = pane.scrollHeight - pane.clientHeight;
      if (hidden > most && pane.clientHeight * pane.clientWidth > 50000
        && /auto|scroll/.test(getComputedStyle(pane).overflowY)) [best, most] = [pane, hidden];
    });
    return best;
  }

  const api = {
    // Fires the next timers, if `mayFire`. Says whether anything is going on, and what time it is.
    async step(until, mayFire, seen, awaitsLoad) {
      if (changes !== seen) await frame();
      const isLoading = awaitsLoad && document.readyState !== 'complete';
      let next = mayFire && !isLoading && nextTimer(until);
      const end = next && Math.min(next.timer.due + SLICE, until);
      for (let fired = 0; next && fired < MOST_FIRED; fired++, next = nextTimer(end)) {
        fire(next);
        await task();
      }
      return {changes, clock, isDue: isLoading || !!nextTimer(until), hasFired: !!end};
    },

    isBare() {
      const shown = root => (root.body ? root.body.innerText : root.textContent) || '';
      return roots().reduce((size, root) => size + shown(root).length, 0) < 40;
    },

    holds: selector => roots().some(root => root.querySelector(selector)),
    location: () => location.href,

    // Goes to the end, a screen at a time. False if it was there already.
    async scroll() {
      const pane = scroller(), isAtEnd = () => pane.scrollTop + pane.clientHeight + 2 >= end;
      const end = pane ? pane.scrollHeight : 0, start = pane && pane.scrollTop;
      const stride = pane && Math.max(pane.clientHeight, (end - start) / MOST_SCREENS);
      for (let screen = 0, seen = -1; pane && screen < MOST_SCREENS && !isAtEnd(); screen++) {
        if (seen !== (seen = changes)) eachLink(url => links.size < MOST_LINKS && links.add(url));
        pane.scrollTop += stride;
        await frame();
      }
      return !!pane && pane.scrollTop !== start;
    },

    read(most) {
      let root = document.documentElement;
      // A browser shows none of this, and a parser without scripts would.
      document.querySelectorAll('noscript').forEach(node => node.remove());
      if (roots().length > 1) {
        const inert = document.implementation.createHTMLDocument(), holder = inert.body;
        flatten(root, holder, inert);
        root = holder.firstChild;
      }
      const html = (document.doctype ? '<!DOCTYPE html>' : '') + (root ? root.outerHTML : '');
      const passing = [];
      if (links.size) eachLink(url => links.delete(url));
      links.forEach(url => passing.push(url.toWellFormed()));
      try {
        window.name = '';
        sessionStorage.clear();
        localStorage.clear();
      } catch {}  // A sandboxed page has neither.
      return {html: html.length > most ? null : html.toWellFormed(), links: passing.join('\n')};
    },
  };
  Object.defineProperty(window, '__streamspider', {value: Object.freeze(api)});
})();

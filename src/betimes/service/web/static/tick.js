// A browser slows the timers of a tab in the background, but not those of a worker.
setInterval(() => postMessage(null), 1000);

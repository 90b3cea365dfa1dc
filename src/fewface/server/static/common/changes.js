// Making a change: only to what the user saw, with a true account of it, and with Undo.

import * as api from "./api.js";
import { gallery, indexIdentity, refresh } from "./gallery.js";
import { complain, offerUndo, say, showWait } from "./messages.js";

const SLOW_SECONDS = 0.7;

/** A condition of a change: that `now()` still gives what the user has `seen`. */
export const asSeen = (now, seen = now()) => ({ now, seen });

async function allHold(conditions) {
  for (const { now, seen } of conditions) {
    if (JSON.stringify(await now()) !== JSON.stringify(seen)) return false;
  }
  return true;
}

/** One action of the user's. It may take several requests, and Undo takes them back together. */
class Step {
  id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  /** The index whose faces were shown when the step began. */
  index = indexIdentity();
  parts = 0;
  /** Undoes what the step did in this tab, if anything. */
  revert = null;

  constructor(signal) {
    this.signal = signal;
  }

  /**
   * Sends `call(options)`, and gives its answer. The server refuses a change that is meant for an
   * older revision. If the `conditions` outlasted what happened meanwhile, it is sent again.
   */
  async send(call, ...conditions) {
    for (;;) {
      const { revision } = gallery.info;
      if (!(await allHold(conditions))) {
        await refresh();
        throw api.failure(412);
      }
      try {
        const answer = await this.#settled(call, revision);
        this.parts++;
        // The change is made, even if the server is lost now.
        await refresh().catch(() => {});
        return answer;
      } catch (error) {
        if (error.status !== 412) throw error;
        await refresh();
        if (gallery.info.revision === revision) throw error;
      }
    }
  }

  post(path, fields, ...conditions) {
    return this.send((options) => api.post(path, fields, options), ...conditions);
  }

  /** If the answer is lost or the user stops waiting, the server is asked what it did. */
  async #settled(call, expect) {
    const { id: step, parts: part, signal } = this;
    try {
      return await call({ expect, step, part, signal });
    } catch (error) {
      if (error.status !== 0) throw error;
      const { answer } = await api.insist(`steps/${step}/settle`, { part });
      if (answer) return answer;
      const lost = "The change did not reach fewface; try again.";
      throw new Error(signal.aborted ? "Cancelled, before anything was changed." : lost);
    }
  }
}

/**
 * Runs `work(step)`, and shows the words that it gives, with Undo. `signal` stops the wait, and the
 * outcome is still told once it is known. Without one, a slow change gets a Cancel of its own.
 */
export async function change(work, signal) {
  const own = new AbortController();
  const step = new Step(signal ?? own.signal);
  const timer = signal ? null : setTimeout(() => showWait(own), 1000 * SLOW_SECONDS);
  const finished = work(step).then(
    (words) => words && offerUndo(words, { id: step.parts ? step.id : null, revert: step.revert }),
    (error) => {
      if (!step.signal.aborted) throw error;
      say(error.message);
    },
  );
  const cancelled = new Promise((stop) => step.signal.addEventListener("abort", stop));
  await Promise.race([finished, cancelled]).finally(() => {
    clearTimeout(timer);
    own.abort();
  });
}

/** For a button that has no place of its own for an error. */
export const attempt = (work) => change(work).catch(complain);

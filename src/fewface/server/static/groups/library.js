// What the views of the scanned photos share: following the index, and speaking of its faces.

import * as api from "../common/api.js";
import { pause } from "../common/dom.js";
import { gallery, indexIdentity, onAnswer } from "../common/gallery.js";

/** A scan changes the index all the time. After a load, it is left this many times as long. */
const REST = 10;

/** An index that is made anew gives the same ids to other faces, so all that is shown must go. */
export function onNewIndex(forget) {
  let known = null;
  onAnswer(() => {
    if (known && known !== indexIdentity()) forget();
    known = indexIdentity();
  });
}

/** Reads from the index that is shown. The answer never comes from another. */
export async function read(path, fields) {
  const index = indexIdentity();
  const answer = await (fields ? api.post(path, fields, { index }) : api.get(path, { index }));
  if (index !== indexIdentity()) throw api.failure(412);
  return answer;
}

/** Makes a change to the index that was shown when `step` began. */
export function state(step, path, fields, ...conditions) {
  const call = (options) => api.post(path, fields, { ...options, index: step.index });
  return step.send(call, ...conditions);
}

/**
 * Gives a function that calls `load()`, and calls that when the index or the gallery has changed.
 * Calls take turns, and one that fails is made again when the server next answers.
 */
export function following(load) {
  let [loaded, loading] = [null, false];
  const revision = () => `${gallery.info.revision} ${gallery.info.index}`;
  let wake = () => {};
  async function catchUp() {
    if (loading) return;
    loading = true;
    try {
      while (loaded !== revision()) {
        loaded = revision();
        const began = performance.now();
        await load();
        if (!gallery.info.scan?.running || !loaded) continue;
        await new Promise((resume) => {
          wake = resume;
          pause((REST * (performance.now() - began)) / 1000).then(resume);
        });
      }
    } catch {
      // `load` has shown the error.
      loaded = null;
    }
    loading = false;
  }
  onAnswer(catchUp);
  return () => {
    loaded = null;
    wake();
    if (gallery.info) catchUp();
  };
}

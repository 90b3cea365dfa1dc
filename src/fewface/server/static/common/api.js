// Calls to the server. A failure is an Error whose message can be shown as it is. Its `mayPass`
// says that the same call could succeed later.
//
// Each call takes `options`: `signal` cancels it, and the others go into its address.

import { pause } from "./dom.js";

const TRIES_WHILE_BUSY = 6;
const INSISTING_SECONDS = 10;
const LASTING_STATUSES = [404, 409, 412, 413, 422];
/** What a proxy says when the server behind it is away. */
const FROM_A_PROXY = [502, 504];
// The server's own sentences for these speak to programmers.
const PLAINER = {
  401: "This page is locked again; open the address that fewface printed.",
  404: "That person or photo has been removed meanwhile.",
  413: "That is too large for fewface, or for a proxy in front of it; send smaller pictures.",
  412: "This was changed elsewhere meanwhile, so nothing was done. Please look again.",
};

export const setToken = (token) => sessionStorage.setItem("token", token);

export function failure(status, answer = {}) {
  const message = PLAINER[status] ?? answer.error ?? "Something went wrong in fewface; try again.";
  const mayPass = !LASTING_STATUSES.includes(status);
  return Object.assign(new Error(message), { status, answer, mayPass });
}

function noAnswer() {
  throw failure(0, { error: "fewface does not answer; check that it is still running." });
}

function formOf(fields) {
  const form = new FormData();
  for (const [key, values] of Object.entries(fields)) {
    for (const value of [values ?? []].flat()) form.append(key, value);
  }
  return form;
}

async function request(method, path, fields, { signal, ...query } = {}) {
  const address = [`api/${path}`, `${new URLSearchParams(query)}`].filter(Boolean).join("?");
  const body = fields && formOf(fields);
  const token = sessionStorage.getItem("token") ?? "";
  const headers = /^[!-~]+$/.test(token) ? { Authorization: `Bearer ${token}` } : {};
  for (let tries = 1; ; tries++) {
    const response = await fetch(address, { method, headers, body, signal }).catch(noAnswer);
    const isPicture = response.headers.get("Content-Type")?.startsWith("image/");
    if (response.ok) return (isPicture ? response.blob() : response.json()).catch(noAnswer);
    if (FROM_A_PROXY.includes(response.status)) noAnswer();
    if (response.status !== 503 || tries === TRIES_WHILE_BUSY) {
      throw failure(response.status, await response.json().catch(() => ({})));
    }
    await pause(Number(response.headers.get("Retry-After") ?? 1));
  }
}

export const get = (path, options) => request("GET", path, null, options);
export const post = (path, fields, options) => request("POST", path, fields, options);
export const removePhoto = (id, options) => request("DELETE", `photos/${id}`, null, options);

/** Photos that are refused are no failure: they come back in `skipped`, with the reasons. */
export const enroll = (name, image, box, options) =>
  post("enroll", { name, image, box: box?.join() }, options).catch((error) => {
    if (error.answer?.skipped) return error.answer;
    throw error;
  });

/** Options that give up on a server that hangs. */
export const within = (seconds) => ({ signal: AbortSignal.timeout(1000 * seconds) });

/** For a call that does no harm when it is repeated: waits for as long as the server is away. */
export async function insist(path, fields) {
  for (;;) {
    try {
      return await post(path, fields, within(INSISTING_SECONDS));
    } catch (error) {
      if (![0, 503].includes(error.status)) throw error;
      await pause(1);
    }
  }
}

// The recorder's HTTP API.

const TIMEOUT_MS = 8000;
const RETRY_MS = 500;
const token = new URLSearchParams(location.search).get("token");
const headers = token ? { Authorization: `Bearer ${token}` } : {};

async function call(path, options) {
  const reply = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("the recorder does not answer");
  });
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply;
}

// A phone that has changed networks would otherwise wait for minutes.
const ask = (path) => call(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });

export const get = async (path) => (await ask(path)).json();

export const post = async (path, body = {}) =>
  (await call(path, { method: "POST", body: JSON.stringify(body) })).json();

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Shows one picture after another. path() is null while none is wanted, and a hidden page wants
// none, so that the recorder makes none. The bitmap is null for a frame that was lost.
export async function follow(path, show, fail) {
  let drawn = Promise.resolve();
  for (;;) {
    const wanted = document.hidden ? null : path();
    if (wanted === null) {
      await sleep(100);
      continue;
    }
    try {
      const reply = await ask(wanted);
      const facts = JSON.parse(reply.headers.get("Rigrec-Preview"));
      const jpeg = await reply.blob();
      // The next request leaves while this picture is decoded.
      await drawn;
      drawn = draw(jpeg, (bitmap) => show(bitmap, facts, wanted)).catch(fail);
    } catch (error) {
      await drawn;
      fail(error);
      await sleep(RETRY_MS);
    }
  }
}

async function draw(jpeg, show) {
  const bitmap = jpeg.size > 0 ? await createImageBitmap(jpeg) : null;
  show(bitmap);
  bitmap?.close();
}

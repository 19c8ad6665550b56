// The connection to the viewer node. Requests go to the run that this page shows, and to no other.
const FRAME_PATIENCE = 1500; // ms
const ANSWER_PATIENCE = 12000;
// Three attempts may be on their way. A browser keeps six connections to a server.
const STOP_PATIENCE = 1000;
const STOP_INTERVAL = 350;
const PAUSE = 200;

const pause = () => new Promise((resume) => setTimeout(resume, PAUSE));

async function call(path, patience, options = {}) {
  const reply = await fetch(path, { ...options, signal: AbortSignal.timeout(patience) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

export class Link {
  scene = null;
  frame = null;
  lost = false;
  // Another run answers, and ours went without saying that it had ended. It may still be armed.
  replaced = false;
  // Why a stop has not arrived, or null if none is on its way.
  unstopped = null;
  #repeating = null;
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  async watch() {
    for (;;) {
      try {
        await this.#take(await call("frame", FRAME_PATIENCE));
      } catch {
        this.lost = true;
      }
      this.#changed();
      if (this.lost || this.frame?.ended) await pause();
    }
  }

  // Resolves to why it was refused, or to "" once it is done. Without a name it tries the token.
  async ask(name, value = null, patience = ANSWER_PATIENCE, run = this.scene?.run) {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    const body = JSON.stringify({ run, token, name, value });
    try {
      return (await call("ask", patience, { method: "POST", body })).refusal;
    } catch {
      return "there is no connection";
    }
  }

  // It is repeated until the mallet node itself has answered, and outlives a reload of the tab.
  stop(run = this.scene?.run) {
    const attempt = async () => {
      run ??= this.scene?.run;
      if (run) sessionStorage.stopping = run;
      const refusal = await this.ask("stop", null, STOP_PATIENCE, run);
      if (repeating !== this.#repeating) return;
      if (refusal) this.#note(refusal);
      else this.endStopping();
    };
    clearInterval(this.#repeating);
    const repeating = (this.#repeating = setInterval(() => {
      this.#note(this.unstopped ?? "there is no answer yet");
      attempt();
    }, STOP_INTERVAL));
    attempt();
  }

  resumeStopping() {
    if (sessionStorage.stopping) this.stop(sessionStorage.stopping);
  }

  endStopping() {
    clearInterval(this.#repeating);
    this.#repeating = null;
    delete sessionStorage.stopping;
    this.#note(null);
  }

  follow() {
    this.scene = this.frame = null;
  }

  #note(unstopped) {
    this.unstopped = unstopped;
    this.#changed();
  }

  async #take(frame) {
    if (frame.run !== this.scene?.run && (!this.frame || this.frame.ended)) {
      [this.scene, this.frame] = [await call("scene", ANSWER_PATIENCE), null];
    }
    this.lost = this.replaced = frame.run !== this.scene.run;
    if (!this.lost) this.frame = frame;
  }
}

// Tells `transcript` what Pi is doing. Save it as ~/.pi/agent/extensions/transcript.ts.
import { spawnSync } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const OPTION = "@transcript-report";
const MAX_TEXT = 1000; // tmux refuses a very long command

function setOption(context: ExtensionContext, ...words: string[]) {
  const { TMUX, TMUX_PANE } = process.env;
  // A subagent inherits the pane, but only the Pi that draws on it speaks for it.
  if (!TMUX || !TMUX_PANE || context.mode !== "tui") return;
  // This takes milliseconds, and waiting for it keeps the reports in order.
  spawnSync("tmux", ["set-option", "-p", "-t", TMUX_PANE, ...words], { timeout: 2000 });
}

function report(context: ExtensionContext, state: string, text = "") {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim().slice(0, MAX_TEXT);
  // The last space keeps tmux from taking a final ";" for the end of its command.
  setOption(context, OPTION, `${process.pid} ${state} ${line} `);
}

export default function (pi: ExtensionAPI) {
  let running = false;
  let failure: string | undefined; // of the last reply, so a retry that works clears it
  let question: string | undefined;

  function update(context: ExtensionContext) {
    if (question !== undefined) report(context, "waiting", question);
    else if (running) report(context, "running");
    else if (failure !== undefined) report(context, "error", failure);
    else report(context, "idle");
  }

  pi.on("session_start", (_, context) => update(context));
  pi.on("session_shutdown", (_, context) => setOption(context, "-u", OPTION));
  pi.on("agent_start", (_, context) => {
    running = true;
    update(context);
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    failure = message.stopReason === "error" ? (message.errorMessage ?? "") : undefined;
  });
  // Not `agent_end`, which a retry or a queued prompt may follow.
  pi.on("agent_settled", ({ aborted }, context) => {
    running = false;
    if (aborted) failure = undefined;
    update(context);
  });
  pi.on("ui_prompt_start", ({ title }, context) => {
    question = title ?? "";
    update(context);
  });
  pi.on("ui_prompt_end", (_, context) => {
    question = undefined;
    update(context);
  });
}

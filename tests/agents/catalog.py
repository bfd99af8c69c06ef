"""The four agents: how each is installed, and pointed at a scripted model with no telemetry."""

import json
import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

CACHE = (Path(__file__).parents[2] / ".cache" / "agents").resolve()
NODE = CACHE / "node"
PATH = f"{NODE / 'bin'}{os.pathsep}{os.environ['PATH']}"
KEY = "made-up-key"


@dataclass(frozen=True)
class Agent:
    """In `files` and `environment`, `$URL` is the model's and `$WORK` is the agent's folder."""

    name: str
    package: str
    version: str
    program: str  # a pattern, under node_modules
    ready: str  # on its screen once it has started
    allow: str  # the options of its dialog about a command
    deny: str
    files: dict[str, str]  # under its home
    environment: dict[str, str]
    escapes: int = 1  # how many interrupt its turn
    integration: str | None = None  # the file that takes `transcript integrate`'s snippet

    @property
    def folder(self):
        return CACHE / f"{self.name}-{self.version}"

    @property
    def executable(self):
        return min(self.folder.glob(f"node_modules/{self.program}"), default=None)

    def install(self):
        if not (NODE / "bin" / "node").exists():  # Pi needs Node 22
            create = ["micromamba", "create", "--quiet", "--yes", "--prefix", NODE]
            subprocess.run([*create, "--channel", "conda-forge", "nodejs=24.16"], check=True)
        if not self.executable:
            # OpenCode's install script would start it here, outside the namespace.
            install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
            words = [*install, "--prefix", self.folder, f"{self.package}@{self.version}"]
            subprocess.run(words, env=os.environ | {"PATH": PATH}, check=True)


CODEX = Agent(
    "codex",
    "@openai/codex",
    "0.177.3",
    program=".bin/codex",
    ready="scripted default",
    allow="Yes, proceed",
    deny="No",
    files={
        ".codex/config.toml": """
            model = "scripted"
            model_provider = "scripted"
            approval_policy = "on-request"
            sandbox_mode = "read-only"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            features.plugins = false
            projects."$WORK".trust_level = "trusted"

            [model_providers.scripted]
            name = "Scripted"
            base_url = "$URL/v1"
            env_key = "SCRIPTED_KEY"
        """
    },
    environment={"SCRIPTED_KEY": KEY},
)
GEMINI = Agent(
    "gemini",
    "@google/gemini-cli",
    "0.72.0",
    program=".bin/gemini",
    ready="Type your message",
    allow="Allow once",
    deny="No",
    files={
        ".gemini/settings.json": json.dumps(
            {
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "model": {"name": "scripted"},
            }
        ),
        ".gemini/trustedFolders.json": json.dumps({"$WORK": "TRUST_FOLDER"}),
    },
    environment={"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": "$URL"},
)
OPENCODE = Agent(
    "opencode",
    "opencode-ai",
    "1.19.5",
    program="opencode-linux-*/bin/opencode",
    ready="Ask anything",
    allow="Allow once",
    deny="Reject",
    files={
        ".config/opencode/opencode.json": json.dumps(
            {
                "autoupdate": False,
                "share": "disabled",
                "permission": {"bash": "ask"},
                "model": "scripted/scripted",
                "enabled_providers": ["scripted"],
                "provider": {
                    "scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": "$URL/v1", "apiKey": KEY},
                        "models": {"scripted": {}},
                    }
                },
            }
        )
    },
    environment={
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",  # it installs its plugin library when it starts
    },
    escapes=2,
)
PI = Agent(
    "pi",
    "@earendil-works/pi-coding-agent",
    "1.10.0",
    program=".bin/pi",
    ready="(auto)",
    allow="Yes",
    deny="No",
    files={
        ".pi/agent/settings.json": json.dumps(
            {"defaultProvider": "scripted", "defaultModel": "scripted", "enableAnalytics": False}
        ),
        ".pi/agent/models.json": json.dumps(
            {
                "providers": {
                    "scripted": {
                        "api": "openai-completions",
                        "baseUrl": "$URL/v1",
                        "apiKey": KEY,
                        "models": [{"id": "scripted"}],
                    }
                }
            }
        ),
        # Pi runs commands without asking, unless an extension asks.
        ".pi/agent/extensions/ask.ts": """
            export default (pi) => pi.on("tool_call", async ({ input }, { ui }) => {
              const allowed = await ui.confirm("Run this command?", input.command);
              return allowed ? undefined : { block: true, reason: "The user said no." };
            });
        """,
    },
    environment={"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
)
AGENTS = {
    **{agent.name: agent for agent in (CODEX, GEMINI, OPENCODE, PI)},
    "pi-extension": replace(PI, integration=".pi/agent/extensions/transcript.ts"),
}

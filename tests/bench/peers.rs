//! How each agent is pointed at the scripted model, with its telemetry, updates and sandbox off.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use pillion_process::system::private;
use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peer {
    Pillion,
    Fxrs,
    Codex,
    OpenCode,
    Qwen,
    Gemini,
}

impl Peer {
    /// Pillion, and each other one that is on PATH.
    pub fn installed() -> Vec<Self> {
        let is_there = |peer: &Self| which::which(peer.program()).is_ok();
        let others = [Self::Fxrs, Self::Codex, Self::OpenCode, Self::Qwen, Self::Gemini];
        [Self::Pillion].into_iter().chain(others.into_iter().filter(is_there)).collect()
    }

    pub fn program(self) -> &'static str {
        ["pillion", "fxrs", "codex-acp", "opencode", "qwen", "gemini"][self as usize]
    }

    /// Only a request that offers this is a step. Others ask for a title or the like.
    pub fn shell_tool(self) -> &'static str {
        ["shell", "terminal", "exec_command", "bash", "run_shell_command", "run_shell_command"][self as usize]
    }

    pub fn shell(self, command: &str) -> Reply {
        let arguments = match self {
            Self::Pillion | Self::Gemini => json!({ "command": command }),
            Self::Fxrs => json!({ "action": "exec", "command": command }),
            Self::Codex => json!({ "cmd": command }),
            Self::OpenCode => json!({ "command": command, "description": "A command" }),
            Self::Qwen => json!({ "command": command, "is_background": false }),
        };
        Reply::tool(self.shell_tool(), arguments)
    }

    pub fn read(self, file: &Path) -> Reply {
        match self {
            Self::Pillion => Reply::tool("read", json!({ "path": file })),
            Self::Fxrs => Reply::tool("read_file", json!({ "path": file })),
            // It has no tool for reading.
            Self::Codex => self.shell(&format!("cat '{}'", file.display())),
            Self::OpenCode => Reply::tool("read", json!({ "filePath": file })),
            Self::Qwen | Self::Gemini => Reply::tool("read_file", json!({ "file_path": file })),
        }
    }

    /// Writes its settings into the scratch home.
    pub fn command(self, scratch: &Scratch, origin: &str) -> Command {
        let (mut command, url) = (scratch.command(self.program()), format!("{origin}/v1"));
        command.envs([("SHELL", "/bin/bash"), ("DO_NOT_TRACK", "1")]);
        let put = |name: &str, text: &dyn ToString| {
            private::replace(&scratch.top.join(name), text.to_string().as_bytes()).unwrap();
        };
        let google_style = |key_kind: &str| {
            json!({
                "security": { "auth": { "selectedType": key_kind } },
                "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                "telemetry": { "enabled": false },
                "privacy": { "usageStatisticsEnabled": false },
            })
        };
        match self {
            Self::Pillion => {
                let settings = format!(
                    "model = 'bench/one'\nproviders.bench.base_url = '{url}'\nsandbox.level = 'off'\nmax_steps = 2000\n\
                     models.'bench/one'.context_window = 1000000\n"
                );
                put("home/config.toml", &settings);
                command.args(["acp", "--mode", "full-auto"])
            }
            Self::Fxrs => {
                // It reads the claims of its token, and checks no signature.
                let claims = json!({ "exp": u32::MAX, "https://api.openai.com/auth": { "chatgpt_account_id": "none" } });
                let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(claims.to_string());
                let tokens = json!({ "account_id": "none", "access_token": format!("e30.{claims}.none") });
                put(".codex/auth.json", &json!({ "auth_mode": "chatgpt", "tokens": tokens }));
                command.envs([("FX_CODEX_BASE_URL", origin), ("FX_GATEWAY_BASE_URL", origin)]);
                command.envs([("FX_PERMISSION_MODE", "yolo"), ("FX_MAX_AGENT_STEPS", "200")]).arg("acp")
            }
            Self::Codex => {
                let settings = format!(
                    "model = 'gpt-5.5'\nmodel_provider = 'bench'\nchatgpt_base_url = '{origin}/'\n\
                     approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\nweb_search = 'disabled'\n\
                     check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
                     features.plugins = false\nfeatures.apps = false\n\
                     [otel]\nexporter = 'none'\nmetrics_exporter = 'none'\ntrace_exporter = 'none'\n\
                     [model_providers.bench]\nname = 'bench'\nbase_url = '{url}'\nwire_api = 'responses'\nenv_key = 'KEY'\n"
                );
                put(".codex/config.toml", &settings);
                command.env("KEY", "none")
            }
            Self::OpenCode => {
                let one = json!({ "tool_call": true, "limit": { "context": 1_000_000, "output": 32_000 } });
                let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url, "apiKey": "none" }, "models": { "one": one } });
                let settings = json!({
                    "model": "bench/one", "small_model": "bench/one", "provider": { "bench": provider },
                    "enabled_providers": ["bench"], "permission": "allow", "autoupdate": false, "share": "disabled",
                });
                put(".config/opencode/opencode.json", &settings);
                // Otherwise it installs this in the background.
                let wanted = json!({ "dependencies": { "@opencode-ai/plugin": "*" } });
                put(".config/opencode/package.json", &wanted);
                put(".config/opencode/package-lock.json", &json!({ "packages": { "": wanted } }));
                put(".config/opencode/node_modules/.keep", &"");
                let off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
                command.envs(off.map(|name| (format!("OPENCODE_DISABLE_{name}"), "1"))).arg("acp")
            }
            Self::Qwen => {
                let mut settings = google_style("openai");
                settings["tools"] = json!({ "approvalMode": "yolo" });
                settings["ui"] = json!({ "enableFollowupSuggestions": false });
                settings["model"] = json!({ "generationConfig": { "contextWindowSize": 1_000_000 } });
                settings["memory"] = json!({ "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false });
                put(".qwen/settings.json", &settings);
                command.envs([
                    ("OPENAI_API_KEY", "none"),
                    ("OPENAI_BASE_URL", &url),
                    ("OPENAI_MODEL", "one"),
                ]);
                command.env("QWEN_CODE_DISABLE_PRECONNECT", "1").arg("--acp")
            }
            Self::Gemini => {
                put(".gemini/settings.json", &google_style("gemini-api-key"));
                command.envs([("GEMINI_API_KEY", "none"), ("GOOGLE_GEMINI_BASE_URL", origin)]);
                command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
                command.args(["--acp", "--approval-mode", "yolo", "--model", "gemini-2.5-pro"])
            }
        };
        command
    }
}

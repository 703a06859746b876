//! Where each client keeps its servers, its skills and its subagents.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Scope {
    /// For all of your projects
    User,
    /// For the current folder
    Project,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Windsurf,
    #[value(alias = "vs-code")]
    Vscode,
    VisualStudio,
    #[value(alias = "copilot")]
    CopilotCli,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
    #[value(alias = "lmstudio")]
    LmStudio,
    /// Only prints what to paste
    Warp,
}

/// The path in an environment variable, unless that is unset or empty.
fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn home() -> Result<PathBuf> {
    std::env::home_dir().context("there is no home folder. Set HOME")
}

/// Where desktop programs keep their settings.
fn settings() -> Result<PathBuf> {
    Ok(match std::env::consts::OS {
        "windows" => variable("APPDATA").unwrap_or(home()?.join("AppData/Roaming")),
        "macos" => home()?.join("Library/Application Support"),
        _ => variable("XDG_CONFIG_HOME").unwrap_or(home()?.join(".config")),
    })
}

/// LM Studio's folder. An installation from before `.lmstudio` existed keeps its old folder.
fn lm_studio_folder() -> Result<PathBuf> {
    let new = home()?.join(".lmstudio");
    let old = home()?.join(".cache/lm-studio");
    Ok(if !new.exists() && old.exists() {
        old
    } else {
        new
    })
}

impl Client {
    /// The key of the object that holds the servers in the client's JSON file.
    pub(super) fn key(self) -> &'static str {
        if matches!(self, Self::Vscode | Self::VisualStudio) {
            "servers"
        } else {
            "mcpServers"
        }
    }

    /// Our server's entry in the client's JSON file.
    pub(super) fn entry(self, command: &str) -> String {
        let has_type = matches!(
            self,
            Self::ClaudeCode | Self::Vscode | Self::VisualStudio | Self::CopilotCli
        );
        let kind = if has_type { r#""type": "stdio", "# } else { "" };
        let tools = if self == Self::CopilotCli {
            r#", "tools": ["*"]"#
        } else {
            ""
        };
        let command = serde_json::Value::from(command);
        format!(r#"{{ {kind}"command": {command}, "args": ["debug"]{tools} }}"#)
    }

    /// The client's own folder, which is in the home folder unless a variable has moved it.
    fn own_folder(self) -> Result<PathBuf> {
        let (moved, name) = match self {
            Self::ClaudeCode => (variable("CLAUDE_CONFIG_DIR"), ".claude"),
            Self::Cursor => (None, ".cursor"),
            Self::Windsurf => (None, ".codeium/windsurf"),
            Self::Vscode | Self::VisualStudio | Self::CopilotCli => {
                (variable("COPILOT_HOME"), ".copilot")
            }
            Self::Codex => (variable("CODEX_HOME"), ".codex"),
            Self::GeminiCli => (None, ".gemini"),
            Self::ClaudeDesktop | Self::LmStudio | Self::Warp => (None, ".agents"),
        };
        Ok(moved.unwrap_or(home()?.join(name)))
    }

    /// The file in which the client lists its servers, if it has such a file.
    pub(super) fn file(self, scope: Scope) -> Result<Option<PathBuf>> {
        let own = self.own_folder()?;
        let here = std::env::current_dir()?;
        Ok(Some(match (self, scope) {
            (Self::Warp, _) => return Ok(None),
            (Self::ClaudeCode | Self::VisualStudio | Self::CopilotCli, Scope::Project) => {
                here.join(".mcp.json")
            }
            (Self::Cursor, Scope::Project) => here.join(".cursor/mcp.json"),
            (Self::Vscode, Scope::Project) => here.join(".vscode/mcp.json"),
            (Self::Codex, Scope::Project) => here.join(".codex/config.toml"),
            (Self::GeminiCli, Scope::Project) => here.join(".gemini/settings.json"),
            (_, Scope::Project) => {
                bail!("this client has no file for a project. Leave out --scope")
            }
            (Self::ClaudeCode, _) => variable("CLAUDE_CONFIG_DIR")
                .unwrap_or(home()?)
                .join(".claude.json"),
            (Self::ClaudeDesktop, _) => settings()?.join("Claude/claude_desktop_config.json"),
            (Self::Cursor, _) => own.join("mcp.json"),
            (Self::Windsurf, _) => own.join("mcp_config.json"),
            (Self::Vscode, _) => settings()?.join("Code/User/mcp.json"),
            (Self::VisualStudio, _) => home()?.join(".mcp.json"),
            (Self::CopilotCli, _) => own.join("mcp-config.json"),
            (Self::Codex, _) => own.join("config.toml"),
            (Self::GeminiCli, _) => own.join("settings.json"),
            (Self::LmStudio, _) => lm_studio_folder()?.join("mcp.json"),
        }))
    }

    pub(super) fn skills_folder(self, scope: Scope) -> Result<PathBuf> {
        let in_project = match self {
            Self::ClaudeCode => ".claude",
            Self::Cursor => ".cursor",
            Self::Windsurf => ".windsurf",
            Self::Vscode | Self::VisualStudio | Self::CopilotCli => ".github",
            Self::GeminiCli => ".gemini",
            Self::ClaudeDesktop | Self::Codex | Self::LmStudio | Self::Warp => ".agents",
        };
        let parent = match scope {
            Scope::Project => std::env::current_dir()?.join(in_project),
            Scope::User => self.own_folder()?,
        };
        Ok(parent.join("skills"))
    }

    /// The folder of subagents lies beside that of the skills, but Codex keeps a project's in its own folder.
    pub(super) fn subagents_folder(self, scope: Scope) -> Result<PathBuf> {
        Ok(match (self, scope) {
            (Self::Codex, Scope::Project) => std::env::current_dir()?.join(".codex/agents"),
            _ => self.skills_folder(scope)?.with_file_name("agents"),
        })
    }
}

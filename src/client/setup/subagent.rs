//! The subagent that debugs, in the form that each client reads.

use anyhow::{Context, Result};

use super::clients::Client;

const NAME: &str = "dotnet-debugger";
/// The definition as Markdown with a name and a description in front. With no list of tools, it gets all of them.
const DEFINITION: &str = include_str!("../../../agents/dotnet-debugger.md");

/// The name and the text of the subagent's file, if the client has subagents.
pub(super) fn file_for(client: Client) -> Result<Option<(String, String)>> {
    let (extension, text) = match client {
        Client::ClaudeCode | Client::Cursor | Client::GeminiCli => ("md", DEFINITION.to_owned()),
        Client::Vscode | Client::CopilotCli => ("agent.md", DEFINITION.to_owned()),
        Client::Codex => (
            "toml",
            as_toml().context("the subagent's definition is damaged")?,
        ),
        Client::ClaudeDesktop
        | Client::Windsurf
        | Client::VisualStudio
        | Client::LmStudio
        | Client::Warp => return Ok(None),
    };
    Ok(Some((format!("{NAME}.{extension}"), text)))
}

fn as_toml() -> Option<String> {
    let (_, from_description) = DEFINITION.split_once("description: ")?;
    let (description, instructions) = from_description.split_once("---")?;
    let mut document = toml_edit::DocumentMut::new();
    document["name"] = toml_edit::value(NAME);
    document["description"] = toml_edit::value(description.trim());
    document["developer_instructions"] = toml_edit::value(instructions.trim_start());
    Some(document.to_string())
}

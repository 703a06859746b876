//! Registers the server, and the skills, with an MCP client.

mod clients;
mod json;
mod toml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::skills::SKILL_FILES;
use crate::support::atomic;
pub use clients::{Client, Scope};

/// The server's name in a client's file.
const NAME: &str = "mcp-discover";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Write,
    Delete,
    Keep,
}

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    #[serde(skip)]
    content: Vec<u8>,
}

/// How a client is to start us. A project's file is shared, so there the bare name is better if it works.
pub fn own_command(scope: Scope) -> Result<String> {
    let own = std::env::current_exe().context("cannot find this program's own file")?;
    let is_own =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().ok() == own.canonicalize().ok();
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders)
        .map(|folder| {
            folder
                .join(NAME)
                .with_extension(std::env::consts::EXE_EXTENSION)
        })
        .find(is_own);
    // A tool's link stays when it is updated, and the file behind it does not.
    let as_typed = std::env::args_os()
        .next()
        .and_then(|typed| std::path::absolute(typed).ok())
        .filter(is_own);
    Ok(match on_path {
        Some(_) if scope == Scope::Project => NAME.to_owned(),
        link => link
            .or(as_typed)
            .unwrap_or(own)
            .to_string_lossy()
            .into_owned(),
    })
}

/// What to put in a client's file by hand.
pub fn snippet(client: Option<Client>, command: &str) -> String {
    match client.unwrap_or(Client::Warp) {
        Client::Codex => toml::block(command, "\n"),
        client => json::document(client.key(), &client.entry(command)) + "\n",
    }
}

/// `command` is `None` to take the server out.
pub fn plan_server(client: Client, scope: Scope, command: Option<&str>) -> Result<Option<Change>> {
    let Some(path) = client.file(scope)? else {
        return Ok(None);
    };
    let edit = |old: Option<&str>| match (client, command) {
        (Client::Codex, Some(command)) => toml::add(old, command).map(Some),
        (Client::Codex, None) => old.map_or(Ok(None), toml::remove),
        (_, Some(command)) => json::add(old, client.key(), &client.entry(command)).map(Some),
        (_, None) => old.map_or(Ok(None), |old| json::remove(old, client.key())),
    };
    let plan = || {
        let old = path.exists().then(|| std::fs::read(&path)).transpose()?;
        let new = edit_text(old.as_deref(), edit)?;
        Ok::<_, anyhow::Error>(change(&path, old, new))
    };
    plan()
        .map(Some)
        .with_context(|| format!("{} is left as it is", path.display()))
}

/// A skill that the user has edited is not deleted.
pub fn plan_skills(client: Option<Client>, scope: Scope, is_removal: bool) -> Result<Vec<Change>> {
    let folder = client.unwrap_or(Client::Warp).skills_folder(scope)?;
    let plan = |(name, text): &(&str, &str)| {
        let (path, ours) = (folder.join(name), text.as_bytes().to_vec());
        let old = std::fs::read(&path).ok();
        let new = if is_removal {
            old.clone().filter(|old| *old != ours)
        } else {
            Some(ours)
        };
        change(&path, old, new)
    };
    Ok(SKILL_FILES.iter().map(plan).collect())
}

fn change(path: &Path, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Change {
    let action = match &new {
        _ if old == new => Action::Keep,
        Some(_) => Action::Write,
        None => Action::Delete,
    };
    Change {
        action,
        path: path.to_owned(),
        content: new.unwrap_or_default(),
    }
}

/// Keeps the file's encoding, and its byte order mark.
fn edit_text(
    old: Option<&[u8]>,
    edit: impl Fn(Option<&str>) -> Result<Option<String>>,
) -> Result<Option<Vec<u8>>> {
    let bytes = old.unwrap_or_default();
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_damaged, "it is neither UTF-8 nor UTF-16");
    let mark = &bytes[..encoding_rs::Encoding::for_bom(bytes).map_or(0, |(_, len)| len)];
    let encode = |new: String| match encoding.name() {
        "UTF-16LE" => new.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => new.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => new.into_bytes(),
    };
    Ok(edit(old.map(|_| &*text))?.map(|new| [mark, &encode(new)].concat()))
}

fn line_break(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub fn apply(changes: &[Change]) -> Result<()> {
    let of = |action| changes.iter().filter(move |change| change.action == action);
    for folder in of(Action::Write).filter_map(|change| change.path.parent()) {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    atomic::write_all(
        &of(Action::Write)
            .map(|change| (change.path.clone(), change.content.clone()))
            .collect::<Vec<_>>(),
    )?;
    for Change { path, .. } in of(Action::Delete) {
        std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
        if SKILL_FILES.iter().any(|(name, _)| path.ends_with(name)) {
            let _only_if_it_is_empty = std::fs::remove_dir(path.with_file_name(""));
        }
    }
    Ok(())
}

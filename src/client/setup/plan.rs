//! Works out which files must change, and changes them. The two steps are apart, so that a dry run can stop between.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::clients::{Client, Scope};
use super::{json, subagent, toml};
use crate::client::skills::SKILL_FILES;
use crate::support::atomic;
use crate::support::text_edit::edit_text;

/// The client whose conventions hold where none is named. It has the common format and the common skills folder.
const GENERIC_CLIENT: Client = Client::Warp;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Write,
    Delete,
    Keep,
}

/// What is to be done with one file.
#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    #[serde(skip)]
    content: Vec<u8>,
}

impl Change {
    /// The change from a file's old content to its new one. `None` stands for a file that is absent.
    fn between(path: PathBuf, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Self {
        let action = match &new {
            _ if old == new => Action::Keep,
            Some(_) => Action::Write,
            None => Action::Delete,
        };
        Self {
            action,
            path,
            content: new.unwrap_or_default(),
        }
    }
}

/// What to put in a client's file by hand.
pub fn snippet(client: Option<Client>, command: &str) -> String {
    match client.unwrap_or(GENERIC_CLIENT) {
        Client::Codex => toml::block(command, "\n"),
        client => json::document(client.key(), &client.entry(command)) + "\n",
    }
}

/// Plans to register the server with this command, or with no command to take the server out.
///
/// It returns `None` for a client that has no file.
pub fn plan_server(client: Client, scope: Scope, command: Option<&str>) -> Result<Option<Change>> {
    let Some(path) = client.file(scope)? else {
        return Ok(None);
    };
    let change = plan_edit(&path, client, command)
        .with_context(|| format!("{} is left as it is", path.display()))?;
    Ok(Some(change))
}

fn plan_edit(path: &Path, client: Client, command: Option<&str>) -> Result<Change> {
    let old = if path.exists() {
        Some(std::fs::read(path)?)
    } else {
        None
    };
    let new = edit_text(old.as_deref(), |text| match (client, command, text) {
        (Client::Codex, Some(command), _) => toml::add(text, command).map(Some),
        (Client::Codex, None, Some(text)) => toml::remove(text),
        (_, Some(command), _) => json::add(text, client.key(), &client.entry(command)).map(Some),
        (_, None, Some(text)) => json::remove(text, client.key()),
        (_, None, None) => Ok(None),
    })?;
    Ok(Change::between(path.to_owned(), old, new))
}

/// Plans to install the skills, and the subagent for a client that has such.
pub fn plan_skills(client: Option<Client>, scope: Scope) -> Result<Vec<Change>> {
    plan_skill_files(client, scope, |_, ours| Some(ours.to_vec()))
}

/// Plans to delete the skills and the subagent, apart from the files that the user has edited.
pub fn plan_skills_removal(client: Option<Client>, scope: Scope) -> Result<Vec<Change>> {
    plan_skill_files(client, scope, |old, ours| {
        old.filter(|old| *old != ours).map(<[u8]>::to_vec)
    })
}

/// Plans a change for each file of the skills and the subagent. `new_content` gets the file's present content and our own.
fn plan_skill_files(
    client: Option<Client>,
    scope: Scope,
    new_content: impl Fn(Option<&[u8]>, &[u8]) -> Option<Vec<u8>>,
) -> Result<Vec<Change>> {
    let client = client.unwrap_or(GENERIC_CLIENT);
    let folder = client.skills_folder(scope)?;
    let mut files: Vec<_> = SKILL_FILES
        .iter()
        .map(|&(name, text)| (folder.join(name), text.to_owned()))
        .collect();
    if let Some((name, text)) = subagent::file_for(client)? {
        files.push((client.subagents_folder(scope)?.join(name), text));
    }
    let mut changes = Vec::new();
    for (path, text) in files {
        let old = std::fs::read(&path).ok();
        let new = new_content(old.as_deref(), text.as_bytes());
        changes.push(Change::between(path, old, new));
    }
    Ok(changes)
}

/// Makes the changes: first all the writes, and then the deletions.
pub fn apply(changes: &[Change]) -> Result<()> {
    let with_action = |action| changes.iter().filter(move |change| change.action == action);
    let mut files = Vec::new();
    for Change { path, content, .. } in with_action(Action::Write) {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        files.push((path.clone(), content.clone()));
    }
    atomic::write_all(&files)?;
    for Change { path, .. } in with_action(Action::Delete) {
        std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
        if SKILL_FILES.iter().any(|(name, _)| path.ends_with(name)) {
            let _only_if_it_is_empty = std::fs::remove_dir(path.with_file_name(""));
        }
    }
    Ok(())
}

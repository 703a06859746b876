//! Works out the new content of every file, before any is written.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::source::{Source, Warnings};
use super::{docker, markdown, mcpb, microsoft365, registry};
use crate::discovery::model::{Warning, WarningKind};
use crate::program;
use crate::support::config::{Document, NOT_TEXT};
use crate::support::text_edit::edit_text;
use crate::support::{atomic, json_edit, text};

const MOST_BYTES: u64 = 64 << 20;
const CONTEXT_LINES: usize = 2;

/// A kind of JSON file.
struct JsonKind {
    name: &'static str,
    recognises: fn(&Value) -> bool,
    update: fn(&mut Value, &Source<'_>, &mut Warnings) -> Result<()>,
}

const JSON_KINDS: [JsonKind; 4] = [
    JsonKind {
        name: "mcpb",
        recognises: mcpb::recognises,
        update: mcpb::update,
    },
    JsonKind {
        name: "registry",
        recognises: registry::recognises,
        update: registry::update,
    },
    JsonKind {
        name: "docker",
        recognises: docker::recognises,
        update: docker::update,
    },
    JsonKind {
        name: "microsoft-365",
        recognises: microsoft365::recognises,
        update: microsoft365::update,
    },
];

/// One file, as it is and as it should be.
pub struct FileUpdate {
    pub path: PathBuf,
    pub kind: &'static str,
    pub warnings: Vec<Warning>,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl FileUpdate {
    pub fn is_stale(&self) -> bool {
        self.old != self.new
    }

    /// The change as the lines of a unified diff.
    pub fn difference(&self) -> Vec<String> {
        let (old, new) = (text::decode(&self.old), text::decode(&self.new));
        let name = self.path.to_string_lossy();
        let unified = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(2))
            .diff_lines(&old, &new)
            .unified_diff()
            .context_radius(CONTEXT_LINES)
            .header(&name, &name)
            .to_string();
        unified.lines().map(str::to_owned).collect()
    }

    /// The number of the first line that is out of date.
    pub fn first_stale_line(&self) -> u32 {
        let (old, new) = (text::decode(&self.old), text::decode(&self.new));
        let pairs = old.lines().zip(new.lines());
        pairs.take_while(|(old, new)| old == new).count() as u32 + 1
    }
}

/// The files that the configuration of this input names under `sync`.
pub fn configured_files(config: Option<&Path>, input: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Configuration {
        sync: Vec<String>,
    }

    let Some(document) = Document::configuration_here_or_at(config, input)? else {
        return Ok(Vec::new());
    };
    let configuration: Configuration = document.read()?;
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let mut files = Vec::new();
    for written in &configuration.sync {
        let file = program::absolute(&document.resolve(written.replace('\\', "/").as_ref()))?;
        let short = file.strip_prefix(&here).unwrap_or(&file);
        files.push(short.to_owned());
    }
    Ok(files)
}

/// The update of each file. If any file cannot be updated, the error names all such files.
pub fn plan(files: &[PathBuf], source: &Source<'_>) -> Result<Vec<FileUpdate>> {
    ensure!(
        !files.is_empty(),
        "there is no file to sync. Name the files, or list them under `sync` in mcp-discover.json"
    );
    let mut updates = Vec::new();
    let mut faults = Vec::new();
    let mut seen = BTreeSet::new();
    for path in files {
        if !seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())) {
            continue;
        }
        match plan_file(path, source) {
            Ok(update) => updates.push(update),
            Err(error) => faults.push(format!("{}: {error:#}", path.display())),
        }
    }
    ensure!(
        faults.is_empty(),
        "{}. No file was changed",
        faults.join(". ")
    );
    Ok(updates)
}

/// Writes the files that are out of date: all of them, or none.
pub fn write(updates: &[FileUpdate]) -> Result<()> {
    let mut files = Vec::new();
    for update in updates.iter().filter(|update| update.is_stale()) {
        // A file that the user may not write could still be replaced, but it would lose its owner.
        let opened = fs::OpenOptions::new().write(true).open(&update.path);
        opened.with_context(|| format!("cannot write {}", update.path.display()))?;
        files.push((update.path.clone(), update.new.clone()));
    }
    atomic::write_all(&files)
}

fn plan_file(path: &Path, source: &Source<'_>) -> Result<FileUpdate> {
    let metadata = fs::metadata(path).context("it cannot be read")?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MOST_BYTES,
        "it is larger than {} MiB",
        MOST_BYTES >> 20
    );
    let old = fs::read(path).context("it cannot be read")?;
    let mut kind = "";
    let mut warnings = Warnings::new();
    let new = edit_text(Some(&old), |text| {
        let (own_kind, new) = update_text(path, text.unwrap_or_default(), source, &mut warnings)?;
        kind = own_kind;
        Ok(Some(new))
    })?;
    let warning = |message| Warning::new(WarningKind::NotSynced, path, message);
    Ok(FileUpdate {
        path: path.to_owned(),
        kind,
        warnings: warnings.into_iter().map(warning).collect(),
        old,
        new: new.unwrap_or_default(),
    })
}

/// The kind of a text, and what the text should be.
fn update_text(
    path: &Path,
    text: &str,
    source: &Source<'_>,
    warnings: &mut Warnings,
) -> Result<(&'static str, String)> {
    ensure!(!text.contains('\0'), NOT_TEXT);
    let is_named_as_json = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let syntax_error = match json_edit::value_of(text) {
        Ok(old) if is_named_as_json || !old.is_null() => {
            return update_json(text, &old, source, warnings);
        }
        Ok(_) => None,
        Err(error) => Some(anyhow!("it is not valid JSON: {error}")),
    };
    if !is_named_as_json && let Some(new) = markdown::update(text, source.server)? {
        return Ok(("markdown", new));
    }
    match syntax_error {
        Some(error) if is_named_as_json || text.trim_start().starts_with('{') => Err(error),
        _ => bail!(
            "it is of no known kind. Markdown needs a pair of markers outside any code block, \
             such as <!-- mcp-discover:tools --> and <!-- /mcp-discover:tools -->"
        ),
    }
}

fn update_json(
    text: &str,
    old: &Value,
    source: &Source<'_>,
    warnings: &mut Warnings,
) -> Result<(&'static str, String)> {
    ensure!(
        old.get("formatVersion").is_none(),
        "it is a contract or a baseline, which `sync` does not rewrite"
    );
    let kind = JSON_KINDS.iter().find(|kind| (kind.recognises)(old));
    let kind = kind.context(
        "it is JSON of no known kind: no MCPB manifest, no server.json of the registry, \
         no tools.json of Docker's and no tool description file of Microsoft 365",
    )?;
    let mut new = old.clone();
    (kind.update)(&mut new, source, warnings)?;
    Ok((kind.name, json_edit::edit(text, old, &new)?))
}

//! `mcp-discover scan`, which is also what runs when no command is named.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use chrono::{DateTime, Datelike, Utc};
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;

use super::build_gates::GateArguments;
use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, ProtocolArgument};
use super::outcome::Outcome;
use super::progress::Progress;
use super::repeats::RepeatArguments;
use crate::discovery::model::{Catalog, Contract, Kind, List, Warning, WarningKind};
use crate::discovery::report::{Style, html, json, markdown, msbuild};
use crate::discovery::scan::{Options, scan};
use crate::discovery::{contract, input};
use crate::program::{self, Program};
use crate::support::atomic;
use crate::support::text::{self, count};

#[derive(Args)]
#[command(
    after_help = "Flags may be written in either letter case. SOURCE_DATE_EPOCH fixes the timestamp."
)]
pub struct Arguments {
    /// A folder, a built project or solution, an assembly, a launcher, a single-file program or a .nupkg
    #[arg(value_hint = ValueHint::AnyPath)]
    input: PathBuf,
    /// The folder to write to, which is created if need be
    #[arg(value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// Also write mcp-metadata.md
    #[arg(short, long)]
    markdown: bool,
    /// Also write mcp-metadata.html
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    configuration: ConfigArguments,
    /// Write relative paths
    #[arg(short, long)]
    omit_path: bool,
    /// Leave out the time of the scan
    #[arg(short, long)]
    no_timestamp: bool,
    /// Add wire names, parameters, hints, URI templates and source lines to the JSON
    #[arg(long)]
    details: bool,
    /// Write nothing and exit with 2 if a managed file could not be read
    #[arg(long)]
    strict: bool,
    /// Write nothing and exit with 2 if nothing was found
    #[arg(long)]
    fail_on_empty: bool,
    #[command(flatten)]
    format: FormatArguments<Format>,
    /// For the MSBuild targets: a file that lists which of the input folder's files to scan
    #[arg(long, hide = true)]
    only: Option<PathBuf>,
    /// For the MSBuild targets: the project that is being built
    #[arg(long, hide = true)]
    project: Option<PathBuf>,
    #[command(flatten)]
    gates: GateArguments,
    #[command(flatten)]
    repeats: RepeatArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Only the warnings, as MSBuild messages
    Msbuild,
}

impl console::WithJson for Format {
    const JSON: Self = Self::Json;
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let style = Style {
        timestamp: if arguments.no_timestamp {
            None
        } else {
            Some(timestamp()?)
        },
        relative_paths: arguments.omit_path,
        details: arguments.details,
    };
    let project = arguments.project.as_ref().unwrap_or(&arguments.input);
    let scenario = arguments.configuration.scenario(project)?;
    let contract = contract::Options {
        scenario: scenario.as_ref(),
        readings: false,
        protocol: arguments.protocol.get().or(arguments.gates.protocol()),
        facts: arguments.gates.wants_facts(),
    };
    let options = Options {
        source_lines: arguments.details || arguments.markdown || arguments.html,
        contract,
    };
    let read_list = |list: &PathBuf| {
        text::read(list).with_context(|| format!("cannot read {}", list.display()))
    };
    let list = arguments.only.as_ref().map(read_list).transpose()?;
    let mut catalog = {
        let progress = Progress::start();
        let program = match &list {
            Some(list) => Program::part_of(&arguments.input, listed_files(list))?,
            None => Program::open(&arguments.input)?,
        };
        scan(program, options, &|done, total| progress.show(done, total))?
    };
    if arguments.gates.test_project {
        catalog.servers.clear();
    }
    let format = arguments.format.get();
    if format != Format::Msbuild {
        contracts::warn(&catalog.warnings);
    }
    let failed_gate = failed_gate(arguments, &catalog);
    let files = match &failed_gate {
        Some(reason) => {
            console::error(&format!("{reason}, so nothing was written"));
            Vec::new()
        }
        None => write(&catalog, style, arguments)?,
    };
    match format {
        Format::Msbuild => {
            report_to_build(&catalog, list.as_deref().unwrap_or_default(), arguments)?
        }
        Format::Text => console::print_lines(text_summary(&catalog, &files))?,
        Format::Json => console::print_json(&json_summary(&catalog, &files))?,
    }
    Ok(if failed_gate.is_some() {
        Outcome::GateFailed
    } else {
        Outcome::Done
    })
}

/// The files that the MSBuild targets list, the project's own assembly first. Other lines start with `# `.
fn listed_files(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.starts_with("# "))
}

fn report_to_build(catalog: &Catalog, list: &str, arguments: &Arguments) -> Result<()> {
    let own_file = listed_files(list).next();
    let own = own_file.and_then(|file| {
        catalog
            .servers
            .iter()
            .find(|server| Path::new(&server.path).ends_with(file))
    });
    if let Some((server, list)) = own.zip(arguments.only.as_ref()) {
        arguments
            .gates
            .accept(server, list.with_extension("accepted"))?;
    }
    let mut findings = arguments
        .gates
        .findings(own, arguments.project.as_ref().unwrap_or(&arguments.input))?;
    if let Some(list_file) = &arguments.only {
        let others: Vec<&Path> = list
            .lines()
            .filter_map(|line| line.strip_prefix("# found "))
            .map(Path::new)
            .collect();
        arguments.repeats.drop_repeats(
            &mut findings,
            list_file.with_extension("found"),
            &others,
        )?;
    }

    let may_lack_mcp =
        arguments.gates.test_project || (arguments.gates.shared_import && own.is_none());
    let is_expected =
        |warning: &&Warning| may_lack_mcp && warning.kind == WarningKind::NothingFound;
    let damaged = input::damaged_files();
    let warnings = catalog
        .warnings
        .iter()
        .filter(|warning| !is_expected(warning))
        .chain(&damaged);
    console::print_lines(
        warnings
            .map(msbuild::warning)
            .chain(findings.iter().map(msbuild::finding)),
    )
}

fn timestamp() -> Result<DateTime<Utc>> {
    let Some(epoch) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|epoch| !epoch.is_empty())
    else {
        return Ok(SystemTime::now().into());
    };
    let epoch = epoch.to_string_lossy();
    let time = epoch
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    time.filter(|time| (1..=9999).contains(&time.year()))
        .with_context(|| {
            format!("SOURCE_DATE_EPOCH is `{epoch}`, which is not a number of seconds since 1970")
        })
}

fn failed_gate(arguments: &Arguments, catalog: &Catalog) -> Option<String> {
    if arguments.strict && catalog.tally.unreadable > 0 {
        return Some(format!(
            "{} could not be read and --strict is set",
            count(catalog.tally.unreadable, "file")
        ));
    }
    (arguments.fail_on_empty && catalog.is_empty())
        .then(|| "nothing was found and --fail-on-empty is set".to_owned())
}

/// The original's users write `$(MSBuildProjectDirectory)\mcp-metadata` in an Exec task, which runs in
/// that directory. On Unix the shell eats the backslash, and what is left would be a sibling folder.
fn output_folder(typed: &Path) -> std::io::Result<PathBuf> {
    const USUAL: &str = "mcp-metadata";
    let glued_to = typed
        .to_str()
        .and_then(|text| text.strip_suffix(USUAL))
        .map(Path::new);
    match glued_to.filter(|project| {
        project.is_absolute() && project.canonicalize().ok() == std::env::current_dir().ok()
    }) {
        Some(project) => program::absolute(&project.join(USUAL)),
        None => program::absolute(typed),
    }
}

fn write(catalog: &Catalog, style: Style, arguments: &Arguments) -> Result<Vec<PathBuf>> {
    let folder = output_folder(&arguments.output).context("the output path is not valid")?;
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create the output folder {}", folder.display()))?;
    if let Some(project) = &arguments.project {
        super::owner::claim(&folder, project)?;
    }
    let mut files = vec![(
        folder.join(json::FILE_NAME),
        json::render(catalog, style)?.into_bytes(),
    )];
    if arguments.markdown || arguments.html {
        let page = markdown::render(catalog, style);
        files.extend(arguments.html.then(|| {
            (
                folder.join(html::FILE_NAME),
                html::render(&page).into_bytes(),
            )
        }));
        files.extend(
            arguments
                .markdown
                .then(|| (folder.join(markdown::FILE_NAME), page.into_bytes())),
        );
    }
    for server in &catalog.servers {
        let name = contract::file::name(&server.name, server.contract.scenario.as_deref());
        files.push((folder.join(name), contract::file::render(&server.contract)?));
    }
    arguments
        .gates
        .refuse_overwriting(files.iter().map(|(path, _)| path))?;
    atomic::write_all(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn text_summary(catalog: &Catalog, files: &[PathBuf]) -> Vec<String> {
    let [tools, resources, prompts] =
        Kind::ALL.map(|kind| count(catalog.count(kind), &kind.name().to_lowercase()));
    let found = format!(
        "Found {tools}, {prompts} and {resources} in {} of {}.",
        catalog.assemblies.len(),
        count(catalog.tally.assemblies, "assembly")
    );
    let contracts = catalog.servers.iter().map(|server| {
        let describe = |mode: &Contract| match mode.uncertain.len() {
            0 => mode.summary(),
            len => format!("{} ({len} uncertain)", mode.summary()),
        };
        let modes: Vec<String> = server
            .contract
            .modes()
            .iter()
            .map(|mode| describe(mode))
            .collect();
        format!(
            "{} lists {}.",
            server.name,
            modes.join(", or in another mode ")
        )
    });
    // A count of none would mislead where they are built in code.
    let found = (!catalog.assemblies.is_empty() || catalog.servers.is_empty()).then_some(found);
    found
        .into_iter()
        .chain(contracts)
        .chain(files.iter().map(|file| format!("Wrote {}", file.display())))
        .collect()
}

fn json_summary(catalog: &Catalog, files: &[PathBuf]) -> serde_json::Value {
    let warnings = catalog
        .warnings
        .iter()
        .map(|each| json!({"kind": each.kind.name_and_code().0, "path": each.path, "message": each.message}));
    let servers = catalog.servers.iter().map(|server| {
        let mut summary = json!({"name": server.name, "sdk": server.sdk, "uncertain": server.contract.uncertain.len()});
        List::ALL.into_iter().for_each(|list| summary[list.name()] = server.contract.list(list).len().into());
        if !server.contract.other_modes.is_empty() {
            summary["modes"] = (server.contract.other_modes.len() + 1).into();
        }
        summary
    });
    json!({
        "input": catalog.input.to_string_lossy(),
        "filesOpened": catalog.tally.opened,
        "assembliesScanned": catalog.tally.assemblies,
        "nativeFiles": catalog.tally.native,
        "unreadableFiles": catalog.tally.unreadable,
        "assemblies": catalog.assemblies.len(),
        "classes": catalog.classes().count(),
        "tools": catalog.count(Kind::Tool),
        "prompts": catalog.count(Kind::Prompt),
        "resources": catalog.count(Kind::Resource),
        "servers": servers.collect::<Vec<_>>(),
        "warnings": warnings.collect::<Vec<_>>(),
        "files": files.iter().map(PathBuf::as_path).map(Path::to_string_lossy).collect::<Vec<_>>(),
    })
}

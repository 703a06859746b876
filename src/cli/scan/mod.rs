//! `mcp-discover scan`, which is also what runs when no command is named.

mod build_gates;
mod file_list;
mod owner;
mod repeats;
mod saved;
mod summary;
mod syncing;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Datelike, Utc};
use clap::{Args, ValueEnum, ValueHint};

use self::build_gates::GateArguments;
use self::file_list::FileList;
use self::repeats::RepeatArguments;
use self::syncing::SyncArguments;
use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, ProtocolArgument};
use super::outcome::Outcome;
use super::progress::ProgressBar;
use crate::discovery::model::{Catalog, Server, Warning, WarningKind};
use crate::discovery::report::{Style, html, json, markdown, msbuild, reference, rules};
use crate::discovery::scan::{Options, scan};
use crate::discovery::scenario::Scenario;
use crate::discovery::{contract, input};
use crate::program::{self, Program};
use crate::support::atomic;
use crate::support::text::count;

const NOTHING_FOUND: &str = "nothing was found and --fail-on-empty is set";

#[derive(Args)]
#[command(
    after_help = "Flags may be written in either letter case. SOURCE_DATE_EPOCH fixes the timestamp."
)]
pub struct Arguments {
    /// A folder, a built project or solution, an assembly, a launcher, a single-file program or a .nupkg. With
    /// --reference, also a saved contract or a saved reply to tools/list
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
    /// Also write each server's reference for its users, as Markdown and as HTML
    #[arg(long)]
    reference: bool,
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
    syncing: SyncArguments,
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

impl Arguments {
    /// Where the search for the configuration starts: at the project that is being built, or else at the input.
    fn project_or_input(&self) -> &Path {
        self.project.as_ref().unwrap_or(&self.input)
    }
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
    let scenario = arguments
        .configuration
        .scenario(arguments.project_or_input())?;
    if arguments.reference && contract::file::is_contract(&arguments.input) {
        return run_on_saved(arguments, scenario.as_ref());
    }
    let options = Options {
        source_lines: arguments.details || arguments.markdown || arguments.html,
        contract: contract::Options {
            scenario: scenario.as_ref(),
            protocol: arguments
                .protocol
                .get()
                .or(arguments.gates.committed_protocol()),
            facts: arguments.gates.wants_facts(),
            ..contract::Options::default()
        },
    };
    let list = arguments.only.as_deref().map(FileList::read).transpose()?;
    let mut catalog = scan_with_progress(&arguments.input, list.as_ref(), options)?;
    if arguments.gates.test_project {
        catalog.servers.clear();
    }

    let format = arguments.format.get();
    if format != Format::Msbuild {
        contracts::warn(&catalog.warnings);
    }
    if arguments.reference && catalog.servers.is_empty() && format != Format::Msbuild {
        console::warning("no server has a contract, so there is no reference to write");
    }
    let failed_gate = failed_gate(arguments, &catalog);
    let files = match &failed_gate {
        Some(reason) => {
            console::error(&format!("{reason}, so nothing was written"));
            Vec::new()
        }
        None => write(&catalog, style, arguments)?,
    };
    let synced = match failed_gate {
        Some(_) => None,
        None => arguments.syncing.run(&syncing::Scanned {
            catalog: &catalog,
            list: list.as_ref(),
            input: arguments.project_or_input(),
            configuration: &arguments.configuration,
            may_be_no_server: arguments.gates.test_project || arguments.gates.shared_import,
            scan_under: &|protocol| {
                let mut options = options;
                options.contract.protocol = Some(protocol);
                options.contract.facts = false;
                scan_with_progress(&arguments.input, list.as_ref(), options)
            },
        })?,
    };
    match format {
        Format::Msbuild => {
            report_to_build(&catalog, list.as_ref(), arguments)?;
            console::print_lines(synced.iter().flat_map(syncing::build_messages))?;
        }
        Format::Text => {
            console::print_lines(summary::text(&catalog, &files))?;
            if let Some(synced) = &synced {
                synced.warn();
                synced.print()?;
            }
        }
        Format::Json => {
            let mut json = summary::json(&catalog, &files);
            if let Some(synced) = &synced {
                syncing::log(synced);
                json["sync"] = synced.json();
            }
            console::print_json(&json)?;
        }
    }
    // The MSBuild targets take the errors from the messages.
    let is_stale = format != Format::Msbuild && synced.is_some_and(|synced| synced.has_failed());
    Ok(Outcome::of_gate(failed_gate.is_some() || is_stale))
}

/// Writes the reference of a saved contract or reply.
fn run_on_saved(arguments: &Arguments, scenario: Option<&Scenario>) -> Result<Outcome> {
    ensure!(
        !arguments.syncing.is_asked_for(),
        "{} is a saved contract or reply, and --sync needs a build. Leave out --sync, and run `mcp-discover sync` by itself",
        arguments.input.display()
    );
    let server = saved::read(&arguments.input, scenario)?;
    let has_failed =
        arguments.fail_on_empty && server.contract.across_modes().items().next().is_none();
    let mut paths = Vec::new();
    if has_failed {
        console::error(&format!("{NOTHING_FOUND}, so nothing was written"));
    } else {
        let files = reference_files(&server, &create_output_folder(arguments)?);
        atomic::write_all(&files)?;
        paths.extend(files.into_iter().map(|(path, _)| path));
    }
    match arguments.format.get() {
        Format::Msbuild => {}
        Format::Text => console::print_lines(summary::saved_text(&server, &paths))?,
        Format::Json => console::print_json(&summary::saved_json(&server, &paths))?,
    }
    Ok(Outcome::of_gate(has_failed))
}

/// Scans an input, or only the listed files of it.
fn scan_with_progress(
    input: &Path,
    list: Option<&FileList>,
    options: Options<'_>,
) -> Result<Catalog> {
    let progress = ProgressBar::start();
    let program = match list {
        Some(list) => Program::part_of(input, list.files())?,
        None => Program::open(input)?,
    };
    scan(program, options, &|done, total| progress.show(done, total))
}

/// Runs the gates that the MSBuild targets ask for, and prints their findings and the scan's warnings for MSBuild.
fn report_to_build(
    catalog: &Catalog,
    list: Option<&FileList>,
    arguments: &Arguments,
) -> Result<()> {
    let gates = &arguments.gates;
    let own_server = list.and_then(|list| list.own_server(catalog));
    if let (Some(list), Some(server)) = (list, own_server) {
        gates.accept(server, list.accepted_copy())?;
    }
    let version = list.and_then(FileList::package_version);
    let mut findings = gates.findings(own_server, arguments.project_or_input(), version)?;
    if let Some(list) = list {
        arguments.repeats.drop_repeats(&mut findings, list)?;
    }

    let may_lack_mcp = gates.test_project || (gates.shared_import && own_server.is_none());
    let is_expected = |warning: &Warning| may_lack_mcp && warning.kind == WarningKind::NothingFound;
    let unexpected = catalog
        .warnings
        .iter()
        .filter(|warning| !is_expected(warning));
    let mut lines: Vec<String> = unexpected.map(msbuild::warning).collect();
    lines.extend(input::damaged_files().iter().map(msbuild::warning));
    lines.extend(findings.iter().map(msbuild::finding));
    lines.extend(rules::new_rules_line(
        &findings,
        "McpDiscoverRecommended=true",
    ));
    console::print_lines(lines)
}

/// The time of the scan: that of `SOURCE_DATE_EPOCH`, or else the present.
fn timestamp() -> Result<DateTime<Utc>> {
    let Some(epoch) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|epoch| !epoch.is_empty())
    else {
        return Ok(SystemTime::now().into());
    };
    let epoch = epoch.to_string_lossy();
    parse_epoch(&epoch).with_context(|| {
        format!("SOURCE_DATE_EPOCH is `{epoch}`, which is not a number of seconds since 1970")
    })
}

/// Reads seconds since 1970, if they lead to a year that .NET's dates can have.
fn parse_epoch(text: &str) -> Option<DateTime<Utc>> {
    let time = DateTime::from_timestamp(text.trim().parse().ok()?, 0)?;
    (1..=9999).contains(&time.year()).then_some(time)
}

/// Why `--strict` or `--fail-on-empty` forbids writing the files, if either does.
fn failed_gate(arguments: &Arguments, catalog: &Catalog) -> Option<String> {
    if arguments.strict && catalog.tally.unreadable > 0 {
        let files = count(catalog.tally.unreadable, "file");
        return Some(format!("{files} could not be read and --strict is set"));
    }
    if arguments.fail_on_empty && catalog.is_empty() {
        return Some(NOTHING_FOUND.to_owned());
    }
    None
}

/// The absolute output folder, with a separator put back that a shell has eaten.
///
/// The users of mcp-discover-dotnet write `$(MSBuildProjectDirectory)\mcp-metadata` in an Exec task, which runs in that
/// directory. On Unix the shell eats the backslash, and what is left would be a sibling folder.
fn output_folder(typed: &Path) -> std::io::Result<PathBuf> {
    const USUAL_NAME: &str = "mcp-metadata";
    let is_current_folder = |path: &Path| {
        path.is_absolute() && path.canonicalize().ok() == std::env::current_dir().ok()
    };
    let prefix = typed
        .to_str()
        .and_then(|text| text.strip_suffix(USUAL_NAME));
    match prefix.map(Path::new) {
        Some(project) if is_current_folder(project) => program::absolute(&project.join(USUAL_NAME)),
        _ => program::absolute(typed),
    }
}

fn create_output_folder(arguments: &Arguments) -> Result<PathBuf> {
    let folder = output_folder(&arguments.output).context("the output path is not valid")?;
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create the output folder {}", folder.display()))?;
    Ok(folder)
}

/// The paths and the contents of a server's reference.
fn reference_files(server: &Server, folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let in_folder = |(name, content): (String, String)| (folder.join(name), content.into_bytes());
    reference::files(server).map(in_folder).into()
}

/// Writes the metadata files and each server's own files, and returns their paths.
fn write(catalog: &Catalog, style: Style, arguments: &Arguments) -> Result<Vec<PathBuf>> {
    let folder = create_output_folder(arguments)?;
    if let Some(project) = &arguments.project {
        owner::claim(&folder, project)?;
    }

    let mut files = Vec::new();
    let mut add = |name: &str, content: Vec<u8>| files.push((folder.join(name), content));
    add(json::FILE_NAME, json::render(catalog, style)?.into_bytes());
    if arguments.markdown || arguments.html {
        let page = markdown::render(catalog, style);
        if arguments.html {
            add(html::FILE_NAME, html::render(&page).into_bytes());
        }
        if arguments.markdown {
            add(markdown::FILE_NAME, page.into_bytes());
        }
    }
    for server in &catalog.servers {
        let name = contract::file::name(&server.name, server.contract.scenario.as_deref());
        add(&name, contract::file::render(&server.contract)?);
    }
    if arguments.reference {
        for server in &catalog.servers {
            files.extend(reference_files(server, &folder));
        }
    }

    let paths: Vec<PathBuf> = files.iter().map(|(path, _)| path.clone()).collect();
    arguments.gates.refuse_overwriting(&paths)?;
    atomic::write_all(&files)?;
    Ok(paths)
}

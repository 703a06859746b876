//! The chosen tests of a built project: the command that runs them, and the reading of what they leave.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::build::Build;
use super::report::{self, Report};
use super::results::Results;
use super::runner::{Classes, Framework, Runner};
use super::selection::{Ask, Chooser, Selection};
use super::sources::own_sources;
use crate::program::start::Start;
use crate::support::{escape, text};

const TRX_FILE: &str = "results.trx";
const MAX_REPORT_BYTES: u64 = 256 << 20;

/// Where the results of a run are read from.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Trx,
    NUnitXml,
    /// Microsoft.Testing.Platform writes no report unless the project has a package for one.
    Console,
}

#[derive(Clone)]
pub struct Suite {
    pub build: Build,
    selection: Selection,
    format: Format,
    /// They are known only where the format does not tell them.
    classes: Classes,
}

impl Suite {
    /// The tests that the build's request names, or `None` if its filter matches none.
    pub fn choose(build: Build, ask: Ask<'_>) -> Result<Option<Self>> {
        let chooser = Chooser { build: &build, ask };
        let filter = build.request.filter.as_deref();
        let selection = match filter.filter(|filter| !filter.trim().is_empty()) {
            Some(name) => chooser.choose(name)?,
            None => Some(Selection::default()),
        };
        let Some(selection) = selection else {
            return Ok(None);
        };
        let format = format_of(&build, ask)?;
        let classes = match format {
            Format::Console => chooser.classes()?,
            Format::Trx | Format::NUnitXml => Classes::new(),
        };
        Ok(Some(Self {
            format,
            classes,
            build,
            selection,
        }))
    }

    /// Whether the tests run in a child of what [`Self::run`] starts.
    pub fn has_driver(&self) -> bool {
        self.build.runner == Runner::VsTest
    }

    /// Whether [`Self::results`] needs the run's standard output.
    pub fn reports_on_console(&self) -> bool {
        self.format == Format::Console
    }

    /// Why more tests will run than were named, if they will.
    pub fn note(&self) -> Option<&str> {
        self.selection.note.as_deref()
    }

    /// The command that runs the tests. It leaves their report in `folder`, which must be empty.
    pub fn run(&self, folder: &Path) -> Result<Start> {
        let mut arguments: Vec<OsString> =
            self.selection.arguments.iter().map(Into::into).collect();
        let trx = folder.join(TRX_FILE);
        match (self.build.runner, self.format) {
            (Runner::VsTest, _) => {
                let mut results = OsString::from("--ResultsDirectory:");
                results.push(folder);
                let logger = format!("--logger:trx;LogFileName={TRX_FILE}");
                // To name any logger turns off the one for the console.
                arguments.extend([results, logger.into(), "--logger:console".into()]);
                if let Some(expression) = &self.selection.nunit_where {
                    arguments.extend(["--".into(), format!("NUnit.Where={expression}").into()]);
                }
            }
            (Runner::Xunit, _) => arguments.extend(["-trx".into(), trx.into()]),
            (Runner::Platform, Format::Trx) => {
                let flag = match self.build.framework {
                    Framework::Xunit3 => "--report-xunit-trx",
                    _ => "--report-trx",
                };
                arguments.extend([flag.into(), format!("{flag}-filename").into()]);
                arguments.extend([TRX_FILE.into(), "--results-directory".into(), folder.into()]);
            }
            (Runner::Platform, Format::NUnitXml) => {
                let settings = folder.join("run.runsettings");
                std::fs::write(&settings, self.nunit_settings(folder))
                    .with_context(|| format!("cannot write {}", settings.display()))?;
                arguments.extend(["--settings".into(), settings.into()]);
            }
            (Runner::Platform, Format::Console) => {}
        }
        self.build.command(arguments)
    }

    fn nunit_settings(&self, folder: &Path) -> String {
        let expression = self.selection.nunit_where.as_deref().unwrap_or_default();
        format!(
            "<RunSettings><NUnit><TestOutputXml>{}</TestOutputXml><Where>{}</Where></NUnit></RunSettings>",
            escape::html(&folder.to_string_lossy()),
            escape::html(expression)
        )
    }

    /// Reads what a run has left in `folder` or on its console. Gives `None` if it ended before it made a report.
    pub fn results(&self, folder: &Path, console: &str) -> Result<Option<Results>> {
        let assembly = &self.build.assembly;
        let report: Option<Report> = match self.format {
            Format::Trx => {
                let is_escaped = self.build.framework == Framework::Xunit3;
                let read = |xml: String| report::trx::read(&xml, is_escaped);
                read_file(&folder.join(TRX_FILE))?.map(read).transpose()?
            }
            Format::NUnitXml => {
                let name = assembly.with_extension("xml");
                let path = folder.join(name.file_name().unwrap_or_default());
                let read = |xml: String| report::nunit::read(&xml);
                read_file(&path)?.map(read).transpose()?
            }
            Format::Console => report::console::read(console, &self.classes)?,
        };
        Ok(report.map(|report| {
            let project_folder = self.build.request.project.with_file_name("");
            let sources = LazyCell::new(|| own_sources(assembly));
            Results::of(report, &project_folder, &|file| sources.contains(file))
        }))
    }
}

fn format_of(build: &Build, ask: Ask<'_>) -> Result<Format> {
    Ok(match (build.runner, build.framework) {
        (Runner::VsTest | Runner::Xunit, _) | (_, Framework::Xunit3) => Format::Trx,
        (Runner::Platform, Framework::NUnit) => Format::NUnitXml,
        (Runner::Platform, _) if has_trx_extension(build, ask)? => Format::Trx,
        (Runner::Platform, _) => Format::Console,
    })
}

/// The extension's library may be there without being registered, so the program is asked too.
fn has_trx_extension(build: &Build, ask: Ask<'_>) -> Result<bool> {
    const LIBRARY: &str = "Microsoft.Testing.Extensions.TrxReport.dll";
    Ok(build.assembly.with_file_name(LIBRARY).exists()
        && ask(&build.command(["--help"])?)?
            .output
            .contains("--report-trx"))
}

/// A report's text, unless there is no such file.
fn read_file(path: &Path) -> Result<Option<String>> {
    let size = match path.metadata() {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata?.len(),
    };
    ensure!(
        size <= MAX_REPORT_BYTES,
        "the report is larger than {}",
        text::size(MAX_REPORT_BYTES)
    );
    Ok(Some(text::read(path)?))
}

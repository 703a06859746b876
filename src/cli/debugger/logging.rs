//! The server's log: to standard error, and to a file if one is named.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use log::{LevelFilter, Log, Metadata, Record};
use serde::Deserialize;

use crate::support::config::Document;
use crate::support::{escape, panics};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The least that is logged: trace, debug, info, warn, error or off [default: info]
    #[arg(long, value_name = "LEVEL", env = "MCP_DISCOVER_LOG_LEVEL")]
    log_level: Option<String>,
    /// Add the log to this file too
    #[arg(
        long,
        value_name = "FILE",
        value_hint = ValueHint::FilePath,
        env = "MCP_DISCOVER_LOG_FILE"
    )]
    log_file: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
struct ConfigFile {
    #[serde(default)]
    logging: Logging,
}

/// The section `logging` of the configuration file.
#[derive(Default, Deserialize)]
struct Logging {
    level: Option<String>,
    file: Option<PathBuf>,
}

/// Reads the named configuration file, or else the nearest one.
fn configured(named: Option<&Path>) -> Result<Logging> {
    let Some(config) = Document::configuration(named, Path::new("."))? else {
        return Ok(Logging::default());
    };
    config.check_keys(&["logging"], &["level", "file"])?;
    let Logging { level, file } = config.read::<ConfigFile>()?.logging;
    Ok(Logging {
        level,
        file: file.map(|file| config.resolve(&file)),
    })
}

struct Logger {
    file: Option<File>,
}

impl Log for Logger {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        // Only our own records are kept, because libraries log whole messages, with their arguments.
        about.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let time = chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.3fZ");
        let message = escape::line(&record.args().to_string());
        let line = format!("{time} {:5} {message}\n", record.level());
        let _nowhere_left_to_report = std::io::stderr().write_all(line.as_bytes());
        if let Some(mut file) = self.file.as_ref() {
            let _nowhere_left_to_report = file.write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

/// Reads the name of a level. .NET's and Serilog's names work too.
fn parse_level(name: &str) -> Result<LevelFilter> {
    let known = match name.trim().to_ascii_lowercase().as_str() {
        "verbose" => Some(LevelFilter::Trace),
        "information" | "" => Some(LevelFilter::Info),
        "warning" => Some(LevelFilter::Warn),
        "critical" | "fatal" => Some(LevelFilter::Error),
        "none" => Some(LevelFilter::Off),
        other => other.parse().ok(),
    };
    known.with_context(|| {
        format!("`{name}` is no log level. They are: trace, debug, info, warn, error and off")
    })
}

/// Opens a file to add to it, and creates it and its folder if need be.
fn open_log(path: &Path) -> std::io::Result<File> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    File::options().create(true).append(true).open(path)
}

impl Arguments {
    /// Starts the log. A flag overrules a variable of the dotnet CLI server, which overrules the configuration file.
    pub fn start(&self, config: Option<&Path>) -> Result<()> {
        let configured = configured(config)?;
        let variable = |name: &str| std::env::var(format!("MCPDOTNETCLI_Logging__{name}")).ok();
        let name = self
            .log_level
            .clone()
            .or_else(|| variable("MinimumLevel"))
            .or(configured.level);
        let path = self
            .log_file
            .clone()
            .or_else(|| variable("File__Path").map(PathBuf::from))
            .or(configured.file);
        log::set_max_level(parse_level(&name.unwrap_or_default())?);
        let mut logger = Logger { file: None };
        if let Some(path) = path.filter(|path| !path.as_os_str().is_empty()) {
            let file = open_log(&path)
                .with_context(|| format!("cannot write the log {}", path.display()))?;
            logger.file = Some(file);
        }
        let _it_is_set_only_here = log::set_logger(Box::leak(Box::new(logger)));
        panics::log_panics();
        Ok(())
    }
}

//! Measures the product beside its peers, in one run. `cargo bench -- scan` picks sections by name.

#![expect(clippy::print_stdout, reason = "the report is the result")]

mod check;
#[cfg(target_os = "linux")]
mod client;
mod contract;
#[cfg(target_os = "linux")]
mod crash;
#[cfg(target_os = "linux")]
mod debug;
#[cfg(target_os = "linux")]
mod events;
#[cfg(target_os = "linux")]
mod expressions;
#[cfg(target_os = "linux")]
mod heap;
mod instructions;
mod measure;
mod msbuild;
#[cfg(target_os = "linux")]
mod profile;
mod scan;
mod servers;
#[cfg(target_os = "linux")]
mod traces;
#[cfg(target_os = "linux")]
mod yardstick;

use std::process::{Command, ExitCode};

use measure::Targets;

/// The binary of the profile that the packages are built with. `main` builds it.
const BINARY: &str = if cfg!(windows) {
    concat!(env!("CARGO_TARGET_TMPDIR"), "/../shipped/mcp-discover.exe")
} else {
    concat!(env!("CARGO_TARGET_TMPDIR"), "/../shipped/mcp-discover")
};

type Section = (&'static str, fn(&mut Targets));

const SECTIONS: &[Section] = &[
    ("servers", servers::run),
    ("scan", scan::run),
    ("contract", contract::run),
    ("check", check::run),
    #[cfg(target_os = "linux")]
    ("debug", debug::run),
    #[cfg(target_os = "linux")]
    ("events", events::run),
    #[cfg(target_os = "linux")]
    ("traces", traces::run),
    #[cfg(target_os = "linux")]
    ("expressions", expressions::run),
    #[cfg(target_os = "linux")]
    ("heap", heap::run),
    #[cfg(target_os = "linux")]
    ("crash", crash::run),
    #[cfg(target_os = "linux")]
    ("profile", profile::run),
    ("msbuild", msbuild::run),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    kit::run(
        Command::new(env!("CARGO"))
            .args(["build", "--locked", "--profile", "shipped"])
            .current_dir(kit::repo("")),
    );
    let mut targets = Targets::default();
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|each| each == name) {
            section(&mut targets);
        }
    }
    if targets.all_met() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

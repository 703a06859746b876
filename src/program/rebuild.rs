//! The command that builds a launched program again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file_names::is_project;
use super::path::absolute;
use super::project::{built_assemblies, project_of};
use super::start::{Request, Start, only_project};
use super::tests::{dotnet_command, property_argument};

/// Builds the program's project in the configuration and the framework of the build that is launched.
pub fn command(request: &Request) -> Result<Start> {
    let named = absolute(&request.program)?;
    let launched = request.resolve()?.program;
    let project = if named.is_dir() {
        only_project(&named)?
    } else if is_project(&named) {
        named
    } else {
        project_that_writes(&launched)
            .context("no project's build writes this program. Launch its project instead")?
    };
    let folders = output_folders(&launched);
    let configuration = ["Debug", "Release"]
        .into_iter()
        .find(|name| folders.contains(&name.to_ascii_lowercase()))
        .context("its folder does not tell whether it was built in Debug or in Release. Build it yourself")?;
    let mut arguments: Vec<OsString> = vec![
        "build".into(),
        project.clone().into(),
        property_argument("Configuration", configuration),
    ];
    if let Some(framework) = folders.iter().find(|name| is_framework(name)) {
        arguments.extend(["--framework".into(), framework.into()]);
    }
    dotnet_command(&project, arguments, &request.environment)
}

/// The project that builds to this very place. A copy, such as a published one, would stay as it is.
fn project_that_writes(program: &Path) -> Option<PathBuf> {
    // A launcher has an extension only on Windows, and may have dots in its name.
    let mut beside_launcher = program.as_os_str().to_owned();
    beside_launcher.push(".dll");
    let dlls = [program.with_extension("dll"), beside_launcher.into()];
    dlls.iter().find_map(|dll| {
        let project = project_of(dll)?;
        let is_output = built_assemblies(&project).ok()?.contains(dll);
        is_output.then_some(project)
    })
}

/// The names of the folders between `bin` and a program, in lower case. Under `artifacts`, one folder joins several.
fn output_folders(program: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for folder in program.ancestors().skip(1).filter_map(Path::file_name) {
        let name = folder.to_string_lossy().to_ascii_lowercase();
        if name == "bin" {
            return names;
        }
        names.extend(name.split('_').map(str::to_owned));
    }
    Vec::new()
}

fn is_framework(name: &str) -> bool {
    let version = name.strip_prefix("net").unwrap_or_default();
    version.starts_with(|first: char| first.is_ascii_digit()) && version.contains('.')
}

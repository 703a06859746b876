//! Builds a project. For tests, it also makes sure that there is a test to debug.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::test_run::cannot_write_in;
use crate::program::rebuild;
use crate::program::start::{self, Start};
use crate::program::tests::{Answer, Build, Built, Request, Suite};
use crate::runtime::clr::platform;
use crate::runtime::problem::Problem;
use crate::support::sync::Cancel;
use crate::support::text::{decode, shorten};

const POLL: Duration = Duration::from_millis(10);
const LISTED_ERRORS: usize = 12;
/// How much of a failed command's output is quoted if no line of it reports an error.
const QUOTED_CHARACTERS: usize = 2000;

/// Builds the project, and checks that its filter matches a test.
pub fn prepare(request: Request, deadline: Instant, cancel: &Cancel) -> Result<Suite> {
    let mut request = request.located()?;
    let build = loop {
        let output = build(&request.build()?, deadline, cancel)?;
        match request.read_build(&output)? {
            Built::Done(build) => break *build,
            Built::Needs(framework) => request.framework = Some(framework),
        }
    };
    choose(build, deadline, cancel)
}

/// Finds the tests that a build's filter names. It is an error if there are none.
pub fn choose(build: Build, deadline: Instant, cancel: &Cancel) -> Result<Suite> {
    let ask = |start: &Start| {
        let command = run_to_end(start, deadline, cancel)?;
        Ok(Answer {
            code: command.code,
            errors: command.errors(),
            output: command.stdout + &command.stderr,
        })
    };
    let filter = build.request.filter.clone().unwrap_or_default();
    Suite::choose(build, &ask)?.context(Problem::NoMatchingTest(filter))
}

/// Builds a launched program's project again.
pub fn rebuild_program(request: &start::Request, deadline: Instant, cancel: &Cancel) -> Result<()> {
    build(&rebuild::command(request)?, deadline, cancel).map(drop)
}

/// Runs a build, and gives its standard output.
fn build(start: &Start, deadline: Instant, cancel: &Cancel) -> Result<String> {
    let build = run_to_end(start, deadline, cancel)?;
    ensure!(
        build.code == Some(0),
        "it does not build:\n{}",
        build.errors()
    );
    Ok(build.stdout)
}

/// A command that has ended.
struct FinishedCommand {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl FinishedCommand {
    /// The distinct lines that report errors, or else the start of all that it wrote.
    fn errors(&self) -> String {
        let mut errors = Vec::new();
        let lines = self.stderr.lines().chain(self.stdout.lines());
        for line in lines.filter(|line| line.contains(": error ")) {
            // MSBuild ends each with the project's path in brackets.
            let error = line.rsplit_once(" [").map_or(line, |(error, _)| error);
            if errors.len() < LISTED_ERRORS && !errors.contains(&error) {
                errors.push(error);
            }
        }
        if errors.is_empty() {
            let output = format!("{}{}", self.stderr, self.stdout);
            return shorten(output.trim(), QUOTED_CHARACTERS);
        }
        errors.join("\n")
    }
}

/// Runs a command. Its output goes to files, since a build server that stays behind would keep a pipe open.
fn run_to_end(start: &Start, deadline: Instant, cancel: &Cancel) -> Result<FinishedCommand> {
    let stdout = temporary_file()?;
    let stderr = temporary_file()?;
    let mut command = start.command(&start.executable);
    command
        .args(&start.arguments)
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let child = platform::own_group(&mut command)
        .spawn()
        .with_context(|| format!("cannot run {}", start.executable.display()))?;
    let status = wait_or_kill(child, deadline, cancel)?;
    Ok(FinishedCommand {
        code: status.code(),
        stdout: read_text(stdout)?,
        stderr: read_text(stderr)?,
    })
}

/// Waits for a process. At the deadline, or when the call is cancelled, it is killed with its group.
fn wait_or_kill(mut child: Child, deadline: Instant, cancel: &Cancel) -> Result<ExitStatus> {
    let process = platform::identify(child.id());
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if cancel.is_cancelled() || Instant::now() > deadline {
            match process {
                Ok(process) => platform::kill_group(process),
                Err(_) => child.kill()?,
            }
            child.wait()?;
            ensure!(!cancel.is_cancelled(), "the build was cancelled");
            bail!(Problem::BuildTimedOut);
        }
        std::thread::sleep(POLL);
    }
}

fn temporary_file() -> Result<File> {
    let folder = platform::own_temporary_folder();
    tempfile::tempfile_in(&folder).with_context(|| cannot_write_in(&folder))
}

fn read_text(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(decode(&bytes))
}

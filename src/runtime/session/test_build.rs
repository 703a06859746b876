//! Builds a test project, and makes sure that there is a test to debug.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::program::start::Start;
use crate::program::tests::{Built, Request, Suite};
use crate::runtime::clr::platform;
use crate::support::sync::Cancel;
use crate::support::text::{decode, shorten};

const POLL: Duration = Duration::from_millis(10);
const LISTED_ERRORS: usize = 12;

struct Finished {
    code: Option<i32>,
    output: String,
    errors: String,
}

/// The output goes to files, since a build server that stays behind would keep a pipe open.
fn finish(start: &Start, deadline: Instant, cancel: &Cancel) -> Result<Finished> {
    let folder = platform::own_temporary_folder();
    let new_file = || {
        tempfile::tempfile_in(&folder).with_context(|| {
            format!(
                "cannot write in the temporary folder {}. Set TMPDIR",
                folder.display()
            )
        })
    };
    let mut files = [new_file()?, new_file()?];
    let mut command = start.command(&start.executable);
    command
        .args(&start.arguments)
        .stdin(Stdio::null())
        .stdout(files[0].try_clone()?)
        .stderr(files[1].try_clone()?);
    let mut child = platform::own_group(&mut command)
        .spawn()
        .with_context(|| format!("cannot run {}", start.executable.display()))?;
    let process = platform::identify(child.id());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if cancel.is_cancelled() || Instant::now() > deadline {
            process.into_iter().for_each(platform::end_group);
            child.wait()?;
            bail!(
                "building it and finding its tests took too long. Build it first, or raise timeoutMs"
            );
        }
        std::thread::sleep(POLL);
    };
    let [output, errors] = files.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .map(|_| decode(&bytes))
    });
    Ok(Finished {
        code: status.code(),
        output: output?,
        errors: errors?,
    })
}

impl Finished {
    /// The lines that report errors, or else all that it wrote.
    fn complaint(&self) -> String {
        let (lines, mut seen) = (
            self.errors.lines().chain(self.output.lines()),
            BTreeSet::new(),
        );
        let errors = lines
            .filter(|line| line.contains(": error "))
            .map(|line| line.rsplit_once(" [").map_or(line, |split| split.0));
        let errors: Vec<_> = errors
            .filter(|line| seen.insert(*line))
            .take(LISTED_ERRORS)
            .collect();
        if errors.is_empty() {
            shorten(format!("{}{}", self.errors, self.output).trim(), 2000)
        } else {
            errors.join("\n")
        }
    }
}

pub fn prepare(request: Request, deadline: Instant, cancel: &Cancel) -> Result<Suite> {
    let mut request = request.located()?;
    let suite = loop {
        let build = finish(&request.build()?, deadline, cancel)?;
        ensure!(
            build.code == Some(0),
            "it does not build:\n{}",
            build.complaint()
        );
        match request.built(&build.output)? {
            Built::Suite(suite) => break suite,
            Built::Needs(framework) => request.framework = Some(framework),
        }
    };
    if let Some(filter) = &request.filter {
        let list = finish(&suite.list()?, deadline, cancel)?;
        ensure!(
            !suite.lists_none(list.code, &format!("{}{}", list.output, list.errors)),
            "no test matches `{filter}`. Give part of a test's full name, which list_methods shows, or a filter such as \
             FullyQualifiedName~Orders"
        );
        ensure!(
            list.code == Some(0),
            "its tests cannot be listed:\n{}",
            list.complaint()
        );
    }
    Ok(suite)
}

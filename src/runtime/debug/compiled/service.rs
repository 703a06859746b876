//! The process that compiles expressions. It is built from `csharp/` by the SDK's compiler, whose libraries it uses.
//!
//! It lives in a private folder, and ends when its input closes, so neither outlasts the worker however that ends.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::protocol::{Reply, Request};
use crate::program::compiler::Compiler;
use crate::runtime::clr::platform::{self, Scratch};
use crate::support::text::{decode, shorten};

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("csharp/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = &sources! {
    "Access.cs" "Attempt.cs" "Caller.cs" "Choices.cs" "Frame.cs" "Job.cs" "Libraries.cs" "Library.cs" "Names.cs"
    "Output.cs" "Parsing.cs" "Program.cs" "Protocol.cs" "Repairs.cs" "Rewriter.cs" "Source.cs" "Syntax.cs"
};

/// The runtime's assemblies that the sources use.
const RUNTIME_REFERENCES: [&str; 14] = [
    "System.Collections",
    "System.Collections.Concurrent",
    "System.Collections.Immutable",
    "System.Console",
    "System.Linq",
    "System.Memory",
    "System.Private.CoreLib",
    "System.Reflection.Metadata",
    "System.Runtime",
    "System.Runtime.InteropServices",
    "System.Runtime.Loader",
    "System.Text.Encoding.Extensions",
    "System.Text.Json",
    "System.Text.RegularExpressions",
];
const COMPILER_REFERENCES: [&str; 2] = ["Microsoft.CodeAnalysis", "Microsoft.CodeAnalysis.CSharp"];

const PROGRAM: &str = "service.dll";
const CONFIGURATION: &str = "service.runtimeconfig.json";
const BUILD_LOG: &str = "build.log";
/// How much of a failed build's output is reported, in characters.
const SHOWN_LOG: usize = 500;
const POLL: Duration = Duration::from_millis(20);

/// How long a wait for the compiler may go on.
pub struct WaitLimit<'a> {
    pub deadline: Instant,
    /// Whether nobody wants the result any more.
    pub is_cancelled: &'a mut dyn FnMut() -> bool,
}

impl WaitLimit<'_> {
    fn check(&mut self) -> Result<()> {
        ensure!(!(self.is_cancelled)(), "the session is ending");
        ensure!(Instant::now() < self.deadline, "it ran out of time");
        Ok(())
    }
}

pub struct Service {
    compiler: Compiler,
    /// This comes before the folder, so that the process has ended when its files are removed.
    connection: Option<Connection>,
    is_built: bool,
    scratch: Scratch,
}

/// A child process that is ended when this is dropped.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        let _it_may_have_ended = self.0.kill();
        let _it_may_have_been_reaped = self.0.wait();
    }
}

/// The running service. A thread of its own does the reading and writing, either of which could block.
struct Connection {
    requests: Sender<String>,
    replies: Receiver<String>,
    _process: Owned,
}

impl Service {
    /// Makes the folder. The process is built and started for the first request.
    pub fn new(compiler: Compiler) -> Result<Self> {
        Ok(Self {
            compiler,
            connection: None,
            is_built: false,
            scratch: Scratch::new_in(&platform::own_temporary_folder())?,
        })
    }

    pub fn folder(&self) -> &Path {
        self.scratch.folder()
    }

    /// Sends a request and waits for its reply. After a failure, the next request starts a new process.
    pub fn ask(&mut self, request: &Request, limit: &mut WaitLimit) -> Result<Reply> {
        if !self.is_built {
            self.build(limit)?;
            self.is_built = true;
        }
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.start()?,
        };
        let _a_closed_pipe_shows_below = connection.requests.send(serde_json::to_string(request)?);
        loop {
            match connection.replies.recv_timeout(POLL) {
                Ok(line) => {
                    let reply = serde_json::from_str(&line).context("its reply is malformed")?;
                    self.connection = Some(connection);
                    return Ok(reply);
                }
                Err(RecvTimeoutError::Timeout) => limit.check()?,
                Err(RecvTimeoutError::Disconnected) => bail!("its process has ended"),
            }
        }
    }

    fn build(&self, limit: &mut WaitLimit) -> Result<()> {
        let folder = self.folder();
        std::fs::write(folder.join(CONFIGURATION), self.configuration())?;
        let mut command = self.dotnet(&self.compiler.folder.join("csc.dll"));
        command.args(["-nologo", "-noconfig", "-nostdlib", "-unsafe", "-warn:0"]);
        command.arg(format!("-out:{PROGRAM}"));
        let references = [
            (&self.compiler.runtime, &RUNTIME_REFERENCES[..]),
            (&self.compiler.folder, &COMPILER_REFERENCES[..]),
        ];
        for (home, names) in references {
            for name in names {
                // The quotation marks keep a comma in the path from separating two references.
                let path = home.join(format!("{name}.dll"));
                command.arg(format!("-reference:\"{}\"", path.display()));
            }
        }
        for (name, text) in SOURCES {
            std::fs::write(folder.join(name), text)?;
            command.arg(name);
        }
        let log = folder.join(BUILD_LOG);
        let output = File::create(&log)?;
        command.stdin(Stdio::null());
        command.stderr(output.try_clone()?).stdout(output);

        let mut process = self.spawn(&mut command)?;
        let status = loop {
            if let Some(status) = process.0.try_wait()? {
                break status;
            }
            limit.check()?;
            std::thread::sleep(POLL);
        };
        ensure!(
            status.success(),
            "the one in {} does not work: {}",
            self.compiler.folder.display(),
            shorten(decode(&std::fs::read(log)?).trim(), SHOWN_LOG)
        );
        Ok(())
    }

    fn start(&self) -> Result<Connection> {
        let mut command = self.dotnet(Path::new(PROGRAM));
        command.arg(&self.compiler.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = self.spawn(command.stderr(Stdio::null()))?;
        let mut input = process.0.stdin.take().context("it has no input")?;
        let output = process.0.stdout.take().context("it has no output")?;
        let (requests, pending) = channel::<String>();
        let (answered, replies) = channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).lines();
            for request in pending {
                let sent = input.write_all(format!("{request}\n").as_bytes());
                let reply = sent.ok().and_then(|()| lines.next()?.ok());
                if reply.is_none_or(|reply| answered.send(reply).is_err()) {
                    return;
                }
            }
        });
        Ok(Connection {
            requests,
            replies,
            _process: process,
        })
    }

    /// The settings of both the compiler and the service. They favour a quick start and little memory.
    fn configuration(&self) -> String {
        let version = self.compiler.runtime.file_name().unwrap_or_default();
        let options = json!({
            "framework": {"name": "Microsoft.NETCore.App", "version": version.to_string_lossy()},
            "configProperties": {
                "System.GC.Concurrent": false,
                "System.Globalization.Invariant": true,
                "System.Runtime.TieredPGO": false,
            },
        });
        json!({"runtimeOptions": options}).to_string()
    }

    /// The command that runs a program in the folder, with none of the settings that were meant for another program.
    fn dotnet(&self, program: &Path) -> Command {
        let mut command = Command::new(&self.compiler.host);
        command.args(["exec", "--runtimeconfig", CONFIGURATION]);
        command.arg(program).current_dir(self.folder());
        for (name, _) in std::env::vars_os() {
            let upper_case = name.to_string_lossy().to_ascii_uppercase();
            let prefixes = ["DOTNET_", "COMPLUS_", "CORECLR_", "COREHOST_"];
            if prefixes.iter().any(|each| upper_case.starts_with(each)) {
                command.env_remove(name);
            }
        }
        command.env("DOTNET_EnableDiagnostics", "0");
        command
    }

    fn spawn(&self, command: &mut Command) -> Result<Owned> {
        let host = self.compiler.host.display();
        let child = command.spawn();
        Ok(Owned(child.with_context(|| format!("cannot run {host}"))?))
    }
}

//! The server's end of the port keeper: the process at whose diagnostic port a launched program's .NET descendants
//! wait before their first line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::program::start::Start;
use crate::runtime::clr::diagnostics::PORTS_VARIABLE;
use crate::runtime::clr::platform;
use crate::runtime::helper_commands::PORT_KEEPER_COMMAND;
use crate::support::sync::Locked;

const POLL: Duration = Duration::from_millis(250);

/// An open diagnostic port.
pub struct Port {
    address: String,
    port_keeper: Input,
}

/// The port keeper's standard input. It ends once this is closed and no process needs it.
type Input = Arc<Mutex<Option<ChildStdin>>>;

impl Drop for Port {
    fn drop(&mut self) {
        *self.port_keeper.locked() = None;
    }
}

/// A runtime that waits before its first line. It goes on when this is dropped.
pub struct Arrival {
    pub pid: u32,
    port_keeper: Input,
}

impl Drop for Arrival {
    fn drop(&mut self) {
        if let Some(input) = self.port_keeper.locked().as_mut() {
            let _the_port_keeper_may_be_gone =
                input.write_all(format!("{}\n", self.pid).as_bytes());
        }
    }
}

impl Port {
    /// Starts a port keeper. `receive` is called on a new thread for each arrival.
    pub fn open(receive: impl Fn(Arrival) + Clone + Send + 'static) -> Result<Self> {
        let mut port_keeper = start_port_keeper()?;
        let no_pipes = "the port keeper has no pipes";
        let stdin = port_keeper.stdin.take().context(no_pipes)?;
        let stdout = port_keeper.stdout.take().context(no_pipes)?;
        let input = Arc::new(Mutex::new(Some(stdin)));
        let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
        let port = Self {
            address: lines.next().unwrap_or_default(),
            port_keeper: input.clone(),
        };
        std::thread::spawn(move || {
            for pid in lines.filter_map(|line| line.parse().ok()) {
                let arrival = Arrival {
                    pid,
                    port_keeper: input.clone(),
                };
                let receive = receive.clone();
                std::thread::spawn(move || receive(arrival));
            }
            port_keeper.wait()
        });
        ensure!(
            !port.address.is_empty(),
            "no socket can be made in the server's temporary folder {}. Set TMPDIR to a writable folder with a short path",
            platform::own_temporary_folder().display()
        );
        ensure!(
            !port.address.contains([',', ';']),
            "the temporary folder's path has a comma or a semicolon"
        );
        Ok(port)
    }

    /// Adds the port to those in a program's environment. A launch that sets the variable to nothing keeps it so.
    pub fn add_to(&self, start: &mut Start) {
        let inherited = std::env::var(PORTS_VARIABLE)
            .ok()
            .filter(|ports| !ports.is_empty());
        let given = start.environment.get(PORTS_VARIABLE).cloned();
        let ports = match given.or(inherited) {
            None => self.address.clone(),
            Some(own) if own.is_empty() => own,
            Some(own) => format!("{own};{}", self.address),
        };
        start.environment.insert(PORTS_VARIABLE.to_owned(), ports);
    }

    /// Gives up the share of a launched program that has ended. If no other program has a share, this first waits
    /// until the program's descendants have ended too.
    pub fn keep_for_descendants(self: Arc<Self>) {
        while Arc::strong_count(&self) == 1 && self.expects_any_process() {
            std::thread::sleep(POLL);
        }
    }

    fn expects_any_process(&self) -> bool {
        platform::process_ids()
            .into_iter()
            .any(|pid| self.expects(pid))
    }

    /// Whether a process's runtime stops here when it starts.
    pub fn expects(&self, pid: u32) -> bool {
        platform::environment_variable(pid, PORTS_VARIABLE)
            .is_some_and(|ports| ports.contains(&self.address))
    }
}

fn start_port_keeper() -> Result<Child> {
    let mut command = Command::new(platform::own_program()?);
    command
        .arg(PORT_KEEPER_COMMAND)
        .env_remove(PORTS_VARIABLE)
        .env("TMPDIR", platform::own_temporary_folder())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Ok(platform::own_group(&mut command).spawn()?)
}

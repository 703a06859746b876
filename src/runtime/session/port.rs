//! The server's end of the port keeper.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::program::start::Start;
use crate::runtime::clr::diagnostics::PORTS_VARIABLE;
use crate::runtime::clr::platform;
use crate::runtime::helper_commands::PORT_KEEPER_COMMAND;
use crate::support::sync::Locked;

const POLL: Duration = Duration::from_millis(250);

pub struct Port {
    address: String,
    port_keeper: Input,
}

/// The port keeper ends once this is closed and no process needs it.
type Input = Arc<Mutex<Option<ChildStdin>>>;

impl Drop for Port {
    fn drop(&mut self) {
        self.port_keeper.locked().take();
    }
}

/// A runtime that waits before its first line. It goes on when this is dropped.
pub struct Arrival {
    pub pid: u32,
    port_keeper: Input,
}

impl Drop for Arrival {
    fn drop(&mut self) {
        let _the_port_keeper_may_be_gone = self
            .port_keeper
            .locked()
            .as_mut()
            .map(|input| input.write_all(format!("{}\n", self.pid).as_bytes()));
    }
}

impl Port {
    /// `receive` is called on a new thread for each arrival.
    pub fn open(receive: impl Fn(Arrival) + Clone + Send + 'static) -> Result<Self> {
        let mut command = Command::new(platform::own_program()?);
        command
            .arg(PORT_KEEPER_COMMAND)
            .env_remove(PORTS_VARIABLE)
            .env("TMPDIR", platform::own_temporary_folder())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut port_keeper = platform::own_group(&mut command).spawn()?;
        let (input, output) = port_keeper
            .stdin
            .take()
            .zip(port_keeper.stdout.take())
            .context("the port keeper has no pipes")?;
        let (input, mut lines) = (
            Arc::new(Mutex::new(Some(input))),
            BufReader::new(output).lines().map_while(Result::ok),
        );
        let port = Self {
            address: lines.next().unwrap_or_default(),
            port_keeper: input.clone(),
        };
        std::thread::spawn(move || {
            for pid in lines.filter_map(|line| line.parse().ok()) {
                let (arrival, receive) = (
                    Arrival {
                        pid,
                        port_keeper: input.clone(),
                    },
                    receive.clone(),
                );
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

    /// A launch that sets the variable to nothing keeps it so.
    pub fn add_to(&self, start: &mut Start) {
        let inherited = || {
            std::env::var(PORTS_VARIABLE)
                .ok()
                .filter(|ports| !ports.is_empty())
        };
        let ports = match start
            .environment
            .get(PORTS_VARIABLE)
            .cloned()
            .or_else(inherited)
        {
            None => self.address.clone(),
            Some(own) if own.is_empty() => own,
            Some(own) => format!("{own};{}", self.address),
        };
        start.environment.insert(PORTS_VARIABLE.to_owned(), ports);
    }

    /// For a launched program that has ended. If it was the port's last, this waits until its descendants have too.
    pub fn release(self: Arc<Self>) {
        while Arc::strong_count(&self) == 1
            && platform::process_ids()
                .into_iter()
                .any(|pid| self.expects(pid))
        {
            std::thread::sleep(POLL);
        }
    }

    /// Whether a process's runtime stops here when it starts.
    pub fn expects(&self, pid: u32) -> bool {
        platform::variable(pid, PORTS_VARIABLE).is_some_and(|ports| ports.contains(&self.address))
    }
}

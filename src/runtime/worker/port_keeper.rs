//! The process at which every .NET descendant of a launched program stops before its first line.
//!
//! A variable cannot be added to a running program, so each is launched with the port, whether or not
//! its children are wanted. A runtime that finds nobody at its port waits for ever. So this is a process
//! of its own, which outlives the server for as long as any process has the variable.
//!
//! It writes the port's address, and then the pid of each runtime that arrives. It releases a runtime when it
//! reads that pid back, and all of them once its input has closed.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use crate::runtime::clr::diagnostics::{self, PORTS_VARIABLE};
use crate::runtime::clr::platform::{self, Connection, Port};
use crate::support::sync::Locked;

const POLL: Duration = Duration::from_millis(250);
/// The port is given up when this many looks in a row find no user. One would not do, since a process may start
/// another and end between two steps of a look.
const LOOKS: usize = 2;

/// The runtimes that have connected to the port.
#[derive(Default)]
struct Arrivals {
    /// By pid, those that the server has yet to release.
    waiting: HashMap<u32, Connection>,
    /// All that may still be alive, by the cookie with which a runtime names itself.
    known: HashMap<[u8; 16], KnownRuntime>,
    is_server_gone: bool,
}

struct KnownRuntime {
    pid: u32,
    /// A runtime connects again after each command, and must then be left waiting for the next.
    idle_connection: Option<Connection>,
}

/// The `main` of the port keeper.
pub fn run() -> Result<()> {
    let port = Arc::new(Port::open()?);
    let arrivals = Arc::new(Mutex::new(Arrivals::default()));
    let address = port.address.to_string_lossy().into_owned();
    start_accepting(port.clone(), arrivals.clone());
    tell_server(&address);
    release_on_request(&arrivals);
    release_all(&mut arrivals.locked());
    while (0..LOOKS).any(|_| is_in_use(&address)) {
        std::thread::sleep(POLL);
    }
    port.remove();
    Ok(())
}

fn start_accepting(port: Arc<Port>, arrivals: Arc<Mutex<Arrivals>>) {
    std::thread::spawn(move || {
        loop {
            let Ok(connection) = port.accept() else {
                std::thread::sleep(POLL);
                continue;
            };
            let arrivals = arrivals.clone();
            std::thread::spawn(move || greet(connection, &arrivals));
        }
    });
}

/// Reads which runtime has connected. A new one is reported to the server, or released if there is no server.
fn greet(mut connection: Connection, arrivals: &Mutex<Arrivals>) {
    let Ok((cookie, pid)) = diagnostics::read_greeting(&mut connection) else {
        return;
    };
    let mut arrivals = arrivals.locked();
    if let Some(known) = arrivals.known.get_mut(&cookie) {
        known.idle_connection = Some(connection);
        return;
    }
    arrivals
        .known
        .retain(|_, known| platform::identify(known.pid).is_ok());
    let runtime = KnownRuntime {
        pid,
        idle_connection: None,
    };
    arrivals.known.insert(cookie, runtime);
    if arrivals.is_server_gone {
        release(connection);
        return;
    }
    let displaced = arrivals.waiting.insert(pid, connection);
    if let Some(displaced) = displaced {
        release(displaced);
    }
    tell_server(&pid.to_string());
}

/// Releases each runtime whose pid the server writes, until the server has gone.
fn release_on_request(arrivals: &Mutex<Arrivals>) {
    let lines = std::io::stdin().lock().lines();
    for pid in lines.map_while(|line| line.ok()?.parse().ok()) {
        let waiting = arrivals.locked().waiting.remove(&pid);
        if let Some(connection) = waiting {
            release(connection);
        }
    }
}

/// Releases the runtimes that wait now, and has every later one released as it arrives.
fn release_all(arrivals: &mut Arrivals) {
    arrivals.is_server_gone = true;
    for (_, connection) in arrivals.waiting.drain() {
        release(connection);
    }
}

/// Lets a runtime go on to its first line.
fn release(connection: Connection) {
    std::thread::spawn(|| diagnostics::resume(connection));
}

/// Whether any process has the port's address in its environment.
fn is_in_use(address: &str) -> bool {
    platform::process_ids().into_iter().any(|pid| {
        platform::environment_variable(pid, PORTS_VARIABLE)
            .is_some_and(|ports| ports.contains(address))
    })
}

fn tell_server(line: &str) {
    let _the_server_may_be_gone = std::io::stdout().write_all(format!("{line}\n").as_bytes());
}

//! The process at which every .NET descendant of a launched program stops before its first line.
//!
//! A variable cannot be added to a running program, so each is launched with the port, whether or not
//! its children are wanted. A runtime that finds nobody at its port waits for ever. So this is a process
//! of its own, which outlives the server for as long as any process has the variable.
//!
//! It writes the port's address, and then the pid of each runtime that arrives. It lets one go on when it
//! reads that pid back, and all of them once its input has closed.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use crate::runtime::clr::diagnostics::{self, PORTS_VARIABLE};
use crate::runtime::clr::platform::{self, Connection, Port};
use crate::support::sync::Locked;

const WATCH: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Arrivals {
    waiting: HashMap<u32, Connection>,
    /// A runtime connects again after each command, and must then be left waiting for the next.
    known: HashMap<[u8; 16], (u32, Option<Connection>)>,
    is_alone: bool,
}

fn say(line: &str) {
    let _the_server_may_be_gone = std::io::stdout().write_all(format!("{line}\n").as_bytes());
}

fn let_go(connection: Connection) {
    std::thread::spawn(|| diagnostics::resume(connection));
}

pub fn run() -> Result<()> {
    let (port, arrivals) = (
        Arc::new(Port::open()?),
        Arc::new(Mutex::new(Arrivals::default())),
    );
    let address = port.address.to_string_lossy().into_owned();
    let (listening, shared) = (port.clone(), arrivals.clone());
    std::thread::spawn(move || {
        loop {
            match (listening.accept(), shared.clone()) {
                (Ok(connection), arrivals) => {
                    drop(std::thread::spawn(move || greet(connection, &arrivals)))
                }
                (Err(_), _) => std::thread::sleep(WATCH),
            }
        }
    });
    say(&address);
    for pid in std::io::stdin()
        .lock()
        .lines()
        .map_while(|line| line.ok()?.parse().ok())
    {
        arrivals
            .locked()
            .waiting
            .remove(&pid)
            .into_iter()
            .for_each(let_go);
    }
    {
        let mut arrivals = arrivals.locked();
        arrivals.is_alone = true;
        arrivals
            .waiting
            .drain()
            .for_each(|(_, connection)| let_go(connection));
    }
    let has_port = |pid: &u32| {
        platform::variable(*pid, PORTS_VARIABLE).is_some_and(|ports| ports.contains(&address))
    };
    // Twice, since a process may start another and end between two steps of one look.
    while (0..2).any(|_| platform::process_ids().iter().any(has_port)) {
        std::thread::sleep(WATCH);
    }
    port.remove();
    Ok(())
}

fn greet(mut connection: Connection, arrivals: &Mutex<Arrivals>) {
    let Ok((cookie, pid)) = diagnostics::read_greeting(&mut connection) else {
        return;
    };
    let mut arrivals = arrivals.locked();
    if let Some((_, idle)) = arrivals.known.get_mut(&cookie) {
        *idle = Some(connection);
        return;
    }
    arrivals
        .known
        .retain(|_, (pid, _)| platform::identify(*pid).is_ok());
    arrivals.known.insert(cookie, (pid, None));
    if arrivals.is_alone {
        return let_go(connection);
    }
    arrivals
        .waiting
        .insert(pid, connection)
        .into_iter()
        .for_each(let_go);
    say(&pid.to_string());
}

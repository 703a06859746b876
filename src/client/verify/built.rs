//! Starts a built server as its contract says, and asks it.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ureq::http::StatusCode;

use super::process::{Launch, Process};
use super::query::query;
use super::routes;
use super::stdio::Stdio;
use super::streamable::Streamable;
use super::transport::Refusal;
use crate::discovery::model::{Contract, Server, Transport};
use crate::program::start::Request;

/// What ASP.NET Core logs before each address that it has bound.
const LISTENING: &str = "Now listening on: http://";
/// The hosts in such a line that this machine's loopback address reaches.
const OWN_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::]"];
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// How a server is asked, once it runs.
pub struct QueryOptions<'a> {
    pub protocol: Option<&'a str>,
    /// The path of the server's endpoint, in place of the one that its code maps.
    pub route: Option<&'a str>,
    pub headers: &'a [(String, String)],
    pub timeout: Duration,
}

/// Starts a built server on the transport that its contract names, and asks it for its lists.
///
/// `launch` has only the arguments and variables that were taken as constants when `server` was read.
pub fn start_and_query(
    server: &Server,
    mut launch: Launch,
    options: &QueryOptions<'_>,
) -> Result<Contract> {
    let Some(profile) = &server.contract.server else {
        bail!(
            "{} has no start-up code that starts a server. Name the host's project, or give a command",
            server.name
        )
    };
    prepend_program(&mut launch, server)?;

    // A stdio server may be a web application too, and must not take a port that is in use.
    let port = free_port()?;
    let url = format!("http://127.0.0.1:{port}");
    launch
        .variables
        .push(("ASPNETCORE_URLS".into(), url.as_str().into()));

    let has_stdio = profile.transports.contains(&Transport::Stdio);
    let has_http = profile.transports.contains(&Transport::Http);
    let uses_http = has_http && (!has_stdio || options.route.is_some());
    if !uses_http {
        ensure!(
            has_stdio,
            "{} uses neither stdio nor HTTP. Give a command or --url",
            server.name
        );
        return query(
            &mut Stdio::start(&launch, options.timeout)?,
            options.protocol,
        );
    }

    // Unlike ASPNETCORE_URLS, these overrule appsettings.json.
    launch.variables.push(("URLS".into(), url.into()));
    launch
        .variables
        .push(("AllowedHosts".into(), "127.0.0.1".into()));
    let paths = match options.route {
        Some(route) => vec![routes::path_of([route])],
        None => routes::possible_paths(&server.facts),
    };
    ensure!(
        !paths.is_empty(),
        "the path that {} gives to MapMcp is not constant. Name it with --route",
        server.name
    );
    query_over_http(&launch, port, &paths, options)
}

/// Puts the command and the variables that start a server's program before those of `launch`, and sets the folder.
fn prepend_program(launch: &mut Launch, server: &Server) -> Result<()> {
    // An assembly inside a single-file program is named by a path below that file.
    let assembly = Path::new(&server.path);
    let program = assembly
        .ancestors()
        .find(|path| path.is_file())
        .unwrap_or(assembly);
    let request = Request {
        program: program.to_owned(),
        arguments: None,
        folder: Some(program.with_file_name("")),
        environment: Default::default(),
        profile: None,
    };
    let start = request.resolve()?;
    let command = std::iter::once(start.executable.into()).chain(start.arguments);
    let variables = start
        .environment
        .into_iter()
        .map(|(name, value)| (name.into(), value.into()));
    launch.command.splice(..0, command);
    launch.variables.splice(..0, variables);
    launch.folder = Some(start.folder);
    Ok(())
}

fn free_port() -> std::io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    Ok(listener.local_addr()?.port())
}

/// Starts an HTTP server, and asks it at the first of the paths that has an endpoint.
fn query_over_http(
    launch: &Launch,
    port: u16,
    paths: &[String],
    options: &QueryOptions<'_>,
) -> Result<Contract> {
    let (mut process, _its_open_input) = Process::start(launch)?;
    let port = await_port(&mut process, port, options.timeout)?;
    // A server whose log is not read would stop at a full pipe, so a thread reads and drops it.
    let (_, no_output) = mpsc::channel();
    let output = std::mem::replace(&mut process.output, no_output);
    thread::spawn(move || output.iter().count());
    for path in paths {
        let url = format!("http://127.0.0.1:{port}{path}");
        let mut transport = Streamable::new(&url, options.headers.to_vec(), options.timeout);
        match query(&mut transport, options.protocol) {
            Err(failure) if has_no_endpoint(&failure) => {}
            answer => return answer,
        }
    }
    bail!(
        "the server has no MCP endpoint at {}. Name it with --route",
        paths.join(" or ")
    )
}

fn has_no_endpoint(failure: &anyhow::Error) -> bool {
    let Some(Refusal::Status { status, .. }) = failure.downcast_ref() else {
        return false;
    };
    [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED].contains(status)
}

/// Waits until the server listens, and returns its port: ours, or one that it has chosen itself and logs.
fn await_port(process: &mut Process, port: u16, timeout: Duration) -> Result<u16> {
    let deadline = Instant::now() + timeout;
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        ensure!(
            Instant::now() < deadline,
            "the server did not listen on port {port} within {} s. If it picks its own address, start it and give --url",
            timeout.as_secs()
        );
        match process.output.recv_timeout(POLL_INTERVAL) {
            Ok(line) => {
                if let Some(logged) = logged_port(&line) {
                    return Ok(logged);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return Err(process.explain_end()),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Ok(port)
}

/// The port in a line of the log that says that the server listens on this machine.
fn logged_port(line: &str) -> Option<u16> {
    let (_, address) = line.split_once(LISTENING)?;
    let rest = OWN_HOSTS
        .iter()
        .find_map(|host| address.strip_prefix(host)?.strip_prefix(':'))?;
    let digits = rest
        .split(|character: char| !character.is_ascii_digit())
        .next()?;
    digits.parse().ok()
}

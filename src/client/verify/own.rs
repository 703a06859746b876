//! Starts a built server as its contract says, and asks it.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::RecvTimeoutError;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::process::{Launch, Process};
use super::{Refusal, Stdio, Streamable, ask};
use crate::discovery::model::{Contract, Facts, Server, Transport};
use crate::program::start::Request;

/// What ASP.NET Core logs before each address that it has bound.
const LISTENING: &str = "Now listening on: http://";
/// The hosts in such a line that this machine's loopback address reaches.
const OWN_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::]"];
const POLL: Duration = Duration::from_millis(20);

/// How a server is asked, once it runs.
pub struct Reach<'a> {
    pub protocol: Option<&'a str>,
    /// The path of its endpoint, in place of the one that its code maps.
    pub route: Option<&'a str>,
    pub headers: &'a [(String, String)],
    pub timeout: Duration,
}

/// `server` is read with the arguments and variables of `launch` as constants. The command is put before those.
pub fn ask_own(server: &Server, mut launch: Launch, reach: &Reach<'_>) -> Result<Contract> {
    let Some(profile) = &server.contract.server else {
        bail!(
            "{} has no start-up code that starts a server. Name the host's project, or give a command",
            server.name
        )
    };
    // An assembly inside a single-file program is named by a path below that file.
    let program = Path::new(&server.path)
        .ancestors()
        .find(|path| path.is_file())
        .unwrap_or(server.path.as_ref());
    let folder = Some(program.with_file_name(""));
    let request = Request {
        program: program.to_owned(),
        arguments: None,
        folder,
        environment: Default::default(),
        profile: None,
    };
    let start = request.resolve()?;
    launch.command.splice(
        ..0,
        [start.executable.into()].into_iter().chain(start.arguments),
    );
    launch.variables.splice(
        ..0,
        start
            .environment
            .into_iter()
            .map(|(name, value)| (name.into(), value.into())),
    );
    launch.folder = Some(start.folder);

    // A stdio server may be a web application too, and must not take a port that is in use.
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|free| free.local_addr())?
        .port();
    let url = format!("http://127.0.0.1:{port}");
    let uses = |transport: Transport| profile.transports.contains(&transport);
    let is_http = uses(Transport::Http) && (!uses(Transport::Stdio) || reach.route.is_some());
    launch
        .variables
        .push(("ASPNETCORE_URLS".into(), url.as_str().into()));
    if !is_http {
        ensure!(
            uses(Transport::Stdio),
            "{} uses neither stdio nor HTTP. Give a command or --url",
            server.name
        );
        return ask(&mut Stdio::start(&launch, reach.timeout)?, reach.protocol);
    }
    // Unlike ASPNETCORE_URLS, these overrule appsettings.json.
    launch.variables.extend([
        ("URLS".into(), url.into()),
        ("AllowedHosts".into(), "127.0.0.1".into()),
    ]);
    let routes = reach
        .route
        .map_or_else(|| routes_of(&server.facts), |route| vec![path_of([route])]);
    ensure!(
        !routes.is_empty(),
        "the path that {} gives to MapMcp is not constant. Name it with --route",
        server.name
    );
    ask_over_http(&launch, port, &routes, reach)
}

fn ask_over_http(
    launch: &Launch,
    port: u16,
    routes: &[String],
    reach: &Reach<'_>,
) -> Result<Contract> {
    let (mut process, _its_open_input) = Process::start(launch)?;
    let port = await_port(&mut process, port, reach.timeout)?;
    // A server whose log is not read would stop at a full pipe.
    let output = std::mem::replace(&mut process.output, std::sync::mpsc::channel().1);
    thread::spawn(move || output.iter().count());
    let is_elsewhere = |failure: &anyhow::Error| matches!(failure.downcast_ref(), Some(Refusal::Status { status, .. }) if matches!(status.as_u16(), 404 | 405));
    let mut answers = routes.iter().map(|route| {
        let url = format!("http://127.0.0.1:{port}{route}");
        ask(
            &mut Streamable::new(&url, reach.headers.to_vec(), reach.timeout),
            reach.protocol,
        )
    });
    let answer = answers.find(|answer| !answer.as_ref().is_err_and(is_elsewhere));
    answer.with_context(|| {
        format!(
            "the server has no MCP endpoint at {}. Name it with --route",
            routes.join(" or ")
        )
    })?
}

/// The port on which the server listens: ours, or one that its own code or settings have chosen and that it logs.
fn await_port(process: &mut Process, port: u16, timeout: Duration) -> Result<u16> {
    let deadline = Instant::now() + timeout;
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        ensure!(
            Instant::now() < deadline,
            "the server did not listen on port {port} within {} s. If it picks its own address, start it and give --url",
            timeout.as_secs()
        );
        match process
            .output
            .recv_timeout(POLL)
            .map(|line| logged_port(&line))
        {
            Ok(Some(logged)) => return Ok(logged),
            Err(RecvTimeoutError::Disconnected) => return Err(process.has_ended()),
            Ok(None) | Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Ok(port)
}

fn logged_port(line: &str) -> Option<u16> {
    let (_, address) = line.split_once(LISTENING)?;
    let rest = OWN_HOSTS
        .iter()
        .find_map(|host| address.strip_prefix(host)?.strip_prefix(':'))?;
    rest.split(|character: char| !character.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The paths at which the endpoint may be. It is not followed which group `MapMcp` is called on, so each is tried.
fn routes_of(facts: &Facts) -> Vec<String> {
    let groups: Vec<&str> = facts.route_groups.iter().map(String::as_str).collect();
    let runs = (1..=groups.len().min(3)).flat_map(|len| groups.windows(len));
    let prefixes: Vec<&[&str]> = [&[][..]].into_iter().chain(runs).collect();
    let paths = facts.routes.iter().flat_map(|route| {
        prefixes
            .iter()
            .map(move |prefix| path_of(prefix.iter().copied().chain([route.as_str()])))
    });
    paths.filter(|path| !path.contains('{')).collect()
}

/// Joins route patterns. A parameter with a default gets that, and an optional one is left out.
fn path_of<'a>(patterns: impl IntoIterator<Item = &'a str>) -> String {
    let segments = patterns
        .into_iter()
        .flat_map(|pattern| pattern.trim_start_matches('~').split('/'));
    let fill = |segment: &'a str| match segment
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
    {
        Some(parameter) if parameter.ends_with('?') || parameter.starts_with('*') => "",
        Some(parameter) => parameter
            .split_once('=')
            .map_or(segment, |(_, default)| default),
        None => segment,
    };
    format!(
        "/{}",
        segments
            .map(fill)
            .filter(|segment| !segment.is_empty())
            .collect::<Vec<_>>()
            .join("/")
    )
}

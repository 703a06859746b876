//! What a server says of itself: its revision of MCP, its instructions, its name and its transports.

use serde_json::Value as Json;

use super::gaps::explain;
use crate::discovery::declaration::Variability;
use crate::discovery::flow::{Gap, Scope, Served};
use crate::discovery::model::{
    Contract, Doubt, Field, Profile, SESSION_PROTOCOL, Transport, known_protocol,
};
use crate::discovery::reflection::World;

/// The revision that a client which asks for `wanted` ends up with, and why that is in doubt if it is.
/// `gaps` are those that affect every server of the program.
pub fn protocol_of(
    server: &Served,
    gaps: &[Gap],
    wanted: &'static str,
) -> (&'static str, Option<String>) {
    // A server that keeps sessions refuses the revisions that have none.
    let is_only_http = server.transports.len() == 1 && server.transports.contains(&Transport::Http);
    let negotiated = if is_only_http && server.needs_sessions {
        wanted.min(SESSION_PROTOCOL)
    } else {
        wanted
    };
    if server.protocol.variability.is_some() {
        let reason = "the ProtocolVersion of its options is not constant";
        return (negotiated, Some(reason.to_owned()));
    }
    let gap = gaps.iter().find(|gap| gap.scope == Scope::Protocol);
    let Some(pinned) = server.protocol.constant_text() else {
        return (negotiated, gap.map(explain));
    };
    match known_protocol(pinned) {
        Some(pinned) => (pinned, gap.map(explain)),
        None => {
            let reason = "the ProtocolVersion of its options is no revision that is known";
            (negotiated, Some(reason.to_owned()))
        }
    }
}

/// Adds a server's instructions to its contract, with a doubt unless they are constant.
pub fn add_instructions(contract: &mut Contract, server: &Served) {
    let text = server.instructions.value.as_ref().and_then(Json::as_str);
    contract.instructions = text.map(str::to_owned);
    let reason = match server.instructions.variability {
        None => return,
        Some(Variability::Conditional) => "they depend on a condition in the start-up code",
        Some(Variability::Computed) => "they are built when the server runs",
    };
    let doubt = Doubt::about_server(Field::Instructions, reason);
    contract.uncertain.push(doubt);
}

/// A server's profile, as far as that is constant. `gaps` are those that affect every server of the program.
pub fn profile_of(world: &World, server: &Served, gaps: &[Gap]) -> Profile {
    let mut profile = Profile {
        transports: server.transports.clone(),
        ..Profile::default()
    };
    let mut all_gaps = gaps.iter().chain(&server.gaps);
    if all_gaps.any(|gap| matches!(gap.scope, Scope::Identity | Scope::Everything)) {
        return profile;
    }
    profile.stateless = server.is_stateless;
    if let Some((name, version)) = &server.identity {
        profile.name = name.constant_text().map(str::to_owned);
        profile.version = version.constant_text().map(str::to_owned);
    } else if world.root.entry_point().is_some() {
        // The SDK's default is the name and the version of the program that hosts the server.
        let dotted = |parts: [u16; 4]| parts.map(|part| part.to_string()).join(".");
        profile.name = Some(world.root.name.to_string());
        profile.version = world.root.version().map(dotted);
    }
    profile
}

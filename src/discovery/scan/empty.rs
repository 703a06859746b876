//! Says why a scan found nothing.

use super::builds::Build;
use super::survey::Survey;
use crate::discovery::model::{Field, Server, Tally};
use crate::discovery::reflection::is_platform;
use crate::support::text::count;

pub fn message(tally: Tally, reason: &str) -> String {
    let others = [
        (tally.native, "native file"),
        (tally.unreadable, "unreadable file"),
    ];
    let others: Vec<_> = others
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(*number, noun))
        .collect();
    let others = if others.is_empty() {
        String::new()
    } else {
        format!(" (passed over: {})", others.join(", "))
    };
    format!(
        "no MCP tools, prompts or resources in {}{others}. {reason}",
        count(tally.assemblies, "assembly")
    )
}

/// What to say instead where a server has items that cannot be listed.
pub fn built_in_code(servers: &[Server]) -> Option<String> {
    servers.iter().find_map(|server| {
        let doubt = server.contract.uncertain.iter().find(|doubt| doubt.field == Field::Listed)?;
        Some(format!(
            "what {} offers cannot be listed without running it: {}. `verify --save` asks the running server",
            server.name, doubt.reason
        ))
    })
}

/// The reason to give if the survey yields no members.
pub fn likely_reason(survey: &Survey) -> String {
    let first = |wanted: fn(&Build) -> bool| {
        survey
            .builds
            .iter()
            .filter(|build| wanted(build))
            .min_by_key(|build| &build.path)
    };
    if let Some(build) = first(|build| !build.candidates.is_empty()) {
        let class = &build.candidates[0].class;
        let kind = class.kind.name();
        return format!(
            "{} in {} has marked methods, but no [McpServer{kind}Type], and no With{kind}s<T> names it. \
             Add either, unless the server loads its members by code of its own",
            class.type_name, build.name
        );
    }
    if let Some(program) = survey.native_aot.iter().min() {
        return format!(
            "{} is a Native AOT program, which keeps no .NET metadata. Scan the folder that `dotnet build` writes instead",
            program.display()
        );
    }
    if let Some(build) = first(|build| !is_platform(&build.name)) {
        return format!(
            "{} uses MCP, but marks no method with [McpServerTool] or its kin: its members are probably built in code, \
             or are in an assembly outside this scan",
            build.name
        );
    }
    match survey.tally() {
        Tally {
            unreadable: 1.., ..
        } => "The server may be among the files that could not be read",
        Tally { assemblies: 0, .. } => {
            "Build the project with `dotnet build`, then scan its bin folder"
        }
        _ => "None of them uses the MCP attributes: is this the server's build output?",
    }
    .to_owned()
}

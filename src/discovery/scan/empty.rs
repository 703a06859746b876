//! Says why a scan found nothing.

use super::builds::Build;
use super::survey::Survey;
use crate::discovery::model::{Field, Server, Tally};
use crate::discovery::reflection::is_platform;
use crate::support::text::count;

/// The warning of a scan that found nothing: what it looked at, and then the `reason`.
pub fn message(tally: Tally, reason: &str) -> String {
    let mut passed_over = Vec::new();
    if tally.native > 0 {
        passed_over.push(count(tally.native, "native file"));
    }
    if tally.unreadable > 0 {
        passed_over.push(count(tally.unreadable, "unreadable file"));
    }
    let mut looked_at = count(tally.assemblies, "assembly");
    if !passed_over.is_empty() {
        looked_at += &format!(" (passed over: {})", passed_over.join(", "));
    }
    format!("no MCP tools, prompts or resources in {looked_at}. {reason}")
}

/// The warning to give instead of [`message`], if a server has items that cannot be listed.
pub fn built_in_code(servers: &[Server]) -> Option<String> {
    for server in servers {
        let mut doubts = server.contract.uncertain.iter();
        if let Some(doubt) = doubts.find(|doubt| doubt.field == Field::Listed) {
            return Some(format!(
                "what {} offers cannot be listed without running it: {}. `verify --save` asks the running server",
                server.name, doubt.reason
            ));
        }
    }
    None
}

/// The reason to give if the survey yields no members.
pub fn likely_reason(survey: &Survey) -> String {
    let first_build = |wanted: fn(&Build) -> bool| {
        survey
            .builds
            .iter()
            .filter(|build| wanted(build))
            .min_by_key(|build| &build.path)
    };
    if let Some(build) = first_build(|build| !build.candidates.is_empty()) {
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
    if let Some(build) = first_build(|build| !is_platform(&build.name)) {
        return format!(
            "{} uses MCP, but marks no method with [McpServerTool] or its kin: its members are probably built in code, \
             or are in an assembly outside this scan",
            build.name
        );
    }
    let tally = survey.tally();
    let reason = if tally.unreadable > 0 {
        "The server may be among the files that could not be read"
    } else if tally.assemblies == 0 {
        "Build the project with `dotnet build`, then scan its bin folder"
    } else {
        "None of them uses the MCP attributes: is this the server's build output?"
    };
    reason.to_owned()
}

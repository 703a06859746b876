//! Writes a server that is built as real ones are: tools that call services in two libraries.
//!
//! The server has *areas*. Each area has five tools, and each tool has a kind of entry with its own service and store.

use std::fmt::Write;
use std::path::PathBuf;

use crate::{Fixture, Sdk, repo};

const SOURCES: &str = "benches/servers";
/// The kinds of entry that `templates/Server.cs` names.
const KINDS: [&str; 5] = ["Order", "Ticket", "Plan", "Note", "Report"];

/// The build folder of a server with this many tools, which must be a multiple of five.
pub fn realistic_server(tools: usize) -> PathBuf {
    let template = |project: &str| {
        std::fs::read_to_string(repo(&format!("{SOURCES}/templates/{project}.cs"))).unwrap()
    };
    let projects = ["Server", "Domain", "Storage"].map(|project| format!("{SOURCES}/{project}"));
    let mut sources: Vec<_> = projects.iter().map(String::as_str).collect();
    sources.push("fixtures/Directory.Build.props");
    let mut fixture = Fixture::bare(&format!("realistic-{tools}"), &sources);

    let mut registrations = String::new();
    for number in 1..=tools / KINDS.len() {
        let area = format!("Area{number}");
        let tools = template("Server").replace("Area", &area);
        fixture = fixture.write(&format!("Server/{area}.cs"), tools);
        write!(registrations, ".Add{area}()").unwrap();
        for kind in KINDS {
            for library in ["Domain", "Storage"] {
                let source = template(library).replace("Thing", &format!("{area}{kind}"));
                fixture = fixture.write(&format!("{library}/{area}{kind}.cs"), source);
            }
        }
    }
    let areas = format!(
        "using Microsoft.Extensions.DependencyInjection;\n\
        namespace Office.Server;\n\
        static class Areas {{ public static void AddAreas(this IServiceCollection services) => services{registrations}; }}\n"
    );
    fixture
        .write("Server/Areas.cs", areas)
        .dotnet(Sdk::Ten, "build Server -o out")
        .build()
        .join("out")
}

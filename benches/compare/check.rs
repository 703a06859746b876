//! `check` on a large program beside one of a tenth of its size.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::BINARY;
use crate::measure::{Targets, compare};

/// A server in which every tool has several findings, and reaches all of ten times as many shared methods.
fn source(tools: usize) -> String {
    let methods = 10 * tools;
    let mut source = "\
        var builder = Host.CreateApplicationBuilder(args);\n\
        builder.Services.AddMcpServer().WithStdioServerTransport().WithToolsFromAssembly();\n\
        await builder.Build().RunAsync();\n\
        public abstract record Step(string Note);\n\
        public record Report(object Body, (int, int) Pair);\n\
        [McpServerToolType] public static class Tools {\n"
        .to_owned();
    for tool in 0..tools {
        writeln!(
            source,
            "[McpServerTool(ReadOnly = true, UseStructuredContent = true), Description(\"Comes before `tool{}`.\")]\n\
            public static async Task<Report?> Tool{tool}(string path, List<Step> steps) {{ await Task.Yield(); Shared.M0(path); \
            return path == \"\" ? null : throw new ArgumentException(\"No such path.\"); }}",
            tool + 1
        )
        .unwrap();
    }
    source += "}\npublic static class Shared {\n";
    for method in 0..methods {
        let (next, earlier) = (method + 1, method / 2);
        writeln!(
            source,
            "public static void M{method}(string path) {{ M{next}(path); M{earlier}(path); }}"
        )
        .unwrap();
    }
    writeln!(
        source,
        "public static void M{methods}(string path) {{ File.Copy(path, Path.GetTempFileName()); File.Delete(path); Console.WriteLine(path); }} }}"
    )
    .unwrap();
    source
}

pub fn run(targets: &mut Targets) {
    let sources = [200, 2000].map(|tools| {
        (
            PathBuf::from(format!("2.4.0/Tools{tools}.cs")),
            source(tools),
        )
    });
    let folder = kit::compile_for_check("check-growth", &sources);
    let [small, large] = sources.map(|(path, _)| {
        let mut command = Command::new(BINARY);
        command
            .arg("check")
            .arg(folder.join(path).with_extension("dll"));
        command.args(["--recommended", "--fail-on=never"]);
        command
    });
    let costs = compare(
        "`check` where every tool has findings",
        21,
        &mut [
            ("200 tools over 2,000 methods", small),
            ("2,000 tools over 20,000 methods", large),
        ],
    );
    targets.out_of_reach(
        "check of 2,000 tools over that of 200",
        costs[1].wall_ms / costs[0].wall_ms,
        12.0,
        14.0,
    );
}

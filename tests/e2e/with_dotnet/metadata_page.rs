//! What `mcp-metadata.md` says of the members that a server does not list.

use std::path::Path;

use crate::run::Scratch;

const PROGRAM: &str = r#"
var builder = Host.CreateApplicationBuilder(args);
var server = builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Shelf>();
STATEMENT
builder.Build().Run();

[McpServerToolType] public class Shelf { [McpServerTool] public static int Count(int onlyOnce) => 1; }
[McpServerToolType] public class Spare { [McpServerTool] public static int Wipe() => 1; }
"#;

/// Each program's name, its further start-up code, and whether it is certain that no client sees `Spare.Wipe`.
#[rustfmt::skip]
const CASES: [(&str, &str, bool); 6] = [
    ("Forgotten", "", true),
    ("Shadowed", r#"server.WithTools([McpServerTool.Create(Spare.Wipe, new() { Name = "count" })]);"#, true),
    ("Conditional", "if (args.Length > 0) server.WithTools<Spare>();", false),
    ("Renamed", r#"server.WithTools([McpServerTool.Create(Spare.Wipe, new() { Name = "erase" })]);"#, false),
    ("Wrapped", r#"server.WithTools([McpServerTool.Create(() => Spare.Wipe(), new() { Name = "wipe" })]);"#, false),
    ("Handled", "server.WithListToolsHandler((_, _) => new(new ListToolsResult()));", false),
];

#[test]
fn a_member_stands_once_and_is_marked_only_if_surely_no_client_sees_it() {
    let sources = CASES.map(|(name, statement, _)| {
        let path = Path::new("2.4.0").join(format!("{name}.cs"));
        (path, PROGRAM.replace("STATEMENT", statement))
    });
    let folder = kit::compile_for_check("metadata-page", &sources).join("2.4.0");
    for (name, _, is_unseen) in CASES {
        let scratch = Scratch::new();
        scratch.scan(folder.join(format!("{name}.dll")), &["-m"]);
        let page = scratch.read("out/mcp-metadata.md");
        assert_eq!(page.matches("onlyOnce").count(), 1, "{name}: {page}");
        for mark in [
            "#### Tool `wipe` (no client sees it)",
            "No client sees 1 of the 2 tools.",
        ] {
            assert_eq!(page.contains(mark), is_unseen, "{name}: {page}");
        }
    }
}

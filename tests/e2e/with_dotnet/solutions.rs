//! Whole solutions that import the targets in Directory.Build.props, as their authors work with them.

use std::process::Command;

use kit::{Sdk, Workspace};

use crate::run::{BINARY, Ran, assert_has, finish};

const HOST: &str = "src/Notes Host";
const TOOLS: &str = "src/Notes.Tools/NoteTools.cs";
const ACCEPT: &str = "-p:McpDiscoverAcceptContract=true";

struct Solution(Workspace);

impl Solution {
    fn new() -> Self {
        let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref());
        kit::copy(&kit::repo("fixtures/Solution"), &workspace.path(""));
        Self(workspace)
    }

    fn run(&self, mut command: Command) -> Ran {
        // The solution does not use our package, so it can share the cache of the others.
        command.env("NUGET_PACKAGES", kit::repo("target/nuget"));
        finish(
            command
                .env("McpDiscoverSource", kit::repo(""))
                .env("McpDiscoverToolPath", BINARY),
        )
    }

    #[track_caller]
    fn build(&self, folder: &str, arguments: &str, code: i32, phrases: &[&str]) -> String {
        let ran = self.run(self.0.command(folder, format!("build {arguments}").trim()));
        assert_eq!(ran.code, code, "{arguments}: {}", ran.stdout);
        assert_has(&ran.stdout, phrases);
        ran.stdout
    }

    /// Runs our binary with the environment that `dotnet` has.
    #[track_caller]
    fn ours(&self, arguments: &[&str], code: i32, phrases: &[&str]) {
        let (dotnet, mut command) = (self.0.command("", "build"), Command::new(BINARY));
        command.envs(
            dotnet
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.args(arguments).current_dir(self.0.path(""));
        let ran = self.run(command);
        assert_eq!(ran.code, code, "{arguments:?}: {ran:?}");
        assert_has(&(ran.stdout + &ran.stderr), phrases);
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        kit::edit(&self.0.path(file), old, new);
    }
}

#[test]
fn a_library_a_host_and_their_tests_work_together() {
    let solution = Solution::new();
    let project = format!("{HOST}/Notes Host.csproj");
    solution.build("", "", 1, &["api.json does not exist", "1 Warning(s)"]);
    solution.build(
        "",
        &format!("{ACCEPT} --no-incremental"),
        0,
        &["1 Warning(s)", "requires `tag`"],
    );
    let files = kit::files(&solution.0.path(""))
        .into_iter()
        .map(|file| file.file_name().unwrap().to_owned());
    let contracts: Vec<_> = files
        .filter(|name| name.to_str().unwrap().ends_with(".mcp-contract.json"))
        .collect();
    assert_eq!(
        contracts,
        [
            "Notes Host.mcp-contract.json",
            "Notes.Tools.mcp-contract.json"
        ]
    );
    let commit = "git init && git add src tests && git -c user.name=Test -c user.email=test@example.com commit -m first";
    kit::run(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(solution.0.path("")),
    );

    // A new commit changes the assemblies' versions, and so the compiler runs.
    solution.build("", "--no-restore -m:2", 0, &["1 Warning(s)"]);

    // Nothing of ours gets into the protocol, even where a configuration file makes the scan run each time.
    solution.0.write("mcp-discover.json", "{}");
    solution.ours(
        &[
            "verify",
            HOST,
            "--",
            "dotnet",
            "run",
            "--no-restore",
            "--project",
            HOST,
        ],
        0,
        &["It matches"],
    );
    solution.ours(&["verify", &project], 0, &["It matches"]);
    solution.build(
        "",
        "--no-restore -m:1 -t:McpDiscoverVerify",
        0,
        &["It matches", "0 Warning(s)"],
    );
    for _and_with_nothing_changed in 0..2 {
        solution.build("", "--no-restore -m:2 -warnaserror", 1, &["error MCPD1001"]);
    }

    solution.edit(TOOLS, "string? tag)", "string? tag = null)");
    solution.build(
        HOST,
        "--no-restore -p:TreatWarningsAsErrors=true",
        0,
        &["warning MCPD2003", "no longer requires `tag`"],
    );
    solution.build(
        HOST,
        "--no-restore -p:McpDiscoverFailOn=compatible",
        1,
        &["error MCPD2003"],
    );
    solution.build(
        HOST,
        &format!("--no-restore {ACCEPT}"),
        0,
        &["0 Warning(s)"],
    );
    solution.edit(TOOLS, "Finds notes.", "Finds the notes.");
    solution.build(
        HOST,
        "--no-restore -p:McpDiscoverFailOn=any",
        1,
        &["error MCPD2004"],
    );

    // The test project still has the first build of the host.
    for input in [HOST, "Notes.slnx", "."] {
        solution.ours(&["check", input], 0, &["No findings."]);
    }
    for input in [&project, "Notes.slnx"] {
        solution.ours(
            &["diff", "--against", "HEAD", input],
            0,
            &["no longer requires `tag`"],
        );
    }
}

#[test]
fn several_frameworks_show_a_finding_once_and_cannot_share_differing_contracts() {
    let solution = Solution::new();
    let frameworks = "<TargetFrameworks>net10.0;net8.0</TargetFrameworks>";
    solution.edit(
        "Directory.Build.props",
        "<TargetFramework>net10.0</TargetFramework>",
        frameworks,
    );
    let only_on_ten = "#if NET10_0_OR_GREATER\n[McpServerTool, Description(\"Is fast.\")] public static void Fast() { }\n#endif\n";
    solution.edit(
        TOOLS,
        "    [McpServerTool(",
        &format!("{only_on_ten}    [McpServerTool("),
    );
    // That build maps its paths to `/_/`, as one in a repository does.
    solution.edit(
        "Directory.Build.props",
        "</Project>",
        r#"<ItemGroup><SourceRoot Include="$(MSBuildThisFileDirectory)" /></ItemGroup></Project>"#,
    );
    let in_ci = format!("{ACCEPT} -p:ContinuousIntegrationBuild=true");
    let source = format!("{}(", solution.0.path(TOOLS).display());
    solution.build(
        HOST,
        &in_ci,
        1,
        &[
            "1 Warning(s)",
            &source,
            "error MCPD0103",
            "$(TargetFramework)",
        ],
    );
    solution.ours(
        &["check", HOST],
        1,
        &["builds of this assembly have different contracts"],
    );

    solution.edit(
        &format!("{HOST}/Notes Host.csproj"),
        "api.json",
        "api.$(TargetFramework).json",
    );
    solution.build(HOST, &format!("--no-restore {in_ci}"), 0, &[]);
    solution.build(
        HOST,
        "--no-restore -p:ContinuousIntegrationBuild=true -p:McpDiscoverFailOn=any",
        0,
        &["0 Warning(s)"],
    );
    let build = "artifacts/bin/Notes Host/debug_net8.0";
    solution.ours(
        &["check", build, "--format", "github"],
        2,
        &[&format!("file={TOOLS},")],
    );
}

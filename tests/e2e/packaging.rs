//! `check` on what a server is published in: hand-made packages, and projects with the sample as their build.

use std::io::Write;

use serde_json::{Value, json};

use crate::run::{Ran, Scratch, assert_has, items, rules, sample_dll};

const PROJECT: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <PackAsTool>true</PackAsTool>
    <PackageType>McpServer</PackageType>
    <PackageReadmeFile>README.md</PackageReadmeFile>
    <Version>1.2.0</Version>
  </PropertyGroup>
  <ItemGroup>
    <None Include=".mcp\server.json" Pack="true" PackagePath="/.mcp/" />
    <None Include="README.md" Pack="true" PackagePath="/" />
  </ItemGroup>
</Project>
"#;
const NUSPEC: &str = r#"<package xmlns="http://schemas.microsoft.com/packaging/2013/05/nuspec.xsd">
  <metadata>
    <id>Notes</id>
    <version>1.2.0</version>
    <readme>README.md</readme>
    <packageTypes><packageType name="DotnetTool" /><packageType name="McpServer" /></packageTypes>
  </metadata>
</package>
"#;
const SERVER_JSON: &str = r#"{
  "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
  "name": "io.github.ann/notes",
  "description": "Keeps notes.",
  "version": "7",
  "packages": [
    { "registryType": "nuget", "identifier": "Notes", "version": "1.2.0", "transport": { "type": "stdio" } }
  ]
}
"#;
const JSON_PATH: &str = ".mcp/server.json";
const STALE: &str = "package-version-mismatch packages[0].version";
const NONE: [&str; 0] = [];

/// The files of a server that has no fault until it is edited.
#[derive(Clone)]
struct Files(Vec<(String, Vec<u8>)>);

impl Files {
    fn clean() -> Self {
        Self(Vec::new())
            .with("Notes.csproj", PROJECT)
            .with("Notes.nuspec", NUSPEC)
            .with(JSON_PATH, SERVER_JSON)
            .with(
                "README.md",
                "# Notes\n\n<!-- mcp-name: io.github.ann/notes -->\n",
            )
    }

    /// The package is newer than its `server.json`.
    fn stale() -> Self {
        Self::clean().edit(JSON_PATH, "1.2.0", "1.1.0")
    }

    fn without(mut self, name: &str) -> Self {
        self.0.retain(|(own, _)| own != name);
        self
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let mut files = self.without(name);
        files.0.push((name.to_owned(), content.as_ref().to_vec()));
        files
    }

    #[track_caller]
    fn edit(self, name: &str, old: &str, new: &str) -> Self {
        let (_, bytes) = self.0.iter().find(|(own, _)| own == name).unwrap();
        let text = std::str::from_utf8(bytes).unwrap();
        assert_has(text, &[old]);
        let edited = text.replace(old, new);
        self.with(name, edited)
    }

    /// Writes the files as a built project, and as `Notes.nupkg` beside it.
    fn write(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.copy(&sample_dll(), "bin/Notes.dll");
        let code = (
            "tools/Notes.dll".to_owned(),
            std::fs::read(sample_dll()).unwrap(),
        );
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, content) in self.0.iter().chain([&code]) {
            zip.start_file(name.as_str(), zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(content).unwrap();
        }
        scratch.write("Notes.nupkg", zip.finish().unwrap().into_inner());
        for (name, content) in &self.0 {
            scratch.write(name, content);
        }
        scratch
    }

    fn in_package(&self) -> Vec<String> {
        notes(&self.write().run(&["check", "Notes.nupkg", "--json"]))
    }

    fn in_project(&self) -> Vec<String> {
        notes(&self.write().run(&["check", "Notes.csproj", "--json"]))
    }
}

/// Each finding of a run that has passed, as its rule and its place.
#[track_caller]
pub fn notes(ran: &Ran) -> Vec<String> {
    assert_eq!(ran.code, 0, "{ran:?}");
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
    let line = |finding: &Value| {
        let place = finding["places"][0].as_str().unwrap_or("-");
        format!("{} {place}", finding["rule"].as_str().unwrap())
    };
    items(&summary, "findings").map(line).collect()
}

#[test]
fn each_example_of_a_file_gives_what_the_manual_says() {
    let mut tried = 0;
    for rule in rules() {
        for kind in ["failing", "passing"] {
            let Some(example) = rule[kind].as_str().unwrap().strip_prefix("// File: ") else {
                continue;
            };
            let (name, text) = example.split_once('\n').unwrap();
            let files = Files::clean().with(name, text);
            let found = match name {
                "Notes.nuspec" => files.in_package(),
                _ => files.in_project(),
            };
            let fired: Vec<_> = found
                .iter()
                .filter_map(|line| line.split(' ').next())
                .collect();
            let expected = rule["name"].as_str().filter(|_| kind == "failing");
            assert_eq!(fired, expected.as_slice(), "{example}");
            tried += 1;
        }
    }
    assert!(tried >= 16);
}

#[test]
fn a_finding_points_at_its_field_in_every_format() {
    let scratch = Files::stale().write();
    scratch.write(
        "All.slnx",
        r#"<Solution><Project Path="Notes.csproj" /></Solution>"#,
    );
    for input in ["Notes.csproj", "All.slnx", "."] {
        assert_eq!(notes(&scratch.run(&["check", input, "--json"])), [STALE]);
    }
    assert_eq!(notes(&scratch.run(&["check", "bin", "--json"])), NONE);
    for (format, phrase) in [
        ("text", "--> Notes.nupkg/.mcp/server.json:7:66"),
        ("text", "is `1.1.0`, but the package's version is `1.2.0`"),
        ("msbuild", "server.json(7,66,7,73) : warning MCPD1115"),
        ("github", "server.json,line=7,endLine=7,col=66,endColumn=73"),
        ("sarif", r#""uri": "Notes.nupkg/.mcp/server.json""#),
    ] {
        let ran = scratch.run(&["check", "Notes.nupkg", "--recommended", "--format", format]);
        assert_eq!(ran.code, 2);
        assert_has(&ran.stdout, &[phrase]);
    }
}

#[test]
fn a_baseline_or_a_suppression_covers_the_project_and_its_package() {
    let scratch = Files::stale().write();
    scratch.run(&[
        "check",
        "Notes.csproj",
        "--baseline=old.json",
        "--update-baseline",
    ]);
    let ran = scratch.run(&["check", "Notes.nupkg", "--baseline=old.json", "--json"]);
    assert_eq!(notes(&ran), NONE);

    let entry =
        json!({"rule": "package-version-mismatch", "tool": "Notes", "reason": "CI sets it."});
    scratch.write(
        "mcp-discover.json",
        json!({"check": {"suppress": [entry]}}).to_string(),
    );
    for input in ["Notes.csproj", "Notes.nupkg", "bin"] {
        assert_eq!(notes(&scratch.run(&["check", input, "--json"])), NONE);
    }
}

#[test]
fn ids_and_versions_are_compared_as_the_registry_does() {
    for (packed, named, is_found) in [
        ("1.2", "1.2.0", true),
        ("1.02.0.0+abc", "1.2.0+def", true),
        ("1.2.0-Beta", "1.2.0-beta", true),
        ("1.2.0", "1.2", false),
        ("1.2.0-beta", "1.2.0", false),
        ("1.2.0", "0.0.0", false),
        ("1.2.0", "$(PackageVersion)", false),
    ] {
        let files = Files::clean()
            .edit("Notes.nuspec", "1.2.0", packed)
            .edit(JSON_PATH, "1.2.0", named)
            .edit(JSON_PATH, "\"Notes\"", "\"NOTES\"");
        let expected = (!is_found).then_some(STALE);
        assert_eq!(files.in_package(), expected.as_slice(), "{packed} {named}");
    }
}

#[test]
fn the_readme_needs_the_whole_name() {
    for (readme, is_proof) in [
        ("mcp-name: io.github.ann/notes", true),
        ("<!--mcp-name: io.github.ann/notes-->", true),
        (
            "mcp-name: io.github.ann/notes-pro `mcp-name: io.github.ann/notes`",
            true,
        ),
        ("mcp-name: io.github.ann/notes.", false),
        ("mcp-name: io.github.Ann/notes", false),
        ("mcp-name:io.github.ann/notes", false),
    ] {
        let expected = (!is_proof).then_some("mcp-name-missing name");
        let files = Files::clean().with("README.md", readme);
        assert_eq!(files.in_package(), expected.as_slice(), "{readme}");
    }
    let unnamed = Files::clean().edit("Notes.nuspec", "<readme>README.md</readme>", "");
    assert_eq!(unnamed.in_package(), ["mcp-name-missing name"]);
    let escaped = Files::clean()
        .edit("Notes.nuspec", "README.md", r"docs\Read Me.md")
        .with("docs/read%20me.md", "");
    assert_eq!(escaped.in_package(), ["mcp-name-missing name"]);
}

#[test]
fn each_faulty_field_is_named() {
    let in_entry = |members: &str| (r#""transport""#, format!(r#"{members}, "transport""#));
    let at_top = |members: &str| (r#""packages""#, format!(r#"{members}, "packages""#));
    for ((old, new), place) in [
        (("$schema", "schema".to_owned()), "$schema"),
        ((r#""7""#, r#""^7.0""#.to_owned()), "version"),
        ((r#""7""#, "7".to_owned()), "version"),
        ((r#""7","#, r#""7", // Soon 8."#.to_owned()), "-"),
        (("stdio", "sse".to_owned()), "packages[0].transport.url"),
        (
            at_top(r#""websiteUrl": "http://ann.example""#),
            "websiteUrl",
        ),
        (
            at_top(r#""remotes": [{"type": "stdio", "url": "https://ann.example"}]"#),
            "remotes[0].type",
        ),
        (
            in_entry(r#""registryBaseUrl": "https://api.nuget.org""#),
            "packages[0].registryBaseUrl",
        ),
        (
            in_entry(r#""packageArguments": [{"type": "named", "name": "-p 1"}]"#),
            "packages[0].packageArguments[0].name",
        ),
        (
            in_entry(r#""environmentVariables": [{"name": "A", "default": 1}]"#),
            "packages[0].environmentVariables[0].default",
        ),
    ] {
        let found = Files::clean().edit(JSON_PATH, old, &new).in_package();
        assert_eq!(found, [format!("server-json-invalid {place}")], "{new}");
    }
    let described = |length| Files::clean().edit(JSON_PATH, "Keeps notes.", &"é".repeat(length));
    assert_eq!(described(100).in_package(), NONE);
    assert_eq!(
        described(101).in_package(),
        ["server-json-too-long description"]
    );
    assert_eq!(
        described(101)
            .edit(JSON_PATH, "2025-12-11", "2031-01-01")
            .in_package(),
        NONE
    );
}

#[test]
fn a_projects_version_counts_only_where_it_is_certain() {
    const VERSION: &str = "<Version>1.2.0</Version>";
    const END: &str = "</Project>";
    let project = |old: &str, new: &str| Files::stale().edit("Notes.csproj", old, new);
    let properties = |xml: &str| format!("<Project><PropertyGroup>{xml}</PropertyGroup></Project>");
    for files in [
        project(
            VERSION,
            "<VersionPrefix>1.1.0</VersionPrefix><VersionSuffix>rc</VersionSuffix>",
        ),
        project(
            VERSION,
            "<Version>1.1.0</Version><packageversion>1.2.0</packageversion>",
        ),
        project(VERSION, "").with("Directory.Build.props", properties(VERSION)),
        project("1.2.0", "$(Major).0")
            .with("Directory.Build.props", properties("<Major>2</Major>")),
        project(END, r#"<Import Project="eng\v.props" /></Project>"#)
            .edit("Notes.csproj", VERSION, "")
            .with("eng/v.props", properties(VERSION)),
    ] {
        assert_eq!(files.in_project(), [STALE]);
    }
    for files in [
        project(VERSION, ""),
        project("1.2.0", "$(BuildNumber)"),
        project("<Version>", r#"<Version Condition="'$(CI)' == ''">"#),
        project("Microsoft.NET.Sdk", "Contoso.Sdk"),
        project(
            VERSION,
            "<Version>1.2.0</Version><IsPackable>false</IsPackable>",
        ),
        project(END, r#"<Import Project="$(Elsewhere)" /></Project>"#),
        project(
            END,
            r#"<ItemGroup><PackageReference Include="MinVer" /></ItemGroup></Project>"#,
        ),
        project(
            END,
            r#"<Target Name="T"><Exec Command="stamp .mcp/server.json" /></Target></Project>"#,
        ),
        project(
            END,
            r#"<Target Name="T"><PropertyGroup><PackageVersion>3</PackageVersion></PropertyGroup></Target></Project>"#,
        ),
        Files::stale().with(
            "Directory.Build.targets",
            properties("<PackageVersion>1.1.0</PackageVersion>"),
        ),
        Files::clean().edit(JSON_PATH, "1.2.0", "0.0.0-dev"),
        Files::clean().edit(JSON_PATH, "1.2.0", "$(PackageVersion)"),
    ] {
        assert_eq!(files.in_project(), NONE);
    }
}

#[test]
fn a_server_json_must_be_packed_at_its_path() {
    let packed = |new: &str| {
        let files = Files::clean().edit("Notes.csproj", r#"Pack="true" PackagePath="/.mcp/""#, new);
        files.in_project()
    };
    for wrong in [
        "",
        r#"Pack="true""#,
        r#"Pack="true" PackagePath="/""#,
        r#"Pack="false" PackagePath=".mcp""#,
    ] {
        assert_eq!(packed(wrong), ["server-json-not-packed -"], "{wrong}");
    }
    for path in [".mcp", r"\.mcp\server.json", "a;.mcp/", "$(Unknown)"] {
        assert_eq!(
            packed(&format!(r#"Pack="True" PackagePath="{path}""#)),
            NONE
        );
    }
    assert_eq!(
        Files::clean().without(JSON_PATH).in_package(),
        ["server-json-not-packed -"]
    );
}

#[test]
fn a_server_that_is_not_published_there_gets_no_finding() {
    let plain = Files::clean()
        .with("Notes.csproj", r#"<Project Sdk="Microsoft.NET.Sdk" />"#)
        .edit("Notes.nuspec", "McpServer", "Dependency");
    assert_eq!(
        plain.clone().edit(JSON_PATH, "nuget", "oci").in_project(),
        NONE
    );
    let plain = plain.without(JSON_PATH);
    assert_eq!(plain.in_project(), NONE);
    assert_eq!(plain.in_package(), NONE);
}

#[test]
fn damage_is_a_note() {
    let huge = " ".repeat(5 << 20);
    for (name, content, expected) in [
        ("Notes.nuspec", "<package>", "package-unreadable manifest"),
        (
            "Notes.nuspec",
            &"<a b='/>'>".repeat(50_000),
            "package-unreadable manifest",
        ),
        ("Other.nuspec", NUSPEC, "package-unreadable manifest"),
        ("README.md", &huge, "package-unreadable README"),
        (JSON_PATH, &huge, "package-unreadable server.json"),
        (JSON_PATH, &huge[..300_000], "server-json-too-long -"),
        (JSON_PATH, "", "server-json-invalid -"),
        (JSON_PATH, "[]", "server-json-invalid -"),
        (JSON_PATH, "{\"é\": \"\\é", "server-json-invalid -"),
        (JSON_PATH, &"[".repeat(10_000), "server-json-invalid -"),
    ] {
        let scratch = Files::clean().with(name, content).write();
        assert_eq!(
            notes(&scratch.run(&["check", "Notes.nupkg", "--json"])),
            [expected]
        );
        assert_eq!(scratch.run(&["check", "Notes.nupkg"]).code, 0);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let in_utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encodings: [fn(&str) -> Vec<u8>; 2] = [|text| text.into(), in_utf16];
    for encode in encodings {
        let mut files = Files::stale();
        for (_, content) in &mut files.0 {
            let text = std::str::from_utf8(content).unwrap().replace('\n', "\r\n");
            *content = encode(&format!("\u{feff}{text}"));
        }
        let scratch = files.write();
        for input in ["Notes.csproj", "Notes.nupkg"] {
            let ran = scratch.run(&["check", input]);
            assert_has(&ran.stdout, &["server.json:7:66", "Found 1 note."]);
        }
    }
}

#[test]
fn a_builds_gate_checks_its_project_unless_the_version_is_overridden() {
    let scratch = Files::stale().write();
    scratch.copy(&sample_dll(), "bin/Bookshelf.dll");
    let build = |version: &str| {
        scratch.write(
            "build.inputs",
            format!("Bookshelf.dll\n# version {version}\n"),
        );
        let gate =
            "scan bin out --only build.inputs --project Notes.csproj --format msbuild --check warn";
        let ran = scratch.run(&gate.split(' ').collect::<Vec<_>>());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout
    };
    assert_has(&build("1.2.0"), &["server.json(7,66,7,73) : info MCPD1115"]);
    assert!(!build("1.1.0").contains("MCPD1115"));
}

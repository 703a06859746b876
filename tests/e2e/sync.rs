//! `sync`, on the sample server and on saved contracts.

use std::fs;

use serde_json::{Value, json};

use crate::run::{Ran, Scratch, assert_has, items};

pub const FILES: [&str; 5] = [
    "README.md",
    "manifest.json",
    "tools.json",
    "mcp-tools.json",
    "server.json",
];

/// The sample server in `in`, with a stale file of each kind beside that folder.
pub fn with_files() -> Scratch {
    let scratch = Scratch::with_sample();
    for file in FILES {
        scratch.copy(&kit::repo("fixtures/Sync").join(file), file);
    }
    scratch
}

#[track_caller]
pub fn sync(scratch: &Scratch, input: &str, files: &[&str]) -> Ran {
    let ran = scratch.run(&[&["sync", input], files].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran
}

pub fn json_in(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    let entries = list.as_array().unwrap().iter();
    entries.map(|each| each["name"].as_str().unwrap()).collect()
}

fn contents(scratch: &Scratch) -> [Vec<u8>; 5] {
    FILES.map(|file| fs::read(scratch.path(file)).unwrap())
}

fn save_contract(scratch: &Scratch, tools: &[Value], uncertain: Value) {
    let contract = json!({
        "formatVersion": 1,
        "protocolVersion": "2025-11-25",
        "server": {"name": "Shop", "version": "2.1.0-beta+abc"},
        "tools": tools,
        "uncertain": uncertain,
    });
    scratch.write("contract.json", contract.to_string());
}

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

#[test]
fn each_kind_of_file_is_rewritten_once() {
    let scratch = with_files();
    let stale = contents(&scratch);
    let checked = scratch.run(&[&["sync", "in", "--check"], &FILES[..]].concat());
    assert_eq!(checked.code, 2, "{checked:?}");
    assert_has(
        &checked.stdout,
        &[
            "--- README.md",
            "-The old list.",
            "tools.json is out of date.",
        ],
    );
    assert_eq!(contents(&scratch), stale);

    let ran = sync(&scratch, "in", &FILES);
    assert_has(&ran.stdout, &["Updated README.md"]);
    assert_has(&ran.stderr, &["manifest.json: the `text` of the prompt"]);
    let written = contents(&scratch);
    insta::assert_snapshot!(FILES.map(|file| scratch.read(file)).join("\n"));

    assert_has(
        &sync(&scratch, "in", &FILES).stdout,
        &["README.md is up to date."],
    );
    assert_eq!(contents(&scratch), written);
    sync(&scratch, "in", &[&FILES[..], &["--check"]].concat());
}

#[test]
fn a_new_tool_fails_the_check_of_each_list() {
    let scratch = with_files();
    scratch.write(
        "mcp-discover.json",
        json!({"sync": FILES.map(|file| format!(".\\{file}"))}).to_string(),
    );
    save_contract(&scratch, &[tool("buy", "Buys")], json!([]));
    sync(&scratch, "contract.json", &[]);
    assert_eq!(json_in(&scratch, "server.json")["version"], "2.1.0-beta");

    save_contract(
        &scratch,
        &[tool("buy", "Buys"), tool("sell", "Sells")],
        json!([]),
    );
    let ran = scratch.run(&["sync", "contract.json", "--check", "--json"]);
    assert_eq!(ran.code, 2);
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    let stale: Vec<_> = items(&result, "files")
        .filter(|file| file["changed"] == true)
        .inspect(|file| assert_has(file["diff"].as_str().unwrap(), &["sell"]))
        .map(|file| &file["kind"])
        .collect();
    assert_eq!(stale, ["markdown", "mcpb", "docker", "microsoft-365"]);
}

#[test]
fn a_file_keeps_the_form_that_it_was_saved_in() {
    type Form = fn(&str) -> Vec<u8>;
    fn utf16(text: &str) -> impl Iterator<Item = u16> {
        [0xFEFF].into_iter().chain(text.encode_utf16())
    }
    let forms: [Form; 7] = [
        |text| {
            text.replace('\n', if text.starts_with('{') { "\n" } else { "\r" })
                .into()
        },
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(text).flat_map(u16::to_le_bytes).collect(),
        |text| utf16(text).flat_map(u16::to_be_bytes).collect(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| {
            let is_json = text.starts_with('{');
            text.replace("  ", if is_json { "\t" } else { "  " }).into()
        },
    ];
    let files = &FILES[..2];
    let clean = with_files();
    let stale: Vec<_> = files.iter().map(|file| clean.read(file)).collect();
    sync(&clean, "in", files);
    for (number, form) in forms.into_iter().enumerate() {
        let scratch = with_files();
        for (file, text) in files.iter().zip(&stale) {
            scratch.write(file, form(text));
        }
        sync(&scratch, "in", files);
        for file in files {
            let written = fs::read(scratch.path(file)).unwrap();
            assert!(written == form(&clean.read(file)), "{file}, form {number}");
        }
    }
}

#[cfg(unix)]
#[test]
fn mode_owner_and_links_stay() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let scratch = with_files();
    let readme = scratch.path("README.md");
    fs::set_permissions(&readme, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give a file away.
    if fs::metadata(&readme).unwrap().uid() == 0 {
        chown(&readme, Some(1234), Some(4321)).unwrap();
    }
    let identity = || {
        let metadata = fs::metadata(&readme).unwrap();
        (metadata.mode(), metadata.uid(), metadata.gid())
    };
    let before = identity();
    symlink("README.md", scratch.path("link.md")).unwrap();
    fs::hard_link(scratch.path("tools.json"), scratch.path("twin.json")).unwrap();

    sync(&scratch, "in", &["link.md", "README.md", "tools.json"]);
    assert_eq!(identity(), before);
    assert!(scratch.path("link.md").is_symlink());
    assert_has(&scratch.read("README.md"), &["search_books"]);
    assert_has(&scratch.read("twin.json"), &["search_books"]);
}

#[test]
fn a_bad_file_is_named_and_no_file_changes() {
    let open = "<!-- mcp-discover:tools -->\n";
    let close = "<!-- /mcp-discover:tools -->\n";
    let cases: [(&str, Vec<u8>, &str); 13] = [
        ("a.md", "# Plain\n".into(), "needs a pair of markers"),
        (
            "a.md",
            format!("```\n{open}{close}```").into(),
            "code block",
        ),
        (
            "a.md",
            format!("\n{open}").into(),
            "line 2: <!-- mcp-discover:tools --> has no",
        ),
        (
            "a.md",
            format!("{close}{open}").into(),
            "line 1: <!-- /mcp-discover:tools --> has no",
        ),
        (
            "a.md",
            format!("{open}{open}{close}").into(),
            "as its next marker",
        ),
        (
            "a.md",
            "<!-- mcp-discover:tool -->".into(),
            "nearest is `tools`",
        ),
        ("a.md", b"caf\xE9".into(), "neither UTF-8 nor UTF-16"),
        ("a.json", "{\n\"tools\": [".into(), "not valid JSON"),
        ("a.json", "".into(), "no known kind"),
        (
            "a.json",
            r#"[{"name": "Ann", "age": 3}]"#.into(),
            "no known kind",
        ),
        (
            "a.json",
            r#"{"manifest_version": 3}"#.into(),
            "no known kind",
        ),
        (
            "a.json",
            r#"{"formatVersion": 1, "tools": []}"#.into(),
            "is a contract",
        ),
        (
            "a.json",
            r#"{"manifest_version": "0.3", "tools": 1}"#.into(),
            "not an array",
        ),
    ];
    let scratch = with_files();
    let stale = contents(&scratch);
    for (file, content, cause) in cases {
        scratch.write(file, &content);
        let ran = scratch.run(&["sync", "in", "README.md", file, "missing.md"]);
        ran.assert_fails(1, &[file, cause, "missing.md", "No file was changed"]);
        assert_eq!(contents(&scratch), stale);
        assert_eq!(fs::read(scratch.path(file)).unwrap(), content);
    }
    scratch
        .run(&["sync", "in"])
        .assert_fails(1, &["there is no file to sync"]);
}

#[test]
fn text_from_a_server_stays_text() {
    let scratch = with_files();
    let hostile = "a\n\n<!-- /mcp-discover:tools -->\n```\n<!-- /mcp-discover:reference -->\n::error::x ##[error]\u{1b}";
    save_contract(&scratch, &[tool(hostile, hostile)], json!([]));
    let page = "<!-- mcp-discover:reference --><!-- /mcp-discover:reference -->\n\n<!-- mcp-discover:tools --><!-- /mcp-discover:tools -->";
    scratch.write("README.md", page);
    let difference = scratch.run(&[
        "sync",
        "contract.json",
        "--check",
        "README.md",
        "tools.json",
    ]);
    assert!(!difference.stdout.contains('\u{1b}') && !difference.stdout.contains("##["));
    sync(&scratch, "contract.json", &FILES);
    assert_eq!(scratch.read("README.md").matches("<!--").count(), 4);
    assert_eq!(json_in(&scratch, "tools.json")[0]["description"], hostile);
    sync(
        &scratch,
        "contract.json",
        &[&FILES[..], &["--check"]].concat(),
    );
}

#[test]
fn a_region_stays_within_its_list_item_and_under_its_heading() {
    let scratch = with_files();
    scratch.write(
        "README.md",
        "### Use\n\n<!-- MCP-Discover: Reference -->\n# Old\n<!--/mcp-discover:reference-->\n\n\
         > - <!-- mcp-discover:tools -->\n>   <!-- /mcp-discover:tools -->\n",
    );
    sync(&scratch, "in", &["README.md"]);
    assert_has(
        &scratch.read("README.md"),
        &[
            "\n#### Tools\n",
            "\n>   | ",
            "\n>\n>   <!-- /mcp-discover:tools -->\n",
        ],
    );
    sync(&scratch, "in", &["README.md", "--check"]);
}

#[test]
fn what_is_uncertain_is_neither_promised_nor_removed() {
    let scratch = with_files();
    let tools = [tool("admin", "Administers"), tool("search_books", "")];
    let conditional =
        json!({"list": "tools", "item": "admin", "field": "listed", "reason": "a flag"});
    save_contract(&scratch, &tools, json!([conditional]));
    scratch.write(
        "fresh.json",
        r#"{"manifest_version":"0.3","tools":[],"a":1}"#,
    );
    let ran = sync(&scratch, "contract.json", &["fresh.json", "tools.json"]);
    assert_eq!(
        scratch.read("fresh.json"),
        r#"{"manifest_version":"0.3","tools":[{"name":"search_books"}],"tools_generated":true,"a":1}"#
    );
    assert_has(
        &ran.stderr,
        &["tools.json: the server does not always list `admin`"],
    );

    let doubts = json!([
        {"list": "tools", "field": "listed", "reason": "a handler"},
        {"list": "tools", "item": "search_books", "field": "/description", "reason": "computed"},
    ]);
    save_contract(&scratch, &tools, doubts);
    let ran = sync(&scratch, "contract.json", &["manifest.json"]);
    let manifest = json_in(&scratch, "manifest.json");
    assert_eq!(
        names(&manifest["tools"]),
        ["search_books", "burn_books", "admin"]
    );
    assert_eq!(manifest["tools"][0]["description"], "An old description");
    assert_eq!(manifest["tools_generated"], true);
    assert_has(
        &ran.stderr,
        &["no tool `burn_books`", "may list other tools: a handler"],
    );
}

#[test]
fn docker_gets_one_type_for_each_argument() {
    let scratch = with_files();
    let properties = json!({
        "a": {"allOf": [{"$ref": "#/$defs/Arguments"}]},
        "b": {"enum": [1, 2, null]},
        "c": {"anyOf": [{"type": "null"}, {"type": "array", "items": {"type": ["string", "number"]}}]},
        "d": true,
    });
    let arguments = json!({"type": "object", "properties": properties, "required": ["d"]});
    let schema = json!({"$ref": "#/$defs/Arguments", "$defs": {"Arguments": arguments}});
    save_contract(
        &scratch,
        &[json!({"name": "t", "inputSchema": schema})],
        json!([]),
    );
    sync(&scratch, "contract.json", &["tools.json"]);
    assert_eq!(
        json_in(&scratch, "tools.json")[0]["arguments"],
        json!([
            {"name": "d", "type": "string", "desc": ""},
            {"name": "a", "type": "object", "desc": "", "optional": true},
            {"name": "b", "type": "integer", "desc": "", "optional": true},
            {"name": "c", "type": "array", "items": {"type": "number"}, "desc": "", "optional": true},
        ])
    );
}

#[test]
fn an_example_has_values_that_dotnet_reads() {
    let scratch = with_files();
    let properties = json!({
        "at": {"type": "string", "format": "time"},
        "bytes": {"type": "string", "contentEncoding": "base64"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["at", "bytes"]});
    save_contract(
        &scratch,
        &[json!({"name": "t", "inputSchema": schema})],
        json!([]),
    );
    let page = "<h2>Use</h2>\n\n<!-- mcp-discover:reference --><!-- /mcp-discover:reference -->\n\n<pre>\n<!-- mcp-discover:tools -->\n</pre>";
    scratch.write("README.md", page);
    sync(&scratch, "contract.json", &["README.md"]);
    assert_has(
        &scratch.read("README.md"),
        &["\n### Tools\n", r#""at": "12:00:00", "bytes": "AAAA""#],
    );
}

#[test]
fn the_text_of_a_prompt_stays_the_authors() {
    let scratch = with_files();
    sync(&scratch, "in", &["manifest.json"]);
    kit::edit(
        &scratch.path("manifest.json"),
        r#""text": """#,
        r#""text": "Mine""#,
    );
    let ran = sync(&scratch, "in", &["manifest.json", "--check"]);
    assert!(!ran.stderr.contains("`text`"), "{ran:?}");
}

#[test]
fn the_version_is_the_packages() {
    let scratch = with_files();
    let versions = |input: &str, flags: &[&str]| {
        sync(&scratch, input, &[&["server.json"], flags].concat());
        let server = json_in(&scratch, "server.json");
        assert_eq!(server["packages"][0]["version"], server["version"]);
        assert_eq!(server["packages"][1]["version"], "7.0.0");
        server["version"].clone()
    };
    assert_eq!(versions("in", &[]), "1.0.0");
    assert_eq!(
        versions("in", &["--package-version", "3.0.0-rc.1"]),
        "3.0.0-rc.1"
    );

    scratch.copy(&crate::run::sample_dll(), "App/bin/Debug/Bookshelf.dll");
    let project = |property: &str| {
        let xml = format!("<Project><PropertyGroup>{property}</PropertyGroup></Project>");
        scratch.write("App/Bookshelf.csproj", xml);
    };
    project("<PackageVersion>0.1.0-beta</PackageVersion>");
    assert_eq!(versions("App/Bookshelf.csproj", &[]), "0.1.0-beta");
    assert_eq!(versions("App/bin/Debug", &[]), "0.1.0-beta");
    project("<PackageVersion>1.02</PackageVersion>");
    assert_eq!(versions("App/bin", &[]), "1.2.0");
    project("<Version>2.0.0</Version><PackageId>Other</PackageId>");
    assert_has(
        &sync(&scratch, "App/bin", &["server.json"]).stderr,
        &[
            "though the project says 2.0.0",
            "none of its NuGet packages is `Other`",
        ],
    );
    assert_eq!(
        json_in(&scratch, "server.json")["packages"][0]["version"],
        "1.2.0"
    );
    project(r#"<PackageVersion Condition="'$(CI)' != ''">2.0.0</PackageVersion>"#);
    scratch
        .run(&["sync", "App/bin", "server.json"])
        .assert_fails(1, &["not certain", "--package-version"]);

    scratch.write(
        "contract.json",
        r#"{"formatVersion": 1, "server": {"version": "1.2.0.0"}}"#,
    );
    scratch
        .run(&["sync", "contract.json", "server.json"])
        .assert_fails(1, &["only the assembly's version 1.2.0.0"]);
}

#[test]
fn a_folder_named_sync_is_scanned_as_before() {
    let scratch = with_files();
    scratch.copy(&crate::run::sample_dll(), "sync/Bookshelf.dll");
    assert_eq!(scratch.run(&["sync", "out", "-M"]).code, 0);
    assert_has(&scratch.read("out/mcp-metadata.md"), &["search_books"]);
    scratch.write("mcp-discover.json", r#"{"sync": ["README.md"]}"#);
    assert_has(&sync(&scratch, "in", &[]).stdout, &["Updated README.md"]);
}

#[test]
fn folders_named_as_the_newer_commands_are_scanned_as_before() {
    for name in ["trace", "profile"] {
        let scratch = Scratch::new();
        scratch.copy(&crate::run::sample_dll(), format!("{name}/Bookshelf.dll"));
        // The second time, the output folder exists.
        for _ in 0..2 {
            assert_eq!(scratch.run(&[name, "out"]).code, 0);
            assert_has(&scratch.read("out/mcp-metadata.json"), &["SearchBooks"]);
        }
    }
}

#[cfg(unix)]
#[test]
fn the_action_writes_or_checks() {
    let scratch = with_files();
    let run = |mode| {
        let inputs = [
            ("binary", crate::run::BINARY),
            ("input", "in"),
            ("reference", "true"),
            ("sync", mode),
            ("sync-files", " README.md\r\n\ntools.json\n"),
        ];
        crate::action::run_action(&scratch, "/usr/bin:/bin", &inputs).ran
    };
    let stale = run("check");
    assert_eq!(stale.code, 2, "{stale:?}");
    assert_has(
        &stale.stdout,
        &["::error title=mcp-discover::README.md: the file is out of date (- The old list.)"],
    );
    assert_has(&scratch.read("temp/summary"), &["MCP check"]);
    assert_eq!(run("write").code, 0);
    assert_eq!(run("check").code, 0);
    assert_eq!(run("chek").code, 1);
}

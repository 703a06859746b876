//! A project or a solution as the input.

use kit::{Fixture, Sdk};

use super::project;
use crate::run::Scratch;

const BUILT: &str = "bin/Debug/net10.0/Bookshelf.dll";

#[test]
fn a_project_means_its_own_output_wherever_it_has_moved() {
    Scratch::new()
        .scan(project("Bookshelf/Bookshelf.csproj"), &[])
        .assert_is_sample(BUILT);
    let scratch = Scratch::new();
    scratch.copy(&project("Bookshelf"), "Moved");
    scratch.write(
        "Moved/bin/Debug/net10.0/publish/Bookshelf.dll",
        "not scanned",
    );
    scratch
        .scan("Moved/Bookshelf.csproj", &[])
        .assert_is_sample(BUILT);
    std::fs::remove_dir_all(scratch.path("Moved/obj")).unwrap();
    scratch
        .scan("Moved/Bookshelf.csproj", &[])
        .assert_is_sample(BUILT);
    std::fs::remove_dir_all(scratch.path("Moved/bin")).unwrap();
    scratch
        .run(&["Moved/Bookshelf.csproj", "out"])
        .assert_fails(1, &["has not been built", "dotnet build \""]);
}

#[test]
fn output_that_was_sent_elsewhere_and_renamed_is_found() {
    let root = Fixture::new("artifacts", &["Bookshelf"])
        .edit(
            "Directory.Build.props",
            "<Nullable>",
            "<UseArtifactsOutput>true</UseArtifactsOutput><Nullable>",
        )
        .edit(
            "Bookshelf/Bookshelf.csproj",
            "<OutputType>",
            "<AssemblyName>$(MSBuildProjectName).Server</AssemblyName><OutputType>",
        )
        .dotnet(Sdk::Ten, "build Bookshelf -o elsewhere")
        .build();
    Scratch::new()
        .scan(root.join("Bookshelf/Bookshelf.csproj"), &[])
        .assert_is_sample("../elsewhere/Bookshelf.Server.dll");
}

#[test]
fn a_solution_means_its_projects() {
    let scanned = Scratch::new().scan(project("scan.slnx"), &["--strict"]);
    let expected = ["Bookshelf", "Golden", "Plugin", "Web"]
        .map(|name| format!("{name}/bin/Debug/net10.0/{name}.dll"));
    assert_eq!(scanned.paths(), expected);
}

#[test]
fn every_solution_format_is_read_as_it_is_saved() {
    let scratch = Scratch::new();
    scratch.copy(&project("Bookshelf"), "src/Bookshelf");
    scratch.write("src/New/New.csproj", "<Project />");
    let classic = "\r\nMicrosoft Visual Studio Solution File, Format Version 12.00\r\n\
        Project(\"{1}\") = \"src\", \"src\", \"{2}\"\r\nEndProject\r\n\
        Project(\"{3}\") = \"Bookshelf\", \"src\\Bookshelf\\Bookshelf.csproj\", \"{4}\"\r\nEndProject\r\n\
        Project(\"{3}\") = \"New\", \"src\\New\\New.csproj\", \"{5}\"\r\nEndProject\r\n";
    let xml = r#"<Solution><Folder><Project Path="src\Bookshelf\Bookshelf.csproj" /></Folder><Project Path="src/New/New.csproj" /></Solution>"#;
    let filter = r#"{"solution": {"path": "All.sln", "projects": ["src\\Bookshelf\\Bookshelf.csproj", "src/New/New.csproj"]}}"#;
    for (name, text) in [
        ("All.sln", classic),
        ("All.SLNX", xml),
        ("All.slnf", filter),
    ] {
        let marked = format!("\u{FEFF}{text}");
        let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes().to_vec(), marked.clone().into_bytes(), utf16] {
            scratch.write(name, bytes);
            let scanned = scratch.scan(name, &["--strict"]);
            assert_eq!(scanned.paths(), [format!("src/Bookshelf/{BUILT}")]);
            scanned.assert_warns(&["New.csproj", "not been built"]);
        }
    }
    scratch.write("Bad.slnx", "<Solution>");
    scratch
        .run(&["Bad.slnx", "out"])
        .assert_fails(1, &["Bad.slnx", "never closed"]);
}

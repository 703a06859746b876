//! The committed sample, which needs no .NET.

use crate::run::{Scratch, assert_has, finish, items, sample_dll};

fn sample() -> String {
    kit::repo("fixtures/sample").to_str().unwrap().to_owned()
}

#[test]
fn markdown_and_details() {
    let scratch = Scratch::new();
    scratch
        .scan(sample(), &["-m", "--details"])
        .assert_is_sample("Bookshelf.dll");
    insta::assert_snapshot!("markdown", scratch.read("out/mcp-metadata.md"));
    insta::assert_snapshot!("details", scratch.read("out/mcp-metadata.json"));
}

#[test]
fn each_source_line_is_where_the_method_starts() {
    let scanned = Scratch::new().scan(sample(), &["--details"]);
    for member in scanned.members() {
        let file = kit::repo("fixtures/Bookshelf").join(member["SourceFile"].as_str().unwrap());
        let text = std::fs::read_to_string(file).unwrap();
        let declared = text
            .lines()
            .position(|line| {
                line.contains("public ")
                    && line.contains(&format!(" {}(", member["MethodName"].as_str().unwrap()))
            })
            .unwrap();
        let opens = declared
            + text
                .lines()
                .skip(declared)
                .position(|line| line.trim() == "{" || line.contains("=>"))
                .unwrap();
        let code_starts = opens + usize::from(text.lines().nth(opens).unwrap().ends_with("=>"));
        assert_eq!(member["SourceLine"], code_starts + 1, "{member}");
    }
}

#[test]
fn methods() {
    let ran = Scratch::new().run(&["methods", sample_dll().to_str().unwrap()]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    insta::assert_snapshot!("methods", ran.stdout);
}

#[test]
fn methods_are_filtered_in_any_letter_case() {
    let ran = Scratch::new().run(&[
        "methods",
        sample_dll().to_str().unwrap(),
        "--type",
        "CATALOG",
        "--method",
        "search",
        "--json",
    ]);
    insta::assert_snapshot!("methods_json", ran.stdout);
    let listing = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(items(&listing, "items").count(), 3);
}

#[test]
fn the_summary_counts_and_names_the_files() {
    let ran = Scratch::with_sample().run(&["in", "out", "-m"]);
    assert_has(
        &ran.stdout,
        &[
            "Found 4 tools, 1 prompt and 2 resources in 1 of 1 assembly.",
            "mcp-metadata.json",
            "mcp-metadata.md",
        ],
    );
}

#[test]
fn source_date_epoch_fixes_the_timestamp() {
    let scratch = Scratch::with_sample();
    let at = |epoch| {
        finish(
            scratch
                .command()
                .args(["in", "out", "-m"])
                .env("SOURCE_DATE_EPOCH", epoch),
        )
    };
    assert_eq!(at("1700000000").code, 0);
    assert_has(
        &scratch.read("out/mcp-metadata.json"),
        &[r#""GeneratedAtUtc": "2023-11-14T22:13:20+00:00","#],
    );
    assert_has(
        &scratch.read("out/mcp-metadata.md"),
        &["**Generated:** 2023-11-14 22:13:20 UTC"],
    );
    at("yesterday").assert_fails(1, &["SOURCE_DATE_EPOCH", "yesterday"]);
}

#[test]
fn an_unchanged_file_is_not_rewritten() {
    let scratch = Scratch::with_sample();
    scratch.scan("in", &[]);
    let file = std::fs::File::options()
        .write(true)
        .open(scratch.path("out/mcp-metadata.json"))
        .unwrap();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    file.set_modified(long_ago).unwrap();
    scratch.scan("in", &[]);
    assert_eq!(
        scratch
            .path("out/mcp-metadata.json")
            .metadata()
            .unwrap()
            .modified()
            .unwrap(),
        long_ago
    );
}

#[test]
fn many_copies_count_once_and_the_first_outside_obj_is_named() {
    let scratch = Scratch::new();
    scratch.copy(&sample_dll(), "in/a/obj/Bookshelf.dll");
    for copy in (100..400).rev() {
        scratch.copy(&sample_dll(), format!("in/z/{copy}.dll"));
    }
    let scanned = scratch.scan("in", &[]);
    scanned.assert_is_sample("z/100.dll");
    assert_eq!(scanned.summary["assembliesScanned"], 301);
}

#[test]
fn file_names_may_have_any_letter_case() {
    for (dll, pdb) in [
        ("Upper.DLL", "BOOKSHELF.PDB"),
        ("App.exe", "bookshelf.pdb"),
        (".hidden/.dot.dll", ".hidden/Bookshelf.pdb"),
    ] {
        let scratch = Scratch::new();
        scratch.copy(&sample_dll(), format!("in/{dll}"));
        scratch.copy(&sample_dll().with_extension("pdb"), format!("in/{pdb}"));
        let scanned = scratch.scan("in", &["--details"]);
        scanned.assert_is_sample(dll);
        assert_eq!(scanned.field("SourceFile")[0], "CatalogTools.cs");
    }
}

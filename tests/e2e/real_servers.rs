//! Servers that others have published, fetched from PyPI and npm. They are read, never run.

use std::path::PathBuf;
use std::process::Command;

use crate::run::Scratch;

fn fetch(name: &str, script: &str) -> PathBuf {
    kit::cached(&format!("real/{name}"), script, |folder| {
        std::fs::create_dir_all(folder).unwrap();
        kit::run(Command::new("sh").args(["-ec", script]).current_dir(folder));
    })
}

#[test]
#[ignore = "downloads: .ci/full runs it"]
fn dnre_mcp_has_its_15_tools() {
    let script =
        "python3 -m pip download --no-deps --only-binary :all: --platform win_amd64 dnre-mcp==0.2.0
        python3 -m zipfile -e *.whl .";
    let folder = fetch("dnre", script);
    for input in [folder.clone(), folder.join("dnre_mcp/_bin/DnreMcp.exe")] {
        let scratch = Scratch::new();
        let scanned = scratch.scan(input, &["--strict", "--details"]);
        let mut names = scanned.field("WireName");
        names.sort_unstable();
        let expected = "decompile_method decompile_type find_callers find_field_readers find_field_writers \
            get_assembly_info get_method_info get_type_info list_assemblies list_namespaces list_string_literals \
            list_types load_assembly search_methods search_types";
        assert_eq!(names.join(" "), expected);
        let contract = scratch.read("out/DnreMcp.mcp-contract.json");
        assert!(
            !contract.contains("\"manager\"") && contract.contains("\"uncertain\": []"),
            "{contract}"
        );
        assert_eq!(scanned.summary["servers"][0]["tools"], 15);
    }
}

#[test]
#[ignore = "downloads: .ci/full runs it"]
fn every_entry_of_the_azure_bundle_is_opened() {
    let folder = fetch(
        "azure",
        "npm pack --ignore-scripts @azure/mcp-linux-x64@2.0.5; tar xzf *.tgz",
    );
    let scanned = Scratch::new().scan(folder.join("package/dist/azmcp"), &["--strict"]);
    assert_eq!(
        (
            &scanned.summary["filesOpened"],
            &scanned.summary["assembliesScanned"]
        ),
        (&336.into(), &325.into())
    );
    crate::run::assert_has(&scanned.warnings.join("\n"), &["tools are built in code"]);
}

//! The packages that `dotnet pack` makes of the `mcpserver` template.

use std::path::Path;

use kit::{Fixture, Sdk};

use super::check;
use crate::packaging::notes;
use crate::run::{Ran, Scratch, assert_has};

const PROJECT: &str = "Fresh/Fresh.csproj";
const SERVER_JSON: &str = "Fresh/.mcp/server.json";

fn checked(input: &Path) -> Ran {
    check(&Scratch::new(), input, &["--json"])
}

#[test]
#[ignore = "slow"]
fn the_template_is_clean_until_it_is_filled_in_wrongly() {
    // The package for a platform uses the installed runtime, so no runtime pack is needed.
    let pack = "pack Fresh -p:SelfContained=false -p:PublishSelfContained=false -p:PublishSingleFile=false -p:EnableRuntimePackDownload=false";
    let built = Fixture::bare("packed-template", &[])
        .dotnet(Sdk::Newest, "new mcpserver -n Fresh --no-restore")
        .edit(
            PROJECT,
            "win-x64;win-arm64;osx-arm64;linux-x64;linux-arm64;linux-musl-x64",
            "$(NETCoreSdkRuntimeIdentifier)",
        )
        .dotnet(Sdk::Newest, &format!("{pack} -o untouched"))
        .edit(PROJECT, "0.1.0-beta", "0.2.0")
        .edit(SERVER_JSON, "<your package ID here>", "SampleMcpServer")
        .edit(
            SERVER_JSON,
            "io.github.<your GitHub username here>/<your repo name>",
            "io.github.ann/fresh",
        )
        .dotnet(Sdk::Newest, &format!("{pack} -o faulty"))
        .build();

    let faults = [
        "package-version-mismatch packages[0].version",
        "mcp-name-missing name",
    ];
    for (folder, expected) in [("untouched", &[][..]), ("faulty", &faults)] {
        let packages = kit::files(&built.join(folder));
        assert_eq!(packages.len(), 2);
        for package in packages {
            assert_eq!(notes(&checked(&package)), expected, "{package:?}");
        }
    }
    assert_eq!(notes(&checked(&built.join(PROJECT))), faults);
    let pointer = checked(&built.join("faulty/SampleMcpServer.0.2.0.nupkg"));
    assert_has(
        &pointer.stderr,
        &["only points to a package for each platform"],
    );
}

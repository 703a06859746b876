//! One server as a launcher, a single file and a package.

use std::path::PathBuf;

use kit::{Fixture, Sdk};

use super::output;
use crate::run::{Scratch, assert_has};

pub fn published() -> PathBuf {
    let single = "publish Bookshelf --ucr -p:SelfContained=false -p:PublishSingleFile=true -p:EnableRuntimePackDownload=false";
    Fixture::new("published", &["Bookshelf"])
        .dotnet(Sdk::Ten, &format!("{single} -o plain"))
        .edit("Bookshelf/Shelf.cs", "Salt", "Silk")
        .dotnet(
            Sdk::Ten,
            &format!("{single} -o compressed -p:CompressBundle=true"),
        )
        .dotnet(Sdk::Ten, "pack Bookshelf -o packed -p:PackAsTool=true")
        .build()
}

fn program() -> String {
    format!("Bookshelf{}", std::env::consts::EXE_SUFFIX)
}

#[test]
fn a_launcher_is_followed_to_its_dll() {
    let scratch = Scratch::new();
    scratch
        .scan(output("Bookshelf").join(program()), &[])
        .assert_is_sample("Bookshelf.dll");
    scratch.copy(&output("Bookshelf").join(program()), "in/renamed");
    scratch
        .run(&["in/renamed", "out"])
        .assert_fails(1, &["launcher for", "Bookshelf.dll, which is missing"]);
    scratch.copy(
        &output("Bookshelf").join("Bookshelf.dll"),
        "in/Bookshelf.dll",
    );
    scratch
        .scan("in/renamed", &[])
        .assert_is_sample("Bookshelf.dll");
}

#[test]
fn a_single_file_is_read_plain_or_compressed() {
    let size = |folder: &str| {
        published()
            .join(folder)
            .join(program())
            .metadata()
            .unwrap()
            .len()
    };
    assert!(size("compressed") < size("plain") / 3 * 2);
    for folder in ["plain", "compressed"].map(|folder| published().join(folder)) {
        for input in [folder.join(program()), folder.clone()] {
            let scanned = Scratch::new().scan(&input, &["--strict", "--details"]);
            scanned.assert_is_sample(&format!("{}/Bookshelf.dll", program()));
            assert_eq!(scanned.field("SourceFile")[0], "CatalogTools.cs");
        }
        let ran = Scratch::new().run(&["methods", folder.join(program()).to_str().unwrap()]);
        assert_has(&ran.stdout, &["Bookshelf.LoanTools.LendBook"]);
    }
}

#[test]
fn a_truncated_single_file_is_named() {
    let scratch = Scratch::new();
    scratch.write(
        "in/My.Server",
        &std::fs::read(published().join("plain").join(program())).unwrap()[..1 << 20],
    );
    scratch
        .run(&["in/My.Server", "out"])
        .assert_fails(1, &["My.Server", "truncated"]);
    scratch
        .run(&["in", "out", "--strict"])
        .assert_fails(2, &["My.Server", "truncated"]);
}

#[test]
fn a_package_is_read_with_its_pdb() {
    let scanned = Scratch::new().scan(
        published().join("packed/Bookshelf.1.0.0.nupkg"),
        &["--strict", "--details"],
    );
    scanned.assert_is_sample("Bookshelf.1.0.0.nupkg/tools/net10.0/any/Bookshelf.dll");
    assert_eq!(scanned.field("SourceFile")[0], "CatalogTools.cs");
}

#[test]
fn a_single_file_inside_a_package_is_read() {
    let scratch = Scratch::new();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(scratch.path("rid.nupkg")).unwrap());
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("tools/Bookshelf", stored).unwrap();
    std::io::copy(
        &mut std::fs::File::open(published().join("compressed").join(program())).unwrap(),
        &mut zip,
    )
    .unwrap();
    zip.finish().unwrap();
    scratch
        .scan("rid.nupkg", &["--strict"])
        .assert_is_sample("rid.nupkg/tools/Bookshelf/Bookshelf.dll");
}

#[test]
fn damage_to_a_bundles_manifest_never_crashes() {
    let bundle = std::fs::read(published().join("compressed").join(program())).unwrap();
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(6));
    for _ in 0..25 {
        let mut damaged = bundle.clone();
        for _ in 0..8 {
            damaged[bundle.len() - random.usize(1..2500)] = random.u8(..);
        }
        scratch.write("app", damaged);
        let ran = scratch.run(&["app", "out"]);
        assert!(ran.code <= 1, "{ran:?}");
    }
}

//! `methods` on every kind of C# declaration.

use std::path::Path;

use kit::{Fixture, Sdk};

use super::{case, output};
use crate::run::{Scratch, assert_has};

fn methods(dll: &Path, filters: &[&str]) -> String {
    let ran = Scratch::new().run(&[&["methods", dll.to_str().unwrap()], filters].concat());
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    ran.stdout
}

#[test]
fn signatures_read_as_they_were_written() {
    insta::assert_snapshot!(methods(&output("Language").join("Language.dll"), &[]));
}

#[test]
fn runtime_async_lists_as_state_machines_do() {
    let built = Fixture::new("runtime-async", &["Language"])
        .dotnet(
            Sdk::Newest,
            "build Language -o out -p:Features=runtime-async%3Don",
        )
        .build()
        .join("out/Language.dll");
    let has_machine = |dll: &Path| {
        memchr::memmem::find(&std::fs::read(dll).unwrap(), b"<LoadAsync>d__").is_some()
    };
    let classic = output("Language").join("Language.dll");
    assert!(has_machine(&classic) && !has_machine(&built));
    assert_eq!(
        methods(&built, &["--type", "Bodies"]),
        methods(&classic, &["--type", "Bodies"])
    );
}

#[test]
fn a_ready_to_run_image_is_read() {
    let framework = kit::files(&Sdk::Ten.root().join("shared/Microsoft.NETCore.App"));
    let linq = framework
        .iter()
        .find(|file| file.ends_with("System.Linq.dll"))
        .unwrap();
    let listing = methods(
        linq,
        &["--type", "System.Linq.Enumerable", "--method", "Chunk"],
    );
    assert!(
        listing.contains(
            "public static IEnumerable<TSource[]> Chunk<TSource>(this IEnumerable<TSource> source, int size)"
        )
    );
}

#[test]
fn an_async_partial_method_is_listed_with_its_line() {
    let listing = methods(
        &case("2.4.0", "async-partial").join("Case.dll"),
        &["--method", "Read"],
    );
    assert_has(
        &listing,
        &["async Task<string> Read(string id)", "Tools.cs:18"],
    );
}

//! `cargo install`, outside the checkout. Both are unoptimised builds: what is tested is what they hold.

use std::process::Command;

use crate::run::{Scratch, assert_has};

fn assert_installs(scratch: &Scratch, from: [&str; 2]) {
    let mut install = Command::new(env!("CARGO"));
    install
        .args([
            "install",
            "--locked",
            "--debug",
            "--root",
            "root",
            "--target-dir",
        ])
        .arg(kit::repo("target/install"));
    kit::run(install.args(from).current_dir(scratch.path("")));
    let mut installed = Command::new(scratch.path("root/bin/mcp-discover"));
    assert_has(
        &kit::run(installed.args(["in", "out"]).current_dir(scratch.path(""))),
        &["4 tools"],
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn from_git() {
    assert_installs(
        &Scratch::with_sample(),
        ["--git", &format!("file://{}", kit::repo("").display())],
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn from_the_packaged_crate() {
    let scratch = Scratch::with_sample();
    let name = concat!("mcp-discover-", env!("CARGO_PKG_VERSION"));
    let mut package = Command::new(env!("CARGO"));
    package
        .args(["package", "--no-verify", "--allow-dirty", "--target-dir"])
        .arg(scratch.path("target"));
    kit::run(package.current_dir(kit::repo("")));
    kit::run(
        Command::new("tar")
            .args(["xzf", &format!("target/package/{name}.crate")])
            .current_dir(scratch.path("")),
    );
    assert_installs(&scratch, ["--path", name]);
}

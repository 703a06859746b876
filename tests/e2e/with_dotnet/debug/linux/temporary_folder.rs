//! Launches for which `TMPDIR` is unset or useless.

use std::process::Command;

use serde_json::json;

use super::super::programs::on_ten;
use super::super::wire::Wire;
use crate::run::{BINARY, assert_has};

#[test]
fn a_launch_works_or_names_its_temporary_folder() {
    let works = [None, Some("")].map(|folder| (folder, true));
    let fails = [Some("/no/such/folder"), Some("/proc")].map(|folder| (folder, false));
    for (folder, is_usable) in works.into_iter().chain(fails) {
        for is_the_servers in [true, false] {
            let mut server = Command::new(BINARY);
            server.arg("debug").env_remove("TMPDIR");
            let mut arguments = on_ten().launch_arguments(&["exit", "3"]);
            match folder {
                Some(folder) if is_the_servers => drop(server.env("TMPDIR", folder)),
                Some(folder) => arguments["env"]["TMPDIR"] = folder.into(),
                None => {}
            }
            let mut wire = Wire::of(&mut server);
            let launched = wire.call("debug_launch", &arguments);
            if is_usable {
                assert_eq!(
                    wire.call("continue", &json!({}))["structuredContent"]["exitCode"],
                    3,
                    "{launched}"
                );
            } else {
                assert_has(
                    &launched.to_string(),
                    &["temporary folder", folder.unwrap(), "Set TMPDIR"],
                );
            }
        }
    }
}

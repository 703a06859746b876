//! The scan of a saved contract or reply, of which only the reference can be written.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::contracts;
use crate::discovery::contract::{Options, file, reply};
use crate::discovery::model::Server;
use crate::discovery::scenario::Scenario;

/// What the files of a server are called when it comes through a pipe, which has no name of its own.
const PIPED_NAME: &str = "server";

/// Reads the server of a saved contract or reply. It is named as its file is, without the file's ending.
pub fn read(path: &Path, scenario: Option<&Scenario>) -> Result<Server> {
    let options = Options {
        scenario,
        ..Options::default()
    };
    let mut server = contracts::read_only_server(path, options)?;
    if reply::is_pipe(path) {
        PIPED_NAME.clone_into(&mut server.name);
    } else if path.file_name().is_some_and(|name| *name == *server.name) {
        server.name = without_ending(&server.name);
    }
    Ok(server)
}

fn without_ending(file_name: &str) -> String {
    match file_name.strip_suffix(&file::name("", None)) {
        Some(stem) => stem.to_owned(),
        None => PathBuf::from(file_name)
            .with_extension("")
            .display()
            .to_string(),
    }
}

//! Our name in a client's file, and the command by which the client starts us.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::clients::Scope;

/// The name of this program, and of its server in a client's file.
pub const NAME: &str = "mcp-discover";

/// The command that starts this program. A project's file is shared, so there the bare name is better if it works.
pub fn own_command(scope: Scope) -> Result<String> {
    let own = std::env::current_exe().context("cannot find this program's own file")?;
    let is_own =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().ok() == own.canonicalize().ok();
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders)
        .map(|folder| {
            folder
                .join(NAME)
                .with_extension(std::env::consts::EXE_EXTENSION)
        })
        .find(is_own);
    if on_path.is_some() && scope == Scope::Project {
        return Ok(NAME.to_owned());
    }
    // A link to the program is preferred, since it stays when the tool is updated and the file behind it does not.
    let as_typed = std::env::args_os()
        .next()
        .and_then(|typed| std::path::absolute(typed).ok())
        .filter(is_own);
    let path = on_path.or(as_typed).unwrap_or(own);
    Ok(path.to_string_lossy().into_owned())
}

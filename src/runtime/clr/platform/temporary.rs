//! Where our own temporary files go.

use std::path::PathBuf;

use super::temporary_folder_named;

/// The folder for our own temporary files. An empty `TMPDIR` counts as none.
pub fn own_temporary_folder() -> PathBuf {
    let folder = std::env::temp_dir();
    if folder.as_os_str().is_empty() {
        return temporary_folder_named(None);
    }
    folder
}

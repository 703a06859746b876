//! Keeps a launched program from using its own ReadyToRun code, which is optimized whatever a debugger asks for.

use std::path::Path;

use crate::program::Content;
use crate::program::origins::{Origin, Origins};
use crate::program::start::Start;
use crate::runtime::modules::has_framework_name;

/// The runtime compiles the assemblies that this variable lists from their IL.
const EXCLUDE_LIST: &str = "DOTNET_ReadyToRunExcludeList";

/// Lists the program's precompiled assemblies for the runtime, unless the user has set that list.
pub fn exclude_own_code(start: &mut Start) {
    if start.environment.contains_key(EXCLUDE_LIST) || std::env::var_os(EXCLUDE_LIST).is_some() {
        return;
    }
    let names = precompiled_assemblies(&start.program);
    if !names.is_empty() {
        let list = names.join(";");
        start.environment.insert(EXCLUDE_LIST.to_owned(), list);
    }
}

/// The names of the precompiled assemblies beside or inside a program, apart from the framework's.
fn precompiled_assemblies(program: &Path) -> Vec<String> {
    let mut origins = Origins::new(program);
    origins.note(program);
    let mut names = Vec::new();
    for file in origins.assemblies() {
        let path = file.name();
        let is_framework = match origins.of(path) {
            Origin::Runtime => true,
            Origin::Project => false,
            Origin::Package | Origin::Unlisted => has_framework_name(path),
        };
        if !is_framework
            && let Ok(Content::Managed(image)) = file.content()
            && matches!(image.is_precompiled(), Ok(true))
        {
            names.extend(
                path.file_stem()
                    .map(|name| name.to_string_lossy().into_owned()),
            );
        }
    }
    names
}

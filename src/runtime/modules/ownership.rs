//! Whose code an assembly is: the user's, a package's or the framework's.

use std::cell::RefCell;
use std::path::Path;

use crate::program::origins::{Origin, Origins};
use crate::support::text;

/// How the assemblies are named that .NET also ships as packages, and those of its test host. These names also tell
/// the framework where no `deps.json` is at hand, as with the dump of a self-contained program.
const FRAMEWORK_FAMILIES: [&str; 15] = [
    "System.",
    "Microsoft.AspNetCore.",
    "Microsoft.Bcl.",
    "Microsoft.CSharp.",
    "Microsoft.Extensions.",
    "Microsoft.JSInterop.",
    "Microsoft.Net.Http.",
    "Microsoft.TestPlatform.",
    "Microsoft.Testing.",
    "Microsoft.VisualBasic.",
    "Microsoft.VisualStudio.TestPlatform.",
    "Microsoft.Win32.",
    "mscorlib.",
    "netstandard.",
    "testhost.",
];

/// Whether a file is named as one of the assemblies that are parts of .NET wherever they lie.
pub fn has_framework_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut families = FRAMEWORK_FAMILIES.iter();
    families.any(|prefix| name.starts_with(prefix))
}

/// What all the modules of one target share.
pub(super) struct Ownership {
    pub origins: RefCell<Origins>,
    /// The names of the modules that the user has claimed as their own.
    claimed: RefCell<Vec<String>>,
}

impl Ownership {
    pub fn new(executable: &Path) -> Self {
        Self {
            origins: RefCell::new(Origins::new(executable)),
            claimed: RefCell::default(),
        }
    }

    pub fn origin_of(&self, path: &Path) -> Origin {
        self.origins.borrow_mut().of(path)
    }

    pub fn is_claimed(&self, path: &Path) -> bool {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let claimed = self.claimed.borrow();
        claimed.iter().any(|name| matches(name, &file_name))
    }

    /// Replaces the claimed names. Gives a sentence for each that matches no file, whether loaded or within reach.
    pub fn claim(&self, names: Vec<String>, mut files: Vec<String>) -> Vec<String> {
        if !names.is_empty() {
            for file in self.origins.borrow().assemblies() {
                let name = file.name().file_name().unwrap_or_default();
                files.push(name.to_string_lossy().into_owned());
            }
        }
        let is_unmatched = |name: &&String| !files.iter().any(|file| matches(name, file));
        let unmatched = names.iter().filter(is_unmatched);
        let warnings = unmatched.map(|name| no_match(name, &files)).collect();
        self.claimed.replace(names);
        warnings
    }
}

/// Whether a name stands for a file. It may lack `.dll`, or end in `*`. Letter case does not matter.
fn matches(name: &str, file_name: &str) -> bool {
    let (name, file_name) = (name.trim().to_lowercase(), file_name.to_lowercase());
    match name.strip_suffix('*') {
        Some(start) => file_name.starts_with(start),
        None => file_name == name || file_name.strip_suffix(".dll") == Some(&name),
    }
}

fn no_match(name: &str, files: &[String]) -> String {
    const NAME_LIMIT: usize = 100;
    let name = text::shorten(name, NAME_LIMIT);
    let stems = files
        .iter()
        .map(|file| file.trim_end_matches(".dll").to_owned());
    let nearest = text::nearest(stems, |stem| (name.clone(), stem.to_owned()));
    let hint = if nearest.is_empty() {
        String::new()
    } else {
        format!(" (nearest: {})", nearest.join(", "))
    };
    format!("`{name}` matches no module that is loaded or lies beside one{hint}")
}

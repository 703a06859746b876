//! The namespaces, static types and aliases that are in scope in a frame.

use anyhow::Result;

use crate::metadata::ecma::Token;
use crate::metadata::pdb::Import;
use crate::runtime::inspect::frame::Frame;

/// The namespaces that nearly every file uses. They stand in for the `using` directives where there is no PDB.
pub const USUAL_NAMESPACES: [&str; 6] = [
    "System",
    "System.Collections.Generic",
    "System.Linq",
    "System.IO",
    "System.Threading",
    "System.Threading.Tasks",
];

/// How many of a method's import scopes lie outside every namespace: the file's and the assembly's.
const OUTER_SCOPES: usize = 2;

/// The levels at which a name is looked up, from the method's own namespace out to the global one.
#[derive(Default)]
pub struct Imports {
    pub levels: Vec<Level>,
}

/// A namespace around the method, with the directives that were written directly in it.
pub struct Level {
    /// It is empty for the global namespace.
    pub namespace: String,
    directives: Vec<Import>,
}

impl Imports {
    pub fn of(frame: &Frame) -> Result<Self> {
        let assembly = frame.module.assembly()?;
        let types = assembly.nesting(assembly.declaring_type(frame.method)?)?;
        let mut namespace = String::new();
        if let Some(outermost) = types.last() {
            namespace =
                String::from_utf8_lossy(assembly.short_name(outermost.token())?.0).into_owned();
        }
        let mut namespaces = vec![namespace.as_str()];
        namespaces.extend(
            namespace
                .rmatch_indices('.')
                .map(|(dot, _)| &namespace[..dot]),
        );
        if !namespace.is_empty() {
            namespaces.push("");
        }

        let mut inner = match frame.module.pdb() {
            Some(pdb) => pdb.imports(frame.method)?,
            None => vec![
                USUAL_NAMESPACES
                    .map(|name| Import::Namespace(name.to_owned()))
                    .into(),
            ],
        };
        let mut outer = inner
            .split_off(inner.len().saturating_sub(OUTER_SCOPES))
            .concat();
        // The PDB does not say which namespace a scope belongs to. Each declaration is taken to add one part.
        let mut inner = inner.into_iter();
        let mut levels = Vec::new();
        for namespace in namespaces {
            let mut directives = inner.next().unwrap_or_default();
            if namespace.is_empty() {
                directives.append(&mut outer);
            }
            let namespace = namespace.to_owned();
            levels.push(Level {
                namespace,
                directives,
            });
        }
        Ok(Self { levels })
    }
}

impl Level {
    /// The namespaces of its plain `using` directives.
    pub fn used_namespaces(&self) -> impl Iterator<Item = &str> {
        self.directives
            .iter()
            .filter_map(|directive| match directive {
                Import::Namespace(namespace) => Some(namespace.as_str()),
                _ => None,
            })
    }

    /// The types of its `using static` directives.
    pub fn static_types(&self) -> impl Iterator<Item = Token> {
        self.directives
            .iter()
            .filter_map(|directive| match directive {
                Import::Static(ty) => Some(*ty),
                _ => None,
            })
    }

    /// The directive that declares this alias.
    pub fn alias(&self, name: &str) -> Option<&Import> {
        self.directives.iter().find(|directive| match directive {
            Import::NamespaceAlias { alias, .. } | Import::TypeAlias { alias, .. } => alias == name,
            Import::Namespace(_) | Import::Static(_) => false,
        })
    }
}

/// A name with its namespace, which may be the global one.
pub fn qualified(namespace: &str, name: &str) -> String {
    if namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

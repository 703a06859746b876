//! What a scan found.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Kind, Server, SourceLine, Warning};

/// The result of a scan: the marked members of each assembly, and the contract of each server.
pub struct Catalog {
    /// The input, made absolute.
    pub input: PathBuf,
    /// The assemblies that have marked members, in the order of their paths.
    pub assemblies: Vec<CatalogAssembly>,
    /// The servers that have a contract, in the order of their names.
    pub servers: Vec<Server>,
    /// The names, in lower case, of the assemblies that have no contract because a server's holds their items.
    pub libraries: BTreeSet<String>,
    /// Whether a server has no contract because its builds differ.
    pub lacks_contract: bool,
    pub warnings: Vec<Warning>,
    pub tally: Tally,
}

/// What a scan looked at.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Files and entries that were opened, whatever they proved to be. A container is not counted.
    pub opened: usize,
    /// Managed assemblies that were read.
    pub assemblies: usize,
    /// Native libraries and programs that were passed over.
    pub native: usize,
    /// Files and folders that could not be read.
    pub unreadable: usize,
}

/// An assembly that has marked members.
pub struct CatalogAssembly {
    /// The absolute path. For an entry of a bundle or package, that is the container's path, a slash, and the entry's.
    pub path: String,
    /// The path from the input folder, or from the folder of an input file.
    pub relative_path: String,
    pub classes: Vec<Class>,
}

/// A class that has marked methods.
pub struct Class {
    /// The reflection name.
    pub type_name: String,
    pub kind: Kind,
    pub description: Option<String>,
    pub audiences: Vec<String>,
    pub members: Vec<Member>,
}

/// A method that is marked as a tool, a prompt or a resource.
#[derive(Clone, PartialEq)]
pub struct Member {
    pub method_name: String,
    pub kind: Kind,
    /// The name that is written in the attribute, trimmed.
    pub name: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub audiences: Vec<String>,
    pub details: Details,
    /// Where the method's code starts.
    pub source: Option<SourceLine>,
}

/// What the official SDK makes of a member.
#[derive(Clone, PartialEq)]
pub struct Details {
    pub wire_name: String,
    /// The name by which a function breakpoint means just this method.
    pub breakpoint_name: String,
    pub parameters: Vec<Parameter>,
    pub hints: Hints,
    pub uri_template: Option<String>,
    pub mime_type: Option<String>,
}

/// A parameter of a marked method.
#[derive(Clone, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// The type, as C# writes it.
    pub type_name: String,
    pub description: Option<String>,
    /// The default value, as C# writes it.
    pub default: Option<String>,
    /// Whether the SDK or the server's container surely supplies the value.
    pub injected: bool,
}

/// A tool's hints, where they were written.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Hints {
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
}

impl Catalog {
    /// Whether nothing is marked, and no contract lists anything.
    pub fn is_empty(&self) -> bool {
        self.assemblies.is_empty()
            && self
                .servers
                .iter()
                .all(|server| server.contract.items().next().is_none())
    }

    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.assemblies
            .iter()
            .flat_map(|assembly| &assembly.classes)
    }

    /// Counts the members of one kind, whatever their class's kind.
    pub fn count(&self, kind: Kind) -> usize {
        self.classes()
            .flat_map(|class| &class.members)
            .filter(|member| member.kind == kind)
            .count()
    }
}

impl Class {
    /// Whether two builds of a class agree. Where their code lies does not matter.
    pub fn is_like(&self, other: &Self) -> bool {
        let without_source = |member: &Member| Member {
            source: None,
            ..member.clone()
        };
        let our_members = self.members.iter().map(without_source);
        let their_members = other.members.iter().map(without_source);
        self.type_name == other.type_name
            && self.kind == other.kind
            && self.description == other.description
            && self.audiences == other.audiences
            && our_members.eq(their_members)
    }
}

impl Hints {
    /// Each hint that was written, by the name of the attribute's property.
    pub fn written(self) -> impl Iterator<Item = (&'static str, bool)> {
        let all = [
            ("ReadOnly", self.read_only),
            ("Destructive", self.destructive),
            ("Idempotent", self.idempotent),
            ("OpenWorld", self.open_world),
        ];
        all.into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }
}

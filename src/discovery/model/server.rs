//! A server's contract, with what its code says besides.

use std::collections::BTreeMap;

use super::{Contract, Kind, List, SourceLine};

pub struct Server {
    /// The assembly's name.
    pub name: String,
    pub path: String,
    /// The version of the MCP SDK, if it uses one.
    pub sdk: Option<String>,
    pub contract: Contract,
    /// Empty unless they were asked for.
    pub facts: Facts,
}

#[derive(Default)]
pub struct Facts {
    /// By list and key.
    pub origins: BTreeMap<(List, String), Origin>,
    /// Items that an earlier one of the same key hides.
    pub hidden: Vec<(List, String, CodeLocation)>,
    pub unregistered: Vec<Unregistered>,
    /// Registrations that find no member, with what they search.
    pub empty_registrations: Vec<(Kind, String, CodeLocation)>,
    /// Where the stdio transport is chosen.
    pub stdio: Option<CodeLocation>,
    /// Whether the host's console logger is left writing to standard output.
    pub logs_to_stdout: bool,
    /// Writes to standard output on every way to a stdio server's start.
    pub early_writes: Vec<CodeLocation>,
    pub redirects_stdout: bool,
    pub has_authorization_filters: bool,
    /// Whether start-up code was found, without which the facts above say nothing.
    pub has_startup: bool,
    pub instructions: Option<CodeLocation>,
    /// The constant patterns of `MapMcp`, and the constant prefixes of `MapGroup`, in their order.
    pub routes: Vec<String>,
    pub route_groups: Vec<String>,
}

/// A place in the code.
#[derive(Clone, Default, PartialEq)]
pub struct CodeLocation {
    /// `Namespace.Class.Method`.
    pub method: String,
    pub source: Option<SourceLine>,
}

/// Replaced by [`CodeLocation`].
pub type Place = CodeLocation;

/// The method behind an item.
#[derive(Default)]
pub struct Origin {
    pub place: CodeLocation,
    pub parameters: Vec<Argument>,
    pub returns_text: bool,
    pub has_authorize: bool,
    /// Why the SDK throws when it builds the item.
    pub throws: Vec<String>,
    /// Types that cannot be serialized without reflection.
    pub lacks_metadata: Vec<String>,
    /// Enums that the registration's serializer options turn into numbers.
    pub numeric_enums: Vec<String>,
    /// Whether null members are written in results.
    pub writes_nulls: bool,
    /// The C# members of the result, by their names on the wire.
    pub result_members: BTreeMap<String, String>,
    pub reaches: Vec<Reach>,
}

impl Origin {
    /// Where the method's code starts, if a PDB tells.
    pub fn source(&self) -> Option<&SourceLine> {
        self.place.source.as_ref()
    }
}

pub struct Argument {
    pub name: String,
    /// In C#.
    pub type_name: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The caller gives it.
    Given {
        is_nullable: bool,
        is_required: bool,
    },
    /// The SDK or the container gives it.
    Injected,
    /// The container may or may not give it.
    Undecided,
    /// It holds data, but the container claims its type.
    Claimed,
    /// It looks like a service, but nothing registers it, so it is in the schema.
    Unregistered,
}

/// A class whose marked methods no registration finds.
pub struct Unregistered {
    pub kind: Kind,
    pub class: String,
    pub methods: Vec<CodeLocation>,
    /// Whether its assembly is searched, so that only the class attribute is missing.
    pub lacks_mark: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    Stdout,
    FileWrite,
    FileDelete,
    /// Saving to a database, or an HTTP PUT, PATCH or DELETE.
    RemoteWrite,
    Process,
    Sql,
    Network,
}

/// The shortest chain of calls from an item's method to a capability.
pub struct Reach {
    pub capability: Capability,
    /// It starts at the item's method and ends at the framework's.
    pub chain: Vec<String>,
    /// The last call in the program's own code.
    pub source: Option<SourceLine>,
}

/// What a server makes of a marked method, beyond what the method alone tells.
pub struct Reading {
    pub type_name: String,
    pub method_name: String,
    /// Each parameter's name, and whether the SDK or the container surely supplies it.
    pub parameters: Vec<(String, bool)>,
    /// A resource's URI or template.
    pub uri: Option<String>,
}

//! What the interpreter learns of a server.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::rc::Rc;

use super::reach::name_in_source;
use crate::discovery::declaration::{Definition, Property, Services, Setting};
use crate::discovery::model::{CodeLocation, Culprit, Kind, LoggingFault, Part, Transport};
use crate::discovery::reflection::{Callee, Method, Ty};
use crate::discovery::schema::Serializer;
use crate::metadata::ecma::il::{self, op};

/// One instruction of one method.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub method: Method,
    pub offset: u32,
}

impl Site {
    /// The instruction's position in the source code.
    pub fn place(&self) -> CodeLocation {
        self.method.place(Some(self.offset))
    }

    /// The call that the instruction makes, as a finding points at it.
    pub fn call(&self) -> Culprit {
        let name = self.callee().map(|callee| name_in_source(&callee));
        Culprit {
            location: self.place(),
            part: name.map(Part::Call).unwrap_or_default(),
        }
    }

    fn callee(&self) -> Option<Rc<Callee>> {
        let module = self.method.module();
        let instructions = module.read(il::decode(&module.body(self.method.id)))?;
        let instruction = instructions
            .iter()
            .find(|each| each.offset == self.offset)?;
        let is_call = matches!(instruction.opcode, op::CALL | op::CALLVIRT | op::NEWOBJ);
        let token = instruction.token().filter(|_| is_call)?;
        module.callee(token, self.method.generics())
    }
}

/// A call in which the framework or a library adds services of its own to a collection.
pub struct LibraryCall {
    pub callee: Rc<Callee>,
    pub site: Site,
}

/// A console logger that writes to standard output, with the call at fault.
pub struct StdoutLog {
    pub site: Site,
    pub fault: LoggingFault,
}

/// A server at the moment when a client may ask for its lists.
#[derive(Clone, PartialEq)]
pub struct Served {
    /// A number that differs between hosts which are made in different places. Those are the modes of a program.
    pub origin: u64,
    /// The instruction that starts the server.
    pub site: Site,
    /// The items by kind, and those of one kind in the order in which they are registered.
    pub items: Vec<Listed>,
    pub gaps: Vec<Gap>,
    pub instructions: Setting,
    pub protocol: Setting,
    /// Its name and version. `None` if it leaves them to the SDK.
    pub identity: Option<(Setting, Setting)>,
    /// Every transport that it may use.
    pub transports: BTreeSet<Transport>,
    /// `None` unless it may serve HTTP and the answer is constant.
    pub is_stateless: Option<bool>,
    /// Whether it is known to serve HTTP only to clients that keep a session.
    pub needs_sessions: bool,
    /// What its container holds, if it has one.
    pub services: Option<Rc<Services>>,
    /// Whether `AddAuthorizationFilters` may be in force.
    pub filters_by_authorization: bool,
    /// Whether `WithMcpApps` is in force, if that is known.
    pub has_apps: Option<bool>,
}

impl Served {
    /// Whether two servers are equal, apart from the order of their items.
    pub(super) fn is_same_in_any_order(&self, other: &Self) -> bool {
        let without_items = |server: &Self| Self {
            items: Vec::new(),
            ..server.clone()
        };
        self.items.len() == other.items.len()
            && self.items.iter().all(|item| other.items.contains(item))
            && without_items(self) == without_items(other)
    }
}

/// An item in a server's collection.
#[derive(Clone, PartialEq)]
pub struct Listed {
    pub definition: Rc<Definition>,
    /// Whether the item is in the collection on every path.
    pub is_certain: bool,
    /// The instruction that registers the item.
    pub site: Site,
    /// What start-up code has set on its `Protocol*` object.
    pub edits: BTreeMap<Property, Setting>,
    /// The item whose input schema start-up code has copied into this one.
    pub input_from: Option<Rc<Definition>>,
    /// Whether an object of the program's own class stands between it and the server.
    pub is_wrapped: bool,
    /// The call that was given it and is not followed, if there is one.
    pub escape: Option<Gap>,
}

/// Something that start-up code does to a server, and that is not followed.
#[derive(Clone, PartialEq)]
pub struct Gap {
    pub scope: Scope,
    pub cause: Cause,
    pub site: Site,
}

/// What a gap puts in doubt.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everything,
    /// Which items of a kind there are.
    Membership(Kind),
    /// Which items of a kind there are, and every property of each.
    Items(Kind),
    /// One property of any item of a kind.
    Property(Kind, Property),
    Instructions,
    Protocol,
    /// The name, the version, and whether HTTP is stateless.
    Identity,
}

/// Why there is a gap.
#[derive(Clone, PartialEq)]
pub enum Cause {
    /// The program's own handler answers a request for a list.
    Handler,
    /// A filter sees the answer to a request for a list.
    Filter,
    /// A filter may rewrite any JSON-RPC message.
    MessageFilter,
    /// The classes that are searched for marked methods are not constant.
    UnknownClasses(Rc<Serializer>),
    /// The items that are registered are not constant.
    UnknownItems,
    /// An object of the program's own class says what is listed.
    OwnClass,
    /// This class is registered, and its assembly is not at hand.
    MissingClass(Ty),
    /// The server's objects are given to this method, which is not followed.
    Escape(Rc<str>),
    /// An object is changed, and it is not known which.
    UnknownTarget,
    /// The result depends on what .NET does not fix, such as the order of a hash table.
    Order,
    /// A loop changes what the query that it walks gives.
    ChangedQuery,
    /// The program has the code for a server, and no path through it is seen to start one.
    NeverStarted,
    /// A limit of the interpreter was reached.
    TooLong,
}

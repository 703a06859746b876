//! What one call does with one field of its object.

use std::rc::Rc;

use crate::discovery::flow::framework::class_name;
use crate::discovery::reflection::{Callee, FieldReference};

/// One thing that an instruction does with a field, or with the collection or the lock in that field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    /// Asks a collection for its size, or for one key.
    Lookup,
    Assign,
    /// Assigns an object that is just made or that is kept elsewhere, as a lazy getter does.
    AssignLazily,
    Put,
    /// Puts a value under a key or at an index. It counts as a [`Self::Put`] too.
    Store,
    Take,
    Clear,
    Lock,
    /// Hands the collection or the field's address to code that may do anything with it.
    Share,
}

/// All the accesses to one field, in a method and in the methods that it calls.
#[derive(Clone)]
pub(super) struct Usage {
    /// The field of the method's own object. The accesses may be to a field of the object that it holds.
    pub field: Rc<FieldReference>,
    /// The first access in the order of the code.
    pub first: Access,
    /// The set of the accesses, with a bit for each kind.
    kinds: u16,
    /// How many places change the field or take the lock, counted up to two. A helper counts once for each call.
    pub changes: u8,
    /// Whether a change may run several times in one call.
    pub has_repeated_change: bool,
    /// Whether any access may.
    pub is_repeated: bool,
    /// Whether a change is under a condition or in a helper.
    pub has_indirect_change: bool,
    pub reads_directly: bool,
    pub reads_in_helper: bool,
    /// Where the last change and the last read are, if there are any.
    last_change: Option<Position>,
    last_read: Option<Position>,
    /// Whether a read follows a change on all the same paths.
    pub reads_own_change: bool,
}

/// Where in a method an access is.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Unconditional,
    /// In the conditional block that ends at this offset.
    Block(u32),
}

/// The circumstances of an access, or of a call that leads to some.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub is_repeated: bool,
    /// The end of the conditional block that it is in, if it is in one.
    pub block: Option<u32>,
    pub is_in_helper: bool,
}

impl Access {
    fn bit(self) -> u16 {
        1 << self as u16
    }

    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::Lookup | Self::Take)
    }

    /// What a method of the framework's does to the object that it is called on, in order.
    pub fn of_call(callee: &Callee, drops_result: bool) -> &'static [Self] {
        let owner = callee.owner.name();
        let name = callee.name.strip_suffix("Async").unwrap_or(&callee.name);
        let is_collection = (owner.starts_with("System.Collections.")
            && !owner.contains("Immutable"))
            || owner.starts_with("Microsoft.Extensions.Caching.Memory.")
            || owner.starts_with("System.Text.Json.Nodes.")
            || owner == "System.Text.StringBuilder";
        match (class_name(&callee.owner), name) {
            ("Monitor" | "Lock", "Enter" | "TryEnter" | "EnterScope")
            | ("SemaphoreSlim", "Wait")
            | ("ReaderWriterLockSlim", "EnterWriteLock") => &[Self::Lock],
            ("Monitor" | "Lock", "Exit") | ("SemaphoreSlim", "Release") => &[],
            ("Interlocked", "Read") | ("Volatile", "Read") => &[Self::Read],
            ("Interlocked", _) => &[Self::Read, Self::Assign],
            ("Volatile", "Write") => &[Self::Assign],
            ("Enumerable", "Any" | "Count" | "Contains") => &[Self::Lookup],
            ("CollectionExtensions", "GetValueOrDefault") => &[Self::Lookup],
            ("CollectionsMarshal" | "Array" | "MemoryExtensions", _) => &[Self::Share],
            _ if !is_collection => &[Self::Read],
            ("HashSet" | "SortedSet" | "ISet", "Add") if !drops_result => {
                &[Self::Lookup, Self::Put]
            }
            (_, "Clear") => &[Self::Clear],
            (_, "TryAdd" | "GetOrAdd" | "AddOrUpdate" | "GetOrCreate") => {
                &[Self::Lookup, Self::Put]
            }
            // One call of these puts several things, or starts a chain of calls that do.
            (_, "AddRange") => &[Self::Put, Self::Put],
            ("StringBuilder", _) if name.starts_with("Append") => &[Self::Put, Self::Put],
            (_, "set_Item") => &[Self::Store],
            (_, "Add") if callee.parameters.len() == 2 => &[Self::Store],
            (_, "Enqueue" | "Push" | "Set" | "UnionWith") => &[Self::Put],
            _ if ["Add", "Append", "Insert"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                &[Self::Put]
            }
            (_, "Dequeue" | "TryDequeue" | "Pop" | "TryPop" | "TryTake" | "TryRemove") => {
                &[Self::Take]
            }
            _ if name.starts_with("Remove") => &[Self::Take],
            (_, "get_Count" | "Contains" | "ContainsKey" | "TryGetValue") => &[Self::Lookup],
            _ => &[Self::Read],
        }
    }
}

impl Usage {
    /// The usage that is one access.
    pub fn of(field: &Rc<FieldReference>, access: Access) -> Self {
        let is_change = !matches!(access, Access::Read | Access::Lookup | Access::Share);
        let implied = if access == Access::Store {
            Access::Put
        } else {
            access
        };
        Self {
            field: field.clone(),
            first: access,
            kinds: access.bit() | implied.bit(),
            changes: is_change.into(),
            has_repeated_change: false,
            is_repeated: false,
            has_indirect_change: false,
            reads_directly: access.is_read(),
            reads_in_helper: false,
            last_change: is_change.then_some(Position::Unconditional),
            last_read: access.is_read().then_some(Position::Unconditional),
            reads_own_change: false,
        }
    }

    /// The same usage, as a method sees it that gets to it in these circumstances.
    pub fn within(mut self, context: Context) -> Self {
        let has_change = self.changes > 0;
        self.is_repeated |= context.is_repeated;
        self.has_repeated_change |= has_change && context.is_repeated;
        self.has_indirect_change |= has_change && (context.block.is_some() || context.is_in_helper);
        // The blocks of a method that is called say nothing of those of its caller.
        for position in [&mut self.last_change, &mut self.last_read] {
            let outer = context
                .block
                .map_or(Position::Unconditional, Position::Block);
            *position = (*position == Some(Position::Unconditional)).then_some(outer);
        }
        if context.is_in_helper {
            self.reads_in_helper |= std::mem::take(&mut self.reads_directly);
        }
        self
    }

    /// Adds the accesses that come after these.
    pub fn append(&mut self, later: &Self) {
        self.reads_own_change |= later.reads_own_change
            || (self.last_change.is_some() && self.last_change == later.last_read);
        self.last_change = later.last_change.or(self.last_change);
        self.last_read = later.last_read.or(self.last_read);
        self.kinds |= later.kinds;
        self.changes = (self.changes + later.changes).min(2);
        self.has_repeated_change |= later.has_repeated_change;
        self.is_repeated |= later.is_repeated;
        self.has_indirect_change |= later.has_indirect_change;
        self.reads_directly |= later.reads_directly;
        self.reads_in_helper |= later.reads_in_helper;
    }

    /// Whether there is an access of any of these kinds.
    pub fn has(&self, accesses: &[Access]) -> bool {
        accesses.iter().any(|access| self.kinds & access.bit() != 0)
    }

    /// Whether the field, or the collection in it, is changed.
    pub fn is_change(&self) -> bool {
        self.changes > 0 && !self.has(&[Access::Lock])
    }

    /// Whether the call reads what the field held before the call, and puts nothing there itself.
    pub fn only_consumes(&self) -> bool {
        self.first.is_read()
            && !self.has(&[
                Access::Assign,
                Access::AssignLazily,
                Access::Put,
                Access::Share,
            ])
    }
}

//! The private fields of the framework and of the compilers that the heap reader depends on.
//!
//! Each is known by its declaring type as well as its name, since a user's class may have a field of any name.

use super::type_cache::Field;
use crate::runtime::clr::MethodTable;

#[derive(Clone, Copy)]
pub struct KnownField {
    owner: Owner,
    name: &'static str,
}

/// The type that must declare a field.
#[derive(Clone, Copy)]
enum Owner {
    /// The type of the core library that has this reflection name.
    Core(&'static str),
    /// Any type of the core library. This is for fields of internal types, whose names change between releases.
    AnyCoreType,
    /// The very type that is searched, and none of its bases. This is for types that a compiler generates.
    SearchedType,
}

impl KnownField {
    const fn new(owner: Owner, name: &'static str) -> Self {
        Self { owner, name }
    }

    /// Whether this is `field`, which is one of the own or inherited fields of the type `searched`.
    pub fn is(&self, field: &Field, searched: MethodTable) -> bool {
        let has_owner = match self.owner {
            Owner::Core(name) => field.core_owner_name.as_deref() == Some(name),
            Owner::AnyCoreType => field.core_owner_name.is_some(),
            Owner::SearchedType => field.owner == searched,
        };
        has_owner && field.name == self.name
    }
}

pub const TASK_TYPE: &str = "System.Threading.Tasks.Task";
pub const LOCK_TYPE: &str = "System.Threading.Lock";

const TASK: Owner = Owner::Core(TASK_TYPE);
pub const TASK_FLAGS: KnownField = KnownField::new(TASK, "m_stateFlags");
pub const TASK_ID: KnownField = KnownField::new(TASK, "m_taskId");
/// What runs when the Task completes.
pub const TASK_CONTINUATION: KnownField = KnownField::new(TASK, "m_continuationObject");
/// A runtime-async Task keeps its first `Continuation` here.
pub const TASK_STATE_OBJECT: KnownField = KnownField::new(TASK, "m_stateObject");

pub const LOCK_OWNER: KnownField = KnownField::new(Owner::Core(LOCK_TYPE), "_owningThreadId");

const LIST: Owner = Owner::Core("System.Collections.Generic.List`1");
pub const LIST_ITEMS: KnownField = KnownField::new(LIST, "_items");
pub const LIST_SIZE: KnownField = KnownField::new(LIST, "_size");

/// The state machine in the box of an async call.
pub const BOX_STATE_MACHINE: KnownField = KnownField::new(Owner::AnyCoreType, "StateMachine");
/// The promise in the pooled box of an async call that returns a ValueTask.
pub const BOX_PROMISE: KnownField = KnownField::new(Owner::AnyCoreType, "_valueTaskSource");

/// A state machine's state, as C# and Visual Basic name it.
pub const MACHINE_STATES: [KnownField; 2] = [
    KnownField::new(Owner::SearchedType, "<>1__state"),
    KnownField::new(Owner::SearchedType, "$State"),
];
/// The promise in the state machine of an async iterator.
pub const ITERATOR_PROMISE: KnownField =
    KnownField::new(Owner::SearchedType, "<>v__promiseOfValueOrEnd");

const PROMISE: Owner =
    Owner::Core("System.Threading.Tasks.Sources.ManualResetValueTaskSourceCore`1");
/// The fields in which a promise may keep what awaits it.
pub const PROMISE_CONTINUATIONS: [KnownField; 2] = [
    KnownField::new(PROMISE, "_continuationState"),
    KnownField::new(PROMISE, "_continuation"),
];

/// The path from the awaiter of a ValueTask to the object that stands behind the ValueTask.
pub const AWAITER_SOURCE: [KnownField; 2] = [
    KnownField::new(Owner::AnyCoreType, "_value"),
    KnownField::new(Owner::AnyCoreType, "_obj"),
];

/// The Task whose chain of calls a `Continuation` of .NET 11 resumes.
pub const CONTINUATION_TASK: KnownField = KnownField::new(Owner::AnyCoreType, "RuntimeAsyncTask");
/// The source of the ValueTask that a `Continuation` of .NET 11 awaits.
pub const CONTINUATION_SOURCE: KnownField = KnownField::new(Owner::AnyCoreType, "Source");

/// The fields in which a delegate or a wrapper keeps the continuation that it stands for.
pub const WRAPPED_CONTINUATIONS: [KnownField; 5] = [
    KnownField::new(Owner::AnyCoreType, "m_action"),
    KnownField::new(Owner::AnyCoreType, "m_task"),
    KnownField::new(Owner::Core("System.Delegate"), "_target"),
    KnownField::new(Owner::AnyCoreType, "_continuation"),
    KnownField::new(Owner::AnyCoreType, "_innerContinuation"),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metadata::ecma::ElementType;
    use crate::runtime::clr::FieldData;

    const DERIVED: MethodTable = MethodTable(0x1000);
    const BASE: MethodTable = MethodTable(0x2000);

    fn field(name: &str, owner: MethodTable, core_owner_name: Option<&str>) -> Field {
        Field {
            name: name.to_owned(),
            data: FieldData {
                token: 0,
                element_type: ElementType::CLASS,
                table: MethodTable::default(),
                offset: 0,
                is_static: false,
                is_per_thread: false,
            },
            owner,
            core_owner_name: core_owner_name.map(Into::into),
        }
    }

    #[test]
    fn a_field_of_the_user_is_not_taken_for_the_frameworks() {
        assert!(TASK_ID.is(&field("m_taskId", BASE, Some(TASK_TYPE)), DERIVED));
        assert!(!TASK_ID.is(&field("m_taskId", DERIVED, None), DERIVED));
        assert!(!TASK_ID.is(&field("m_taskId", BASE, Some(LOCK_TYPE)), DERIVED));
        assert!(BOX_STATE_MACHINE.is(&field("StateMachine", BASE, Some("Box`1")), DERIVED));
        assert!(!BOX_STATE_MACHINE.is(&field("StateMachine", DERIVED, None), DERIVED));
    }

    #[test]
    fn a_field_of_a_generated_type_is_not_inherited() {
        let [state, _] = MACHINE_STATES;
        assert!(state.is(&field("<>1__state", DERIVED, None), DERIVED));
        assert!(!state.is(&field("<>1__state", BASE, None), DERIVED));
    }
}

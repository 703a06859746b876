//! The private fields of the framework and of the compilers that the heap reader depends on.
//!
//! Each is known by its declaring type as well as its name, since a user's class may have a field of any name.

use super::type_cache::Field;
use crate::runtime::clr::MethodTable;

#[derive(Clone, Copy)]
pub struct KnownField {
    owner: Owner,
    pub name: &'static str,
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
    /// The type that is searched, or any of its bases. This is for the framework's types outside the core library,
    /// which their reader has already picked by name.
    PickedType,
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
            Owner::PickedType => true,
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

/// The path from a Task to the record of its exceptions.
pub const TASK_EXTRAS: KnownField = KnownField::new(TASK, "m_contingentProperties");
pub const EXTRAS_EXCEPTIONS: KnownField = core("m_exceptionsHolder");
/// Whether any code has awaited the Task or read its exception.
pub const EXCEPTIONS_OBSERVED: KnownField = core("m_isHandled");

const fn core(name: &'static str) -> KnownField {
    KnownField::new(Owner::AnyCoreType, name)
}

const fn picked(name: &'static str) -> KnownField {
    KnownField::new(Owner::PickedType, name)
}

/// The concurrent queues of the thread pool, and its array of more such queues.
pub const POOL_QUEUES: [KnownField; 2] = [core("workItems"), core("highPriorityWorkItems")];
pub const POOL_MORE_QUEUES: KnownField = core("_assignableWorkItemQueues");
/// The counter of the work items that one worker has completed: before .NET 11, and from then on.
pub const WORKER_COUNTERS: [KnownField; 2] = [
    core("threadLocalCompletionCountObject"),
    core("threadLocalCompletionCountNode"),
];
pub const COUNTER_VALUE: KnownField = core("_count");
pub const LOCAL_QUEUE_HEAD: KnownField = core("m_headIndex");
pub const LOCAL_QUEUE_TAIL: KnownField = core("m_tailIndex");
pub const QUEUE_FIRST_SEGMENT: KnownField = core("_head");
pub const SEGMENT_NEXT: KnownField = core("_nextSegment");
pub const SEGMENT_MASK: KnownField = core("_slotsMask");
/// A struct, which has the two fields after it.
pub const SEGMENT_ENDS: KnownField = core("_headAndTail");
pub const ENDS_HEAD: KnownField = core("Head");
pub const ENDS_TAIL: KnownField = core("Tail");

/// How many threads block on a `SemaphoreSlim`.
pub const SEMAPHORE_THREAD_COUNT: KnownField =
    KnownField::new(Owner::Core("System.Threading.SemaphoreSlim"), "m_waitCount");
/// The neighbours of an async waiter in the queue of its `SemaphoreSlim`.
pub const SEMAPHORE_NEIGHBOURS: [KnownField; 2] = [core("Prev"), core("Next")];

/// Before .NET 10, the ring of the operations that wait for room in a bounded channel.
pub const CHANNEL_WAITING_WRITERS: KnownField = picked("_waitingWritersTail");
pub const OPERATION_NEXT: KnownField = picked("<Next>k__BackingField");
pub const OPERATION_AWAITER: KnownField = picked("_continuationState");

const DELEGATE: Owner = Owner::Core("System.Delegate");
/// Two delegates that agree in these call the same method.
pub const DELEGATE_CODE: [KnownField; 2] = [
    KnownField::new(DELEGATE, "_methodPtr"),
    KnownField::new(DELEGATE, "_methodPtrAux"),
];
pub const DELEGATE_TARGET: KnownField = KnownField::new(DELEGATE, "_target");

const TIMER: Owner = Owner::Core("System.Threading.TimerQueueTimer");
pub const TIMER_DUE_TIME: KnownField = KnownField::new(TIMER, "_dueTime");
pub const TIMER_CALLBACK: KnownField = KnownField::new(TIMER, "_timerCallback");
pub const TIMER_STATE: KnownField = KnownField::new(TIMER, "_state");
/// The timer that a `TimerHolder` stops when it is finalized.
pub const HOLDER_TIMER: KnownField = core("_timer");
/// The object that a `PeriodicTimer` gives to its timer as the state.
pub const PERIODIC_TIMER_STATE: KnownField = core("_state");
/// The handlers of a `System.Timers.Timer`.
pub const TIMER_ELAPSED: KnownField = picked("_onIntervalElapsed");
pub const TOKEN_SOURCE_REGISTRATIONS: KnownField = KnownField::new(
    Owner::Core("System.Threading.CancellationTokenSource"),
    "_registrations",
);
pub const REGISTRATIONS_FIRST: KnownField = core("Callbacks");

pub const HTTP_POOL_MANAGER: KnownField = picked("_poolManager");
/// The host and the port that a pool connects to. It is null for the pool of a proxy.
pub const HTTP_POOL_AUTHORITY: KnownField = picked("_originAuthority");
pub const AUTHORITY_HOST: KnownField = picked("<IdnHost>k__BackingField");
pub const AUTHORITY_PORT: KnownField = picked("<Port>k__BackingField");
pub const HTTP_CONNECTION_POOL: KnownField = picked("_pool");
pub const HTTP_CONNECTION_STREAM: KnownField = picked("_stream");
pub const SSL_INNER_STREAM: KnownField = picked("_innerStream");
pub const NETWORK_STREAM_SOCKET: KnownField = picked("_streamSocket");
pub const HTTP_HANDLER_DISPOSED: KnownField = picked("_disposed");
/// It is null until the handler sends its first request.
pub const HTTP_HANDLER_CHAIN: KnownField = picked("_handler");

pub const SOCKET_HANDLE: KnownField = picked("_handle");
pub const SOCKET_IS_LISTENING: KnownField = picked("_isListening");
pub const SAFE_HANDLE_STATE: KnownField = KnownField::new(
    Owner::Core("System.Runtime.InteropServices.SafeHandle"),
    "_state",
);
/// The fields of a `SocketAsyncEventArgs`.
pub const SOCKET_OPERATION_STATE: KnownField = picked("_operating");
pub const SOCKET_OPERATION_SOCKET: KnownField = picked("_currentSocket");
pub const KESTREL_SOCKET: KnownField = picked("_socket");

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

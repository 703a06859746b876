//! Tasks and async methods.
//!
//! An async method runs straight through, as if everything that it awaits were complete. That is what its caller sees
//! if it awaits the method at once. Otherwise, what follows the first real wait races with the caller.

use std::rc::Rc;

use super::{Call, DONE, class_name};
use crate::discovery::flow::domain::{Join, State, Value};
use crate::discovery::flow::interpreter::{Machine, part_of};

/// The fields of the value that stands for a task, its awaiter or its builder.
const RESULT: &str = "result";
const EXCEPTION: &str = "exception";
const IS_PENDING: &str = "is pending";

/// What is known of the code that runs beside the current one.
#[derive(Clone, Default)]
pub struct Concurrency {
    /// If the current code runs at some later time: the state from which it was started.
    started_from: Option<Rc<State>>,
    /// The innermost running async method that its caller does not await.
    detached: Option<Detached>,
}

#[derive(Clone)]
struct Detached {
    /// How many frames its caller has.
    depth: usize,
    /// The paths on which it has first waited, and so returned to its caller.
    suspended: State,
}

impl Concurrency {
    pub fn is_running_later(&self) -> bool {
        self.started_from.is_some()
    }

    /// Notes that the code from now on runs at some later time. Gives what held before.
    pub fn run_later(&mut self, state: State) -> Self {
        std::mem::replace(
            self,
            Self {
                started_from: Some(Rc::new(state)),
                detached: None,
            },
        )
    }
}

fn task(result: Value, exception: Value, is_pending: bool) -> Value {
    let is_pending = if is_pending { true.into() } else { Value::Null };
    Value::Struct(Rc::new(
        [
            (RESULT, result),
            (EXCEPTION, exception),
            (IS_PENDING, is_pending),
        ]
        .into_iter()
        .collect(),
    ))
}

pub fn completed_task(result: Value) -> Value {
    task(result, Value::Null, false)
}

impl Machine<'_> {
    /// Whether an object may be written by other code while the current code waits to run.
    pub fn is_shared(&self, object: &Value) -> bool {
        self.concurrency.started_from.as_ref().is_some_and(|state| {
            state
                .object(object)
                .is_some_and(|object| !object.class_name().contains(">d"))
        })
    }

    pub(super) fn task_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let owner = call.owner();
        if !owner.starts_with("System.Threading.Tasks.")
            && !owner.starts_with("System.Runtime.CompilerServices.")
        {
            return None;
        }
        if call.class.starts_with("Async")
            && call.class.ends_with("MethodBuilder")
            && call.class != "AsyncIteratorMethodBuilder"
        {
            return self.builder_call(call);
        }
        let is_task = ["Task", "Await", "AsyncHelpers"]
            .iter()
            .any(|word| call.class.contains(word));
        match (call.name, &call.values[..]) {
            _ if !is_task || call.class.contains("Completion") || call.class.contains("Source") => {
                None
            }
            ("get_IsCompleted", _) if call.class.contains("Awaiter") => Some(true.into()),
            ("GetAwaiter" | "ConfigureAwait" | "AsTask", [task, ..]) => Some(task.clone()),
            ("GetResult" | "Await", [task]) => Some(self.wait_for(task)),
            // These wrap what the task threw.
            ("get_Result" | "Wait", [waited]) => {
                let failure = part_of(waited, EXCEPTION)
                    .truth()
                    .filter(|has_failed| !has_failed);
                self.throw_if(failure, "AggregateException");
                Some(part_of(waited, RESULT))
            }
            ("get_CompletedTask", []) => Some(completed_task(Value::Null)),
            ("FromResult", [result]) => Some(completed_task(result.clone())),
            (".ctor", [given]) if call.class == "ValueTask" => {
                Some(if class_name(call.type_of(0)) == "Task" {
                    given.clone()
                } else {
                    completed_task(given.clone())
                })
            }
            ("Yield", []) | ("Delay", [_]) => Some(task(Value::Null, Value::Null, true)),
            ("Run", [work]) if self.call_site.is_awaited && matches!(work, Value::Delegate(_)) => {
                let gives_task = call
                    .type_of(0)
                    .arguments()
                    .first()
                    .is_some_and(|ty| class_name(ty) == "Task");
                let result = self.invoke(work, &[]);
                Some(if gives_task {
                    result
                } else {
                    completed_task(result)
                })
            }
            _ => None,
        }
    }

    /// What `await` gives.
    pub fn wait_for(&mut self, task: &Value) -> Value {
        if part_of(task, IS_PENDING).truth() != Some(false) {
            self.suspend();
        }
        if let Some(exception) = part_of(task, EXCEPTION).filter(|each| *each != Value::Null) {
            self.may_throw(exception);
        }
        part_of(task, RESULT)
    }

    /// The current async method waits, so a caller that does not await it goes on.
    pub fn suspend(&mut self) {
        let Some(detached) = &mut self.concurrency.detached else {
            return;
        };
        let mut state = self.state.clone();
        state.frames.truncate(detached.depth);
        if !detached.suspended.is_reachable {
            detached.suspended = state.clone();
            self.concurrency.started_from.get_or_insert(Rc::new(state));
        } else {
            self.steps += detached.suspended.join(&state, Join::Callback).work;
        }
    }

    fn builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.name, call.arguments) {
            ("Create", []) => Some(completed_task(Value::Null)),
            ("get_Task", _) => call.values.first().cloned(),
            ("SetResult", [builder, result @ ..]) => {
                self.store(
                    builder,
                    completed_task(result.first().cloned().unwrap_or(Value::Null)),
                );
                DONE
            }
            ("Start", [builder, state_machine]) => {
                let class = self.world.own_class(call.callee.type_arguments.first()?)?;
                let move_next = class.methods_named("MoveNext").next()?;
                let this = if class.is_value_type() {
                    state_machine.clone()
                } else {
                    call.values[1].clone()
                };
                let is_awaited = self.is_method_awaited() && call.class != "AsyncVoidMethodBuilder";
                let run = |machine: &mut Self| drop(machine.enter_state_machine(&move_next, this));
                if is_awaited {
                    run(self)
                } else {
                    self.run_detached(builder, run)
                }
                DONE
            }
            _ => None,
        }
    }

    /// Runs an async method whose caller goes on when it first waits.
    fn run_detached(&mut self, builder: &Value, run: impl FnOnce(&mut Self)) {
        let outer = self.concurrency.clone();
        self.concurrency.detached = Some(Detached {
            depth: self.state.frames.len(),
            suspended: State::default(),
        });
        let exception = self.catching(run);
        let mut result = if self.state.is_reachable {
            part_of(&self.load(builder), RESULT)
        } else {
            Value::Unknown
        };
        let inner = std::mem::replace(&mut self.concurrency, outer);
        let suspended = inner
            .detached
            .map(|detached| detached.suspended)
            .filter(|state| state.is_reachable);
        let is_pending = suspended.is_some();
        if let Some(mut suspended) = suspended {
            self.steps += suspended.join(&self.state, Join::Callback).work;
            self.state = suspended;
        }
        if exception.is_some() {
            result = result.or(&Value::Unknown);
        }
        let exception = exception.map_or(Value::Null, |exception| exception.or(&Value::Null));
        self.store(builder, task(result, exception, is_pending));
    }
}

//! Tasks and async methods.
//!
//! An async method runs straight through, as if everything that it awaits were complete. That is what its caller sees
//! if it awaits the method at once. Otherwise, what follows the first real wait races with the caller.

use std::rc::Rc;

use super::call::{Call, DONE, class_name};
use crate::discovery::flow::domain::{AbstractState, JoinKind, Value, false_or_undecided};
use crate::discovery::flow::interpreter::{Detached, Machine, part_of};

/// The fields of the value that stands for a task, its awaiter or its builder.
const RESULT: &str = "result";
const EXCEPTION: &str = "exception";
const IS_PENDING: &str = "is pending";

/// A task that may be pending, or may have failed. `exception` is null on the paths where it has not.
fn task(result: Value, exception: Value, is_pending: bool) -> Value {
    let is_pending = if is_pending { true.into() } else { Value::Null };
    Value::structure([
        (RESULT, result),
        (EXCEPTION, exception),
        (IS_PENDING, is_pending),
    ])
}

/// A task that completes later, with no result.
fn pending_task() -> Value {
    task(Value::Null, Value::Null, true)
}

pub fn completed_task(result: Value) -> Value {
    task(result, Value::Null, false)
}

impl Machine<'_> {
    /// Whether an object may be written by other code while the current code waits to run.
    pub fn is_shared(&self, object: &Value) -> bool {
        let Some(started_from) = &self.concurrency.started_from else {
            return false;
        };
        // A state machine, whose class is named like `<Main>d__0`, is written only by its own method.
        started_from
            .object(object)
            .is_some_and(|object| !object.class_name().contains(">d"))
    }

    /// Models tasks, their awaiters, and the builders of async methods. One struct stands for all three.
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
        let is_named_like = |words: &[&str]| words.iter().any(|word| call.class.contains(word));
        if !is_named_like(&["Task", "Await", "AsyncHelpers"])
            || is_named_like(&["Completion", "Source"])
        {
            return None;
        }
        match (call.name, &call.values[..]) {
            ("get_IsCompleted", _) if call.class.contains("Awaiter") => Some(true.into()),
            ("GetAwaiter" | "ConfigureAwait" | "AsTask", [task, ..]) => Some(task.clone()),
            ("GetResult" | "Await", [task]) => Some(self.wait_for(task)),
            // These wrap what the task threw.
            ("get_Result" | "Wait", [waited]) => {
                let has_succeeded = part_of(waited, EXCEPTION).truth() == Some(false);
                self.throw_if(false_or_undecided(has_succeeded), "AggregateException");
                Some(part_of(waited, RESULT))
            }
            ("get_CompletedTask", []) => Some(completed_task(Value::Null)),
            ("FromResult", [result]) => Some(completed_task(result.clone())),
            (".ctor", [given]) if call.class == "ValueTask" => {
                Some(if call.class_of(0) == "Task" {
                    given.clone()
                } else {
                    completed_task(given.clone())
                })
            }
            ("Yield", []) | ("Delay", [_]) => Some(pending_task()),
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
        if let Some(exception) = part_of(task, EXCEPTION).non_null() {
            self.may_throw(exception);
        }
        part_of(task, RESULT)
    }

    /// Notes that the current async method waits, so that a caller which does not await it goes on.
    pub fn suspend(&mut self) {
        let Some(detached) = &mut self.concurrency.detached else {
            return;
        };
        let mut state = self.state.clone();
        state.frames.truncate(detached.depth);
        if detached.suspended.is_reachable {
            self.steps += detached.suspended.join(&state, JoinKind::Callback).work;
        } else {
            detached.suspended = state.clone();
            self.concurrency.started_from.get_or_insert(Rc::new(state));
        }
    }

    /// Models the builder of an async method. `Start` runs the method's state machine to its end.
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
                let run = |machine: &mut Self| {
                    machine.enter_state_machine(&move_next, this);
                };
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

    /// Runs an async method whose caller goes on when it first waits, and stores its task in the builder.
    fn run_detached(&mut self, builder: &Value, run: impl FnOnce(&mut Self)) {
        let outer = self.concurrency.clone();
        self.concurrency.detached = Some(Detached {
            depth: self.state.frames.len(),
            suspended: AbstractState::default(),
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
            self.steps += suspended.join(&self.state, JoinKind::Callback).work;
            self.state = suspended;
        }
        if exception.is_some() {
            result = result.join(&Value::Unknown);
        }
        let exception = exception.map_or(Value::Null, |exception| exception.join(&Value::Null));
        self.store(builder, task(result, exception, is_pending));
    }
}

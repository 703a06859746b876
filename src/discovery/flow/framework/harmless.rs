//! The short list of calls that change nothing that their arguments reach.

use super::call::{Call, DONE, class_name};
use super::tasks::completed_task;
use crate::discovery::flow::domain::{Foreign, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::flow::notes::Note;
use crate::discovery::flow::reach::writes_to_stdout;
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// Models logging, writing to the console, locks and the like. These calls do not throw either.
    pub(super) fn harmless_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_output = match (call.class, call.name) {
            ("Console", "get_Error" | "get_Out")
            | ("NullLogger" | "NullLoggerFactory", "get_Instance") => {
                return Some(Value::Foreign(Foreign::Inert));
            }
            ("LoggerFactoryExtensions" | "ILoggerFactory", "CreateLogger") => {
                return Some(Value::Foreign(Foreign::Inert));
            }
            ("GC" | "Monitor", _) | ("Thread", "Sleep" | "MemoryBarrier") => {
                // `Monitor.Enter` sets a flag through its second argument.
                for argument in call.arguments.iter().skip(1) {
                    if let Value::Address(_) = argument {
                        self.store(argument, Value::Unknown);
                    }
                }
                return DONE;
            }
            ("Console" | "Debug" | "Trace", name) => {
                name.starts_with("Write") || name.starts_with("Trace")
            }
            ("TextWriter", name) => {
                call.values.first() == Some(&Value::Foreign(Foreign::Inert)) && name != "Dispose"
            }
            ("LoggerExtensions", name) => name.starts_with("Log"),
            ("ILogger", "IsEnabled") => true,
            _ => false,
        };
        if !is_output {
            return None;
        }
        if writes_to_stdout(call.owner(), call.name) {
            self.note(Note::Write(self.site()));
        }
        self.observe(&call.values);
        Some(if call.name.ends_with("Async") {
            completed_task(Value::Null)
        } else {
            Value::Unknown
        })
    }

    /// Makes a call for which [`only_reads`] holds. It may throw, and may run the program's code in order to read.
    pub(super) fn call_reader(&mut self, call: &Call<'_>) {
        if call.class == "JsonSerializer" {
            let type_of = |each: &Value| {
                each.ty()
                    .or_else(|| self.state.object(each)?.ty.as_ref())
                    .cloned()
            };
            let values = call.values.iter().flat_map(Value::alternatives);
            let given: Vec<Ty> = values.filter_map(type_of).collect();
            for ty in given.iter().chain(&call.callee.type_arguments) {
                self.expose_to_serializer(ty);
            }
        }
        self.observe(&call.values);
        self.may_throw(Value::Unknown);
    }

    /// Turns values into text, as a writer may. That runs the program's own `ToString` and its queries.
    fn observe(&mut self, values: &[Value]) {
        for value in values.iter().flat_map(Value::alternatives) {
            let Some(object) = self.state.object(value) else {
                continue;
            };
            let parts: Vec<Value> = match object.role {
                Role::Array => object
                    .entries
                    .iter()
                    .map(|entry| entry.value.clone())
                    .collect(),
                _ => vec![value.clone()],
            };
            for part in parts.iter().flat_map(Value::alternatives) {
                if self.class_of(part).is_some() {
                    self.perhaps(|machine| {
                        machine.call_by_name(part, "ToString", &[]);
                    });
                } else if self.is_query(part) {
                    self.perhaps(|machine| {
                        machine.entries(part);
                    });
                }
            }
        }
    }
}

/// Whether a call that no model understands only reads its arguments, and keeps none of them.
pub(super) fn only_reads(call: &Call<'_>) -> bool {
    let is_reader = match (call.class, call.name) {
        ("String", name) => !matches!(name, "Create" | "CopyTo" | "TryCopyTo"),
        ("Path" | "Convert" | "ArgumentException" | "ArgumentOutOfRangeException", _) => {
            !call.is_constructor()
        }
        ("File", name) => name.starts_with("WriteAll") || name.starts_with("AppendAll"),
        ("JsonSerializer", name) => {
            name.starts_with("Serialize") || name.starts_with("Deserialize")
        }
        ("Object", "GetHashCode" | "GetType" | "ToString") | ("HashCode", "Combine") => true,
        ("Exception", name) => name.starts_with("get_"),
        ("Type" | "MemberInfo" | "MethodInfo" | "MethodBase" | "Assembly", name) => {
            (name.starts_with("get_") || name.starts_with("Get"))
                && !leads_to_code(&call.callee.returns)
        }
        _ => false,
    };
    let is_delegate_or_writable =
        |ty: &Ty| ["Func", "Action", "Span", Ty::REFERENCE].contains(&class_name(ty));
    is_reader && call.is_in_system() && !call.callee.parameters.iter().any(is_delegate_or_writable)
}

/// Whether a type is one of reflection's, or a collection of those, through which code can be called.
fn leads_to_code(ty: &Ty) -> bool {
    let element = ty.arguments().first().unwrap_or(ty);
    ["Type", "Info", "Assembly", "Module"]
        .iter()
        .any(|end| element.name().ends_with(end))
}

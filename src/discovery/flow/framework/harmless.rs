//! The short list of calls that change nothing that their arguments reach.

use super::{Call, DONE, class_name, completed_task};
use crate::discovery::flow::Note;
use crate::discovery::flow::domain::{Foreign, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::flow::reach::writes_to_stdout;
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// Writing to the console or a log, and the like. These do not throw either.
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
                for flag in call
                    .arguments
                    .iter()
                    .skip(1)
                    .filter(|each| matches!(each, Value::Address(_)))
                {
                    self.store(flag, Value::Unknown);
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

    /// Whether a call that no model understood only reads its arguments, and keeps none of them. It may throw.
    pub(super) fn only_reads(&mut self, call: &Call<'_>) -> bool {
        let takes_code = |ty: &Ty| ["Func", "Action", "Span", "&"].contains(&class_name(ty));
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
                let gives_code = ["Type", "Info", "Assembly", "Module"];
                let result = call
                    .callee
                    .returns
                    .arguments()
                    .first()
                    .unwrap_or(&call.callee.returns);
                (name.starts_with("get_") || name.starts_with("Get"))
                    && !gives_code.iter().any(|end| result.name().ends_with(end))
            }
            _ => false,
        };
        if !is_reader
            || !call.owner().starts_with("System.")
            || call.callee.parameters.iter().any(takes_code)
        {
            return false;
        }
        if call.class == "JsonSerializer" {
            let values = call.values.iter().flat_map(Value::alternatives);
            let given = values.filter_map(|each| {
                each.ty()
                    .cloned()
                    .or_else(|| self.state.object(each)?.ty.clone())
            });
            let types: Vec<Ty> = given
                .chain(call.callee.type_arguments.iter().cloned())
                .collect();
            types.iter().for_each(|ty| self.expose_to_serializer(ty));
        }
        self.observe(&call.values);
        true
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
                    self.perhaps(|machine| drop(machine.call_by_name(part, "ToString", &[])));
                } else if self.is_query(part) {
                    self.perhaps(|machine| drop(machine.entries(part)));
                }
            }
        }
    }
}

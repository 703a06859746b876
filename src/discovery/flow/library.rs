//! The framework's reflection, strings and tasks. Every task is taken to be complete, so async code runs straight through.

use std::rc::Rc;

use super::Effect;
use super::machine::Machine;
use super::reach::writes_to_stdout;
use super::value::{Object, Value};
use crate::discovery::reflection::Callee;

const MAX_TEXT: usize = 1 << 20;

impl Machine<'_> {
    pub(super) fn library_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        let owner = callee.owner.name();
        if owner.starts_with("System.Runtime.CompilerServices.") || owner.starts_with("System.Threading.Tasks.") {
            return self.task_call(callee, values);
        }
        if writes_to_stdout(owner, &callee.name) {
            self.note(Effect::Write(self.sites.last()?.clone()));
        }
        let running = |depth: usize| Some(Value::Assembly(self.sites.iter().rev().nth(depth)?.0.module().name.clone()));
        match (owner.strip_prefix("System.")?, callee.name.as_str(), values) {
            ("Type", "GetTypeFromHandle", [value]) | ("Reflection.IntrospectionExtensions", "GetTypeInfo", [value]) => {
                Some(value.clone())
            }
            (_, "get_Assembly" | "GetAssembly", [Value::Type(ty)]) => Some(Value::Assembly(ty.home().into())),
            ("Object", "GetType", [value]) => self.state.object(value)?.ty.clone().map(Value::Type),
            ("Reflection.Assembly", "GetEntryAssembly", []) => {
                self.world.root.entry_point().map(|_| Value::Assembly(self.world.root.name.clone()))
            }
            ("Reflection.Assembly", "GetExecutingAssembly", []) => running(0),
            ("Reflection.Assembly", "GetCallingAssembly", []) => running(1),
            ("Reflection.Assembly", "Load", [Value::Text(name)]) => {
                Some(Value::Assembly(name.split(',').next()?.into()))
            }
            ("Type", "GetMethod", [Value::Type(ty), Value::Text(name), ..]) => {
                let mut methods =
                    self.world.own_class(ty)?.all_methods().into_iter().filter(|method| method.name() == **name);
                methods.next().filter(|_| methods.next().is_none()).map(|method| Value::Method(Rc::new(method)))
            }
            ("Delegate", "get_Method", [Value::Delegate(method, _)]) => Some(Value::Method(method.clone())),
            ("String", name, _) => self.string_call(name, values),
            _ => None,
        }
    }

    fn string_call(&self, name: &str, values: &[Value]) -> Option<Value> {
        let joined = |parts: &[Value], separator: &str| {
            let parts = match parts {
                [list @ Value::Object(_)] => self.sure_items(list)?,
                _ => parts,
            };
            let texts = parts.iter().map(Value::text).collect::<Option<Vec<_>>>()?;
            let len: usize = texts.iter().map(|text| text.len() + separator.len()).sum();
            (len <= MAX_TEXT).then(|| Value::Text(texts.join(separator).into()))
        };
        match (name, values) {
            ("Concat", parts) => joined(parts, ""),
            ("Join", [Value::Text(separator), parts @ ..]) => joined(parts, separator),
            ("Trim", [Value::Text(text)]) => Some(Value::Text(text.trim().into())),
            ("op_Equality" | "Equals", [Value::Text(left), Value::Text(right)]) => Some((left == right).into()),
            ("op_Inequality", [Value::Text(left), Value::Text(right)]) => Some((left != right).into()),
            ("IsNullOrEmpty", [Value::Text(text)]) => Some(text.is_empty().into()),
            ("IsNullOrWhiteSpace", [Value::Text(text)]) => Some(text.trim().is_empty().into()),
            ("IsNullOrEmpty" | "IsNullOrWhiteSpace", [Value::Null]) => Some(true.into()),
            _ => None,
        }
    }

    /// A task, and its awaiter, is its result.
    fn task_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        const RESULT: &str = "result";
        let is_builder = callee.owner.name().contains("MethodBuilder");
        match (callee.name.as_str(), values) {
            ("Create", []) if is_builder => Some(self.allocate(Object::default())),
            ("Start", [_, machine]) if is_builder => {
                let step = self.world.own_class(callee.type_arguments.first()?)?.methods_named("MoveNext").next()?;
                Some(self.invoke_safely(&Value::Delegate(Rc::new(step), Rc::new(machine.clone()))))
            }
            ("SetResult", [builder, result]) if is_builder => {
                self.state.object_mut(builder)?.fields.insert(RESULT.into(), result.clone());
                Some(Value::Unknown)
            }
            ("get_Task", [builder]) if is_builder => self.state.object(builder)?.fields.get(RESULT).cloned(),
            ("get_IsCompleted", _) if callee.owner.name().contains("Awaiter") => Some(true.into()),
            (
                "GetAwaiter" | "ConfigureAwait" | "GetResult" | "get_Result" | "AsTask" | "FromResult" | "Await",
                [task, ..],
            ) => Some(task.clone()),
            _ => None,
        }
    }
}

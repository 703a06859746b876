//! The framework's and the SDK's objects that do nothing but hold their properties.

use super::call::{Call, DONE};
use crate::discovery::flow::domain::{Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// Gets or sets a property of an object that only holds its properties.
    pub(super) fn data_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.receiver()?;
        let role = &self.state.object(this)?.role;
        if !call.callee.has_this || !matches!(role, Role::Data | Role::Settings) {
            return None;
        }
        match (call.name.split_once('_')?, &call.values[1..]) {
            (("set", name), [value]) => {
                self.set_property(this, name, value.clone());
                self.watch_live_servers();
                DONE
            }
            (("get", name), []) => Some(self.property(this, name)),
            _ => None,
        }
    }

    /// Gets a property that is never null, and that starts as an empty object or list of this role and type.
    pub fn lazy_property(&mut self, this: &Value, name: &str, role: Role, ty: &Ty) -> Value {
        let held = self.property(this, name);
        self.map_alternatives(&held, |machine, each| {
            if *each != Value::Null {
                return each.clone();
            }
            let empty = machine.new_object(role.clone(), ty);
            machine.set_property(this, name, empty.clone());
            empty
        })
    }
}

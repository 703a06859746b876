//! Names the field or element by which one object holds another.

use super::access::Heap;
use super::fields::source_name;
use super::walk::{FIRST_FIELD, HEADER_SIZE, LENGTH_OFFSET, Object};
use crate::runtime::clr::{MethodTable, ObjectAddress};

/// How many levels of structs inside structs are named.
const MAX_NESTING: u32 = 16;

impl Heap {
    /// Says how `holder` keeps `target` alive, such as `_items`, `[3].value` or by a handle.
    pub(super) fn link_name(&self, holder: ObjectAddress, target: ObjectAddress) -> String {
        if let Some(name) = self.name_of_reference(holder, target) {
            name
        } else if self.loader_of(holder) == Some(target) {
            "(its type's loader)".to_owned()
        } else {
            "(dependent handle, as in a ConditionalWeakTable)".to_owned()
        }
    }

    /// For an object of a type that can be unloaded, the object that keeps the type loaded.
    fn loader_of(&self, object: ObjectAddress) -> Option<ObjectAddress> {
        self.walker().ok()?.shape(self.table_of(object)?)?.loader
    }

    /// The offset in `holder` of its first reference to `target`.
    pub(super) fn offset_of_reference(
        &self,
        holder: ObjectAddress,
        target: ObjectAddress,
    ) -> Option<u64> {
        let shape = self.walker().ok()?.shape(self.table_of(holder)?)?;
        let length = self.memory().read_u32(holder.at(LENGTH_OFFSET))?;
        let object = Object {
            address: holder,
            size: shape.size(length),
            shape,
            bytes: &[],
        };
        let mut found = None;
        object.each_reference(self.memory(), |offset, held| {
            if held == target && found.is_none() {
                found = Some(offset);
            }
        });
        found
    }

    /// Names the first field or element of `holder` that refers to `target`.
    fn name_of_reference(&self, holder: ObjectAddress, target: ObjectAddress) -> Option<String> {
        let shape = self.walker().ok()?.shape(self.table_of(holder)?)?;
        let offset = self.offset_of_reference(holder, target)?;
        let is_array = shape.stride != 0;
        if !is_array {
            return Some(self.field_path(shape.table, offset - FIRST_FIELD, 0));
        }
        let first_element = shape.base_size - HEADER_SIZE;
        let offset_in_elements = offset.checked_sub(first_element)?;
        let index = offset_in_elements / shape.stride;
        let Some(element) = self.sos().struct_element(holder) else {
            return Some(format!("[{index}]"));
        };
        let inside = self.field_path(element, offset_in_elements % shape.stride, 0);
        Some(format!("[{index}].{inside}"))
    }

    /// Names the field at an offset from a type's first field. Inside a struct, the names are joined by dots.
    fn field_path(&self, table: MethodTable, offset: u64, depth: u32) -> String {
        let fields = self.fields(table);
        let enclosing = fields
            .iter()
            .filter(|field| u64::from(field.data.offset) <= offset)
            .max_by_key(|field| field.data.offset);
        let Some(field) = enclosing else {
            return format!("+{offset}");
        };
        let name = source_name(&field.name);
        // The runtime gives no type for a generic struct that it has loaded only in its shared form.
        let has_type = field.data.table.0 != 0;
        if !field.data.is_struct() || !has_type || depth >= MAX_NESTING {
            return name.to_owned();
        }
        let offset_in_struct = offset - u64::from(field.data.offset);
        let inside = self.field_path(field.data.table, offset_in_struct, depth + 1);
        format!("{name}.{inside}")
    }
}

//! Names the field or element by which one object holds another.

use super::Heap;
use super::types::{FIRST_FIELD, written};
use super::walk::Object;

const MAX_NESTING: u32 = 16;

impl Heap {
    pub(super) fn link_name(&self, holder: u64, target: u64) -> String {
        let hidden = || match self
            .walker()
            .ok()
            .zip(self.table_of(holder))
            .and_then(|(walker, table)| walker.shape(table)?.loader)
        {
            Some(loader) if loader == target => "(its type's loader)",
            _ => "(dependent handle, as in a ConditionalWeakTable)",
        };
        self.field_link(holder, target)
            .unwrap_or_else(|| hidden().to_owned())
    }

    fn field_link(&self, holder: u64, target: u64) -> Option<String> {
        let shape = self.walker().ok()?.shape(self.table_of(holder)?)?;
        let object = Object {
            address: holder,
            size: shape.size(self.memory().half_word(holder + 8)?),
            shape,
            bytes: &[],
        };
        let mut found = None;
        object.each_reference(self.memory(), |offset, held| {
            found = found.or((held == target).then_some(offset))
        });
        if shape.stride == 0 {
            return Some(self.path_to(shape.table, found? - FIRST_FIELD, 0));
        }
        // An array's elements start where its fixed part ends, less the next object's header.
        let offset = found?.checked_sub(shape.size(0) - 8)?;
        let inner = self
            .sos()
            .struct_element(holder)
            .map(|table| format!(".{}", self.path_to(table, offset % shape.stride, 0)));
        Some(format!(
            "[{}]{}",
            offset / shape.stride,
            inner.unwrap_or_default()
        ))
    }

    /// The names of the fields that lead through structs to an offset.
    fn path_to(&self, table: u64, offset: u64, depth: u32) -> String {
        let fields = self.fields(table);
        let before = fields
            .iter()
            .filter(|field| u64::from(field.data.offset) <= offset);
        let Some(field) = before.max_by_key(|field| field.data.offset) else {
            return format!("+{offset}");
        };
        match field.data.is_struct() && depth < MAX_NESTING {
            true => format!(
                "{}.{}",
                written(&field.name),
                self.path_to(
                    field.data.table,
                    offset - u64::from(field.data.offset),
                    depth + 1
                )
            ),
            false => written(&field.name).to_owned(),
        }
    }
}

//! One object by its address: whether it is there, its generation, and its value as the debugger reads it.

use anyhow::{Result, bail};

use super::access::Heap;
use super::walk::{Cursor, Object};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::values::Value;

impl Heap {
    /// Checks that an object starts at an address that a user gave, and gives the object's size.
    pub(super) fn require_object(&self, address: ObjectAddress) -> Result<u64> {
        let walker = self.walker()?;
        let Some(region) = walker.layout.region_of(address.0) else {
            bail!(
                "{address} is not in the managed heap. A collection moves objects, so take addresses from the same snapshot or dump"
            );
        };
        let mut enclosing = None;
        Cursor::new(walker).walk(region, |object| {
            let extent = object.address.0..object.address.at(object.size);
            if extent.contains(&address.0) {
                enclosing = Some(Object {
                    bytes: &[],
                    ..object
                });
            }
        });
        let Some(object) = enclosing.filter(|object| object.shape.table != walker.free_table)
        else {
            bail!(
                "{address} is no object: it is in free space, or in a part of the heap that is corrupt"
            );
        };
        if object.address != address {
            bail!(
                "{address} is no object: it is inside the {} at {}",
                self.type_name(object.shape.table),
                object.address
            );
        }
        Ok(object.size)
    }

    /// The name of an object's generation. It is empty for an address outside the heap.
    pub(super) fn generation_name(&self, object: ObjectAddress) -> &'static str {
        let walker = self.walker().ok();
        let region = walker.and_then(|walker| walker.layout.region_of(object.0));
        region.map_or("", |region| region.generation.name())
    }

    /// The object as a value of the debugger's, which has its fields and its text.
    pub(super) fn value(&self, object: ObjectAddress) -> Result<Value> {
        let target = self.target()?;
        let object = self.passive.check_object(object)?;
        let process = target.process.clone();
        Ok(Value::new(
            target,
            move || Ok(process.reference_to(object)?),
        ))
    }
}

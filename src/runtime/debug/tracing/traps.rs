//! The breakpoints by which a trace finds a suspended call again, on whichever thread it goes on.

use std::collections::HashMap;
use std::rc::{Rc, Weak};

use anyhow::Result;

use super::listing::Listing;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::runtime::clr::Cast;
use crate::runtime::debug::binding::Site;
use crate::runtime::debug::planted::PlantedBreakpoint;

/// A breakpoint that stays for as long as any call needs it.
pub type Trap = Rc<PlantedBreakpoint>;

/// The traps that are set, by the identity of the module, the method and the offset.
/// Calls of one method share them, so that a thread that passes is stopped only once.
#[derive(Default)]
pub struct Traps(HashMap<(usize, Id<MethodDef>, u32), Weak<PlantedBreakpoint>>);

impl Traps {
    /// A trap in a method of the same module as the listing's.
    pub fn at(&mut self, beside: &Listing, method: Id<MethodDef>, offset: u32) -> Result<Trap> {
        let key = (beside.module.raw.identity(), method, offset);
        if let Some(trap) = self.0.get(&key).and_then(Weak::upgrade) {
            return Ok(trap);
        }
        let site = Site::at(&beside.module, method, offset);
        let trap = Rc::new(PlantedBreakpoint::new(site)?);
        self.0.insert(key, Rc::downgrade(&trap));
        Ok(trap)
    }
}

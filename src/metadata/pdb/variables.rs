//! What a PDB says of a method's variables and awaits.

use std::ops::Range;

use super::Pdb;
use crate::metadata::Result;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{LocalScope, LocalVariable, MethodDef};

// Kinds of custom debug information.
const HOISTED_SCOPES: u128 = 0x6DA9A61E_F8C7_4874_BE62_68BC5630DF71;
const ASYNC_STEPPING: u128 = 0x54FD2AC5_E925_401A_9C2A_F94F171072F8;

/// The size of the offset of the catch handler, which precedes the awaits.
const CATCH_OFFSET_SIZE: usize = 4;

/// One `await` of a state machine, by IL offsets in its `MoveNext`.
#[derive(Clone, Copy)]
pub struct Await {
    /// Where the method gives up its thread.
    pub yields: u32,
    /// Where it goes on afterwards.
    pub resumes: u32,
}

impl Pdb {
    /// The slots and names of the locals that are in scope at an IL offset, outermost first.
    pub fn locals(&self, method: Id<MethodDef>, offset: u32) -> Result<Vec<(u32, String)>> {
        let mut locals = Vec::new();
        for (id, scope) in self.tables.rows_of::<LocalScope>(method.token())? {
            let is_in_scope =
                offset >= scope.start_offset && offset - scope.start_offset < scope.length;
            if !is_in_scope {
                continue;
            }
            for variable in self.tables.list::<LocalVariable, _>(id)? {
                let variable = self.tables.get(variable)?;
                let name = self.tables.string(variable.name)?.into_owned();
                locals.push((variable.index.into(), name));
            }
        }
        Ok(locals)
    }

    /// By slot, the IL in which each of a state machine's hoisted locals is in scope.
    pub fn hoisted_scopes(&self, move_next: Id<MethodDef>) -> Result<Vec<Range<u32>>> {
        let mut blob = Cursor::new(
            self.custom(move_next.token(), HOISTED_SCOPES)?,
            "a list of scopes",
        );
        let mut scopes = Vec::new();
        while !blob.is_empty() {
            let start = blob.u32()?;
            let len = blob.u32()?;
            scopes.push(start..start.saturating_add(len));
        }
        Ok(scopes)
    }

    /// The awaits of a state machine, in the order of its states.
    pub fn awaits(&self, move_next: Id<MethodDef>) -> Result<Vec<Await>> {
        let blob = self.custom(move_next.token(), ASYNC_STEPPING)?;
        let mut blob = Cursor::new(
            blob.get(CATCH_OFFSET_SIZE..).unwrap_or_default(),
            "a list of awaits",
        );
        let mut awaits = Vec::new();
        while !blob.is_empty() {
            awaits.push(Await {
                yields: blob.u32()?,
                resumes: blob.u32()?,
            });
            let _method = blob.compressed()?;
        }
        Ok(awaits)
    }
}

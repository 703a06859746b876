//! What a PDB says of a method's variables and awaits.

use std::ops::Range;

use super::Pdb;
use crate::metadata::Result;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::rows::{CustomDebugInformation, LocalScope, LocalVariable, MethodDef};
use crate::metadata::ecma::{Id, Token};

const HOISTED_SCOPES: u128 = 0x6DA9A61E_F8C7_4874_BE62_68BC5630DF71;
const ASYNC_STEPPING: u128 = 0x54FD2AC5_E925_401A_9C2A_F94F171072F8;

/// One `await` of a state machine, by IL offsets in its `MoveNext`.
#[derive(Clone, Copy)]
pub struct Await {
    /// Where the method gives up its thread.
    pub yields: u32,
    pub resumes: u32,
}

impl Pdb {
    /// The slots and names of the locals that are in scope at an IL offset, outermost first.
    pub fn locals(&self, method: Id<MethodDef>, offset: u32) -> Result<Vec<(u32, String)>> {
        let mut locals = Vec::new();
        for (id, scope) in self.tables.rows_of::<LocalScope>(method.token())? {
            if offset
                .checked_sub(scope.start_offset)
                .is_some_and(|into| into < scope.length)
            {
                for variable in self.tables.list::<LocalVariable, _>(id)? {
                    let variable = self.tables.get(variable)?;
                    locals.push((
                        variable.index.into(),
                        self.tables.string(variable.name)?.into_owned(),
                    ));
                }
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
            scopes.push(start..start.saturating_add(blob.u32()?));
        }
        Ok(scopes)
    }

    /// In the order of the machine's states.
    pub fn awaits(&self, move_next: Id<MethodDef>) -> Result<Vec<Await>> {
        let blob = self.custom(move_next.token(), ASYNC_STEPPING)?;
        let mut blob = Cursor::new(blob.get(4..).unwrap_or_default(), "a list of awaits");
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

    /// The custom record of one kind, or nothing.
    pub(super) fn custom(&self, owner: Token, kind: u128) -> Result<&[u8]> {
        for (_, row) in self.tables.rows_of::<CustomDebugInformation>(owner)? {
            if self.tables.guid(row.kind)? == kind {
                return self.tables.blob(row.value);
            }
        }
        Ok(b"")
    }
}

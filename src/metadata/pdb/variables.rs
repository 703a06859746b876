//! What a PDB says of a method's variables and awaits.

use std::ops::Range;

use super::Pdb;
use crate::metadata::Result;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{LocalScope, LocalVariable, MethodDef};

// Kinds of custom debug information.
const HOISTED_SCOPES: u128 = 0x6DA9A61E_F8C7_4874_BE62_68BC5630DF71;
const TUPLE_NAMES: u128 = 0xED9FDF71_8879_4747_8ED3_FE5EDE3CE710;
const DYNAMIC_FLAGS: u128 = 0x83C563C4_B4F3_47D5_B824_BA5441477EA8;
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

/// What C# knows of a local's type and its signature does not. The lists are those that a field has in attributes.
#[derive(Default)]
pub struct LocalAnnotations {
    pub tuple_names: Vec<Option<String>>,
    pub dynamic_flags: Vec<bool>,
}

impl Pdb {
    /// The scopes of a method that contain an IL offset, outermost first.
    pub(super) fn scopes_at(
        &self,
        method: Id<MethodDef>,
        offset: u32,
    ) -> Result<Vec<Id<LocalScope>>> {
        let mut scopes = Vec::new();
        for (id, scope) in self.tables.rows_of::<LocalScope>(method.token())? {
            if offset >= scope.start_offset && offset - scope.start_offset < scope.length {
                scopes.push(id);
            }
        }
        Ok(scopes)
    }

    /// The slots and names of the locals that are in scope at an IL offset, outermost first.
    pub fn locals(&self, method: Id<MethodDef>, offset: u32) -> Result<Vec<(u32, String)>> {
        let mut locals = Vec::new();
        for id in self.scopes_at(method, offset)? {
            for variable in self.tables.list::<LocalVariable, _>(id)? {
                let variable = self.tables.get(variable)?;
                let name = self.tables.string(variable.name)?.into_owned();
                locals.push((variable.index.into(), name));
            }
        }
        Ok(locals)
    }

    /// The annotations of the local that has this slot at an IL offset.
    pub fn local_annotations(
        &self,
        method: Id<MethodDef>,
        offset: u32,
        slot: u32,
    ) -> Result<LocalAnnotations> {
        for scope in self.scopes_at(method, offset)?.into_iter().rev() {
            for id in self.tables.list::<LocalVariable, _>(scope)? {
                if u32::from(self.tables.get(id)?.index) == slot {
                    return self.annotations_of(id);
                }
            }
        }
        Ok(LocalAnnotations::default())
    }

    fn annotations_of(&self, local: Id<LocalVariable>) -> Result<LocalAnnotations> {
        let mut annotations = LocalAnnotations::default();
        let mut names = Cursor::new(self.custom(local.token(), TUPLE_NAMES)?, "a list of names");
        while !names.is_empty() {
            let name = String::from_utf8_lossy(names.until_nul()?).into_owned();
            annotations
                .tuple_names
                .push(Some(name).filter(|name| !name.is_empty()));
        }
        // The first flag is the lowest bit.
        for byte in self.custom(local.token(), DYNAMIC_FLAGS)? {
            annotations
                .dynamic_flags
                .extend((0..u8::BITS).map(|bit| byte >> bit & 1 != 0));
        }
        Ok(annotations)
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

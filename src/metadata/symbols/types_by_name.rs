//! Finds an assembly's types by their reflection names, without making the name of each.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::metadata::Result;
use crate::metadata::ecma::rows::{NestedClass, TypeDef};
use crate::metadata::ecma::{Id, Metadata};
use crate::metadata::names::is_reserved;

/// Stands for the enclosing type of a type that is not nested.
const TOP_LEVEL: u32 = 0;

#[derive(Default)]
pub struct TypesByName {
    /// The key is the enclosing type's row and the hash of the own name, which at the top level has the namespace.
    types: HashMap<(u32, u64), Id<TypeDef>>,
    /// Its seed is random, so no file can have names that are made to share their 64 bits.
    hasher: RandomState,
}

impl TypesByName {
    pub fn of(tables: &Metadata) -> Result<Self> {
        let count = tables.count::<TypeDef>() as usize;
        let mut enclosing_rows = vec![TOP_LEVEL; count + 1];
        for row in tables.rows::<NestedClass>() {
            let (_, row) = row?;
            if let Some(slot @ &mut TOP_LEVEL) = enclosing_rows.get_mut(row.nested.row() as usize) {
                *slot = row.enclosing.row();
            }
        }
        let mut index = Self::default();
        index.types.reserve(count);
        let mut name = String::new();
        for row in tables.rows::<TypeDef>() {
            let (id, row) = row?;
            let enclosing = enclosing_rows[id.row() as usize];
            name.clear();
            if enclosing == TOP_LEVEL {
                name += &tables.string(row.namespace)?;
            }
            if !name.is_empty() {
                name.push('.');
            }
            name += &tables.string(row.name)?;
            let key = index.key(enclosing, name.as_bytes());
            index.types.insert(key, id);
        }
        Ok(index)
    }

    fn key(&self, enclosing: u32, name: &[u8]) -> (u32, u64) {
        (enclosing, self.hasher.hash_one(name))
    }

    /// Finds a type such as ``Ns.Outer`2+Inner``, one level of its nesting at a time.
    pub fn find(&self, reflection_name: &str) -> Option<Id<TypeDef>> {
        let mut enclosing = TOP_LEVEL;
        let mut name = Vec::with_capacity(reflection_name.len());
        let mut characters = reflection_name.bytes();
        while let Some(character) = characters.next() {
            match character {
                b'\\' => name.push(characters.next()?),
                b'+' => {
                    enclosing = self.types.get(&self.key(enclosing, &name))?.row();
                    name.clear();
                }
                _ if is_reserved(character) => return None,
                _ => name.push(character),
            }
        }
        self.types.get(&self.key(enclosing, &name)).copied()
    }
}

//! Which of the SDK's rules for names an assembly was compiled for.

use std::sync::Arc;

use crate::discovery::naming::Naming;
use crate::discovery::reflection::{World, is_sdk};
use crate::discovery::versions::{Change, Dependencies, Versions};
use crate::metadata::symbols::Assembly;

/// With no SDK, today's rules apply.
pub fn naming_of(assembly: &Arc<Assembly>) -> Naming {
    let world = World::new(assembly);
    let may_be_old = world.root.references().iter().any(|(name, version)| is_sdk(name) && *version < [0, 4, 0]);
    let versions = may_be_old.then(|| Versions::of(&world, &Dependencies::of(&world.root))).flatten();
    if versions.is_none_or(|versions| versions.has(Change::SnakeCase)) { Naming::SnakeCase } else { Naming::KeepCase }
}

//! Which of the SDK's rules for names an assembly was compiled for.

use crate::discovery::naming::Naming;
use crate::discovery::reflection::{World, is_sdk};
use crate::discovery::versions::{Dependencies, Versions};

/// With no SDK, today's rules apply.
pub fn naming_of(world: &World) -> Naming {
    let may_be_old = world
        .root
        .references()
        .iter()
        .any(|(name, version)| is_sdk(name) && *version < [0, 4, 0]);
    let versions = may_be_old
        .then(|| Versions::of(world, &Dependencies::of(&world.root)))
        .flatten();
    versions.map_or(Naming::SnakeCase, |versions| versions.naming())
}

//! Which of the SDK's rules for names an assembly was compiled for.

use crate::discovery::naming::Naming;
use crate::discovery::reflection::{World, is_sdk};
use crate::discovery::versions::{Dependencies, Versions};

/// From this assembly version on, the SDK surely has today's rules. Below it, only the package's version tells.
const SURELY_SNAKE_CASE: [u16; 3] = [0, 4, 0];

/// The rules by which a program's SDK derives names. With no SDK, today's rules apply.
pub fn naming_of(world: &World) -> Naming {
    let may_be_old = world
        .root
        .references()
        .iter()
        .any(|(name, version)| is_sdk(name) && *version < SURELY_SNAKE_CASE);
    if may_be_old && let Some(versions) = Versions::of(world, &Dependencies::of(&world.root)) {
        return versions.naming();
    }
    Naming::SnakeCase
}

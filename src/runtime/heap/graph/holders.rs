//! Finds which types can lead to which. Most of a heap is of types that cannot hold what a search looks for.

use foldhash::HashSet;
use rayon::prelude::*;

use super::edges::{Edges, NodeId, ROOTS};

const NODES_PER_JOB: usize = 1 << 16;
const RECENT_LINKS: usize = 1024;

/// The fact that some object of one type refers to some object of another. Types are indexes of shapes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct TypeLink {
    held: u32,
    holder: u32,
}

impl TypeLink {
    const NONE: Self = Self {
        held: u32::MAX,
        holder: u32::MAX,
    };

    /// The position of this link in a cache of recent links.
    fn slot(self) -> usize {
        (self.held as usize * 37 + self.holder as usize) % RECENT_LINKS
    }
}

/// Extends a set of types by every type that has an object which holds one of the set, however indirectly.
/// `types` has the type of each node, and `is_in_set` has a flag for each type.
pub fn with_holders(edges: &Edges, types: &[u32], mut is_in_set: Vec<bool>) -> Vec<bool> {
    let mut links: Vec<_> = (1..types.len())
        .into_par_iter()
        .step_by(NODES_PER_JOB)
        .flat_map_iter(|first_node| links_of_job(edges, types, first_node))
        .collect();
    links.sort_unstable();

    let mut open: Vec<_> = (0..is_in_set.len() as u32)
        .filter(|&index| is_in_set[index as usize])
        .collect();
    while let Some(held) = open.pop() {
        let start = links.partition_point(|link| link.held < held);
        for link in links[start..].iter().take_while(|link| link.held == held) {
            if !is_in_set[link.holder as usize] {
                is_in_set[link.holder as usize] = true;
                open.push(link.holder);
            }
        }
    }
    is_in_set
}

/// The distinct links that the edges of [`NODES_PER_JOB`] nodes make.
fn links_of_job(edges: &Edges, types: &[u32], first_node: usize) -> HashSet<TypeLink> {
    let mut links = HashSet::default();
    // Nearly every edge repeats a recent link, and this cache spares it the hash table.
    let mut recent = [TypeLink::NONE; RECENT_LINKS];
    let nodes = types.iter().enumerate().skip(first_node);
    for (node, &holder) in nodes.take(NODES_PER_JOB) {
        for &target in edges.from(node as NodeId) {
            if target == ROOTS {
                continue;
            }
            let held = types[target as usize];
            let link = TypeLink { held, holder };
            let slot = &mut recent[link.slot()];
            if *slot != link {
                *slot = link;
                links.insert(link);
            }
        }
    }
    links
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_counts_if_any_of_its_objects_holds_one_that_does() {
        // 1 holds 2 and 5, and 3 holds 4. 2 and 3 are of one type, and 5 has an edge only to the roots.
        let edges = Edges {
            first: vec![0, 1, 3, 3, 4, 4, 5],
            targets: vec![1, 2, 5, 4, 0],
        };
        let found = with_holders(&edges, &[0, 0, 1, 1, 2, 3], vec![false, false, true, false]);
        assert_eq!(found, [true, true, true, false]);
    }
}

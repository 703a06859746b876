//! Finds which types can lead to which. Most of a heap is of types that cannot hold what a search looks for.

use foldhash::HashSet;
use rayon::prelude::*;

use super::edges::{Edges, ROOTS};
use super::narrow::NarrowArray;

const NODES_PER_JOB: usize = 1 << 16;
/// The edges of this many nodes are looked at together.
const NODES_PER_BATCH: usize = 1024;
/// Stands for the type of the node before, in a list of types.
const SAME_HOLDER: u32 = u32::MAX;
/// How many edges ahead the type of a target is prefetched.
const PREFETCH_DISTANCE: usize = 48;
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
pub fn with_holders(edges: &Edges, types: &NarrowArray, mut is_in_set: Vec<bool>) -> Vec<bool> {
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
///
/// A loop over each node's few edges would end where the processor does not expect. So the holders' types are
/// first written at the starts of their edges, and one loop then runs over all the edges of a batch.
fn links_of_job(edges: &Edges, types: &NarrowArray, first_node: usize) -> HashSet<TypeLink> {
    let mut links = HashSet::default();
    // Nearly every edge repeats a recent link, and this cache spares it the hash table.
    let mut recent = [TypeLink::NONE; RECENT_LINKS];
    let mut holders = Vec::new();
    let job_end = types.len().min(first_node + NODES_PER_JOB);
    for start in (first_node..job_end).step_by(NODES_PER_BATCH) {
        let end = job_end.min(start + NODES_PER_BATCH);
        let first_edge = edges.first.get(start);
        let targets = &edges.targets[first_edge..edges.first.get(end)];
        holders.clear();
        holders.resize(targets.len() + 1, SAME_HOLDER);
        // The type of a node that has no edges is overwritten by that of the next.
        for node in start..end {
            holders[edges.first.get(node) - first_edge] = types.get(node);
        }
        let mut holder = SAME_HOLDER;
        for (index, (&target, &new_holder)) in targets.iter().zip(&holders).enumerate() {
            if let Some(&ahead) = edges.targets.get(first_edge + index + PREFETCH_DISTANCE) {
                types.prefetch(ahead as usize);
            }
            holder = std::hint::select_unpredictable(new_holder == SAME_HOLDER, holder, new_holder);
            if target == ROOTS {
                continue;
            }
            let held = types.get(target as usize);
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
        let edges = Edges::of_lists(&[&[1][..], &[2, 5], &[], &[4], &[], &[0]]);
        let types = [0, 0, 1, 1, 2, 3][..].into();
        let found = with_holders(&edges, &types, vec![false, false, true, false]);
        assert_eq!(found, [true, true, true, false]);
    }
}

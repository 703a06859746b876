//! Which types can lead to which. Most of a heap is of types that cannot hold what a search looks for.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Edges, Node};

const NODES_PER_JOB: usize = 1 << 16;
const RECENT: usize = 1024;

/// Adds to the types that are set every type of which an object holds one of them, however indirectly.
pub fn with_holders(edges: &Edges, types: &[u32], mut is_set: Vec<bool>) -> Vec<bool> {
    let pairs_from = |first: usize| {
        let (mut pairs, mut recent) = (HashSet::default(), [(u32::MAX, u32::MAX); RECENT]);
        for (node, &holder) in types.iter().enumerate().skip(first).take(NODES_PER_JOB) {
            for &target in edges
                .from(node as Node)
                .iter()
                .filter(|&&target| target != 0)
            {
                let held = types[target as usize];
                let known = &mut recent[(held as usize * 37 + holder as usize) % RECENT];
                if *known != (held, holder) {
                    *known = (held, holder);
                    pairs.insert(*known);
                }
            }
        }
        pairs
    };
    let mut pairs: Vec<_> = (1..types.len())
        .into_par_iter()
        .step_by(NODES_PER_JOB)
        .flat_map_iter(pairs_from)
        .collect();
    pairs.sort_unstable();

    let mut open: Vec<_> = (0..is_set.len() as u32)
        .filter(|&kind| is_set[kind as usize])
        .collect();
    while let Some(held) = open.pop() {
        let from = pairs.partition_point(|pair| pair.0 < held);
        for &(_, holder) in pairs[from..].iter().take_while(|pair| pair.0 == held) {
            if !std::mem::replace(&mut is_set[holder as usize], true) {
                open.push(holder);
            }
        }
    }
    is_set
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

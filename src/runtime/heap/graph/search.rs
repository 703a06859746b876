//! A breadth-first search from the roots, which finds a shortest path.

use rayon::prelude::*;

use super::edges::{Edges, NodeId, ROOTS, zeros};
use crate::runtime::clr::prefetch;

const NODES_PER_WORD: usize = 64;
/// How many places ahead in the queue a node's edges are prefetched. Their start is prefetched twice as early.
const PREFETCH_DISTANCE: usize = 12;
/// The queue's length is recorded each time that this many nodes have been expanded.
const BLOCK: usize = 16;

/// One bit for each of [`NODES_PER_WORD`] nodes.
struct NodeBits {
    /// The nodes that are in the queue already, or that cannot lead to a goal.
    seen: u64,
    goals: u64,
}

/// Finds a shortest path from the roots to any goal. It is empty if no goal can be reached.
///
/// `types` has the type of each node, and `may_lead_to_goal` says for each type whether its objects may be goals or hold any.
pub fn shortest_path(
    edges: &Edges,
    types: &[u32],
    may_lead_to_goal: &[bool],
    is_goal: impl Fn(NodeId) -> bool + Sync,
) -> Vec<NodeId> {
    let mut bits = initial_bits(types, may_lead_to_goal, is_goal);
    // The queue starts with `ROOTS`. No node ever leaves it, so the path can be found in it afterwards.
    let mut queue = zeros(edges.node_count() + 1);
    let mut queue_len = 1;
    let mut queue_len_by_block = Vec::new();
    let mut current = 0;
    while current < queue_len {
        if current + 2 * PREFETCH_DISTANCE < queue_len {
            prefetch(&edges.first[queue[current + 2 * PREFETCH_DISTANCE] as usize]);
            if let Some(target) = edges.from(queue[current + PREFETCH_DISTANCE]).first() {
                prefetch(target);
            }
        }
        if current % BLOCK == 0 {
            queue_len_by_block.push(queue_len as u32);
        }
        for &next in edges.from(queue[current]) {
            let word = &mut bits[next as usize / NODES_PER_WORD];
            let bit = 1 << (next as usize % NODES_PER_WORD);
            queue[queue_len] = next;
            if word.goals & bit != 0 {
                return retrace(edges, &queue[..=queue_len], &queue_len_by_block);
            }
            // The node stays in the queue only if it is new. A branch here could not be predicted.
            queue_len += usize::from(word.seen & bit == 0);
            word.seen |= bit;
        }
        current += 1;
    }
    Vec::new()
}

fn initial_bits(
    types: &[u32],
    may_lead_to_goal: &[bool],
    is_goal: impl Fn(NodeId) -> bool + Sync,
) -> Vec<NodeBits> {
    let bits_of_word = |(word_index, word_types): (usize, &[u32])| {
        let mut word = NodeBits { seen: 0, goals: 0 };
        for (bit, &type_index) in word_types.iter().enumerate() {
            let node = (NODES_PER_WORD * word_index + bit) as NodeId;
            word.seen |= u64::from(!may_lead_to_goal[type_index as usize]) << bit;
            word.goals |= u64::from(is_goal(node)) << bit;
        }
        word
    };
    let words = types.par_chunks(NODES_PER_WORD).enumerate();
    let mut bits: Vec<_> = words.map(bits_of_word).collect();
    let roots_bit = 1 << ROOTS;
    bits[0].seen |= roots_bit;
    bits[0].goals &= !roots_bit;
    bits
}

/// Finds the path to the queue's last node.
///
/// The search keeps no parent for each node, to save memory. Instead, `queue_len_by_block` tells which block
/// of the queue was being expanded when a node was added, and the parent is sought from that block on.
fn retrace(edges: &Edges, queue: &[NodeId], mut queue_len_by_block: &[u32]) -> Vec<NodeId> {
    let mut path = Vec::new();
    let mut current = queue.len() - 1;
    while current > 0 {
        let node = queue[current];
        path.push(node);
        while let [earlier_blocks @ .., queue_len] = queue_len_by_block
            && *queue_len as usize > current
        {
            queue_len_by_block = earlier_blocks;
        }
        let block_start = (queue_len_by_block.len() - 1) * BLOCK;
        let is_parent = |&earlier: &usize| edges.from(queue[earlier]).contains(&node);
        current = (block_start..current).find(is_parent).unwrap_or(0);
    }
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shorter_of_two_paths_is_found_and_garbage_has_none() {
        // The roots hold 1 and 2. 1 holds 3, and 2 and 3 hold 4. Nothing holds 5.
        let edges = Edges {
            first: vec![0, 2, 3, 4, 5, 5, 5],
            targets: vec![1, 2, 3, 4, 4],
        };
        let path_to = |goal| shortest_path(&edges, &[0; 6], &[true], |node| node == goal);
        assert_eq!(path_to(4), [2, 4]);
        assert_eq!(path_to(1), [1]);
        assert_eq!(path_to(5), [0; 0]);
    }
}

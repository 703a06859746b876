//! A breadth-first search from the roots, which finds a shortest path.

use rayon::prelude::*;

use super::edges::{Edges, NodeId, ROOTS, zeros};
use super::narrow::NarrowArray;
use crate::runtime::clr::prefetch;

const NODES_PER_WORD: usize = 64;
/// How many places ahead in the queue a node's edges are prefetched.
const PREFETCH_DISTANCE: usize = 32;
/// The queue's length is recorded each time that this many nodes have been expanded.
const BLOCK: usize = 16;
/// One thread follows the edges of this many nodes at a time. It is a whole number of blocks.
const NODES_PER_JOB: usize = 128 * BLOCK;
/// The most jobs that are run before their results are put into the queue.
const MAX_JOBS: usize = 32;

/// One bit for each of [`NODES_PER_WORD`] nodes.
struct NodeBits {
    /// The nodes that are in the queue already, or that cannot lead to a goal.
    seen: u64,
    goals: u64,
}

/// The index of a node's [`NodeBits`], and the node's bit there.
#[inline]
fn bit_of(node: NodeId) -> (usize, u64) {
    let node = node as usize;
    (node / NODES_PER_WORD, 1 << (node % NODES_PER_WORD))
}

/// A search for the goal that is nearest to the roots.
pub struct Search {
    bits: Vec<NodeBits>,
    /// It starts with `ROOTS`. No node ever leaves it, so the path can be found in it afterwards.
    queue: Vec<NodeId>,
    queue_len: usize,
    queue_len_by_block: Vec<u32>,
}

impl Search {
    /// `types` has the type of each node, and `may_lead_to_goal` says for each type whether its objects may be goals
    /// or hold any. `is_goal` is given a node and its type.
    pub fn new(
        types: &NarrowArray,
        may_lead_to_goal: &[bool],
        is_goal: impl Fn(NodeId, usize) -> bool + Sync,
    ) -> Self {
        let bits_of_word = |word_index: usize| {
            let mut word = NodeBits { seen: 0, goals: 0 };
            let first = NODES_PER_WORD * word_index;
            for (bit, node) in (first..types.len().min(first + NODES_PER_WORD)).enumerate() {
                let type_index = types.get(node) as usize;
                if may_lead_to_goal[type_index] {
                    word.goals |= u64::from(is_goal(node as NodeId, type_index)) << bit;
                } else {
                    word.seen |= 1 << bit;
                }
            }
            word
        };
        let words = (0..types.len().div_ceil(NODES_PER_WORD)).into_par_iter();
        let mut bits: Vec<_> = words.map(bits_of_word).collect();
        let roots_bit = 1 << ROOTS;
        bits[0].seen |= roots_bit;
        bits[0].goals &= !roots_bit;
        Self {
            bits,
            queue: zeros(types.len() + 1),
            queue_len: 1,
            queue_len_by_block: Vec::new(),
        }
    }

    /// The number of goals, with those that no root reaches.
    pub fn goal_count(&self) -> usize {
        let counts = self.bits.iter().map(|word| word.goals.count_ones());
        counts.map(|count| count as usize).sum()
    }

    /// Finds a shortest path from the roots to any goal. It is empty if no goal can be reached.
    pub fn shortest_path(mut self, edges: &Edges) -> Vec<NodeId> {
        let mut current = 0;
        while current < self.queue_len {
            let jobs = ((self.queue_len - current) / NODES_PER_JOB).min(MAX_JOBS);
            let has_met_goal;
            if jobs > 1 && current % BLOCK == 0 {
                has_met_goal = self.expand_on_threads(edges, current, jobs);
                current += jobs * NODES_PER_JOB;
            } else {
                has_met_goal = self.expand_one(edges, current);
                current += 1;
            }
            if has_met_goal {
                let queue = &self.queue[..=self.queue_len];
                return retrace(edges, queue, &self.queue_len_by_block);
            }
        }
        Vec::new()
    }

    /// Follows the edges of the node at a position of the queue, and tells whether one leads to a goal.
    fn expand_one(&mut self, edges: &Edges, position: usize) -> bool {
        if position.is_multiple_of(BLOCK) {
            self.start_block();
        }
        let targets = edges.from(self.queue[position]);
        targets.iter().any(|&next| self.visit(next))
    }

    /// Does the same for many nodes from a position on.
    ///
    /// The threads only read the edges, which is what misses the cache. This thread then takes what they found in
    /// the order of the queue, so the path does not depend on the number of threads.
    fn expand_on_threads(&mut self, edges: &Edges, position: usize, jobs: usize) -> bool {
        let nodes = &self.queue[position..][..jobs * NODES_PER_JOB];
        let found: Vec<_> = nodes
            .par_chunks(NODES_PER_JOB)
            .map(|job| self.unseen_targets(edges, job))
            .collect();
        for &next in found.iter().flatten() {
            if next == ROOTS {
                self.start_block();
            } else if self.visit(next) {
                return true;
            }
        }
        false
    }

    /// The targets of some nodes' edges that have not been seen so far. [`ROOTS`] marks the start of each block.
    fn unseen_targets(&self, edges: &Edges, nodes: &[NodeId]) -> Vec<NodeId> {
        // Each loop has one kind of cache miss, so that many of them overlap.
        let mut ranges = Vec::with_capacity(nodes.len());
        for (index, &node) in nodes.iter().enumerate() {
            if let Some(&ahead) = nodes.get(index + PREFETCH_DISTANCE) {
                edges.first.prefetch(ahead as usize);
            }
            ranges.push(edges.range_of(node));
        }
        let mut unseen = Vec::with_capacity(4 * nodes.len());
        for (index, range) in ranges.iter().enumerate() {
            let ahead = ranges.get(index + PREFETCH_DISTANCE);
            if let Some(target) = ahead.and_then(|ahead| edges.targets.get(ahead.start)) {
                prefetch(target);
            }
            if index.is_multiple_of(BLOCK) {
                unseen.push(ROOTS);
            }
            for &next in &edges.targets[range.clone()] {
                let (word, bit) = bit_of(next);
                let is_seen = self.bits[word].seen & bit != 0;
                // A branch here could not be predicted.
                unseen.push(next);
                unseen.truncate(unseen.len() - usize::from(is_seen));
            }
        }
        unseen
    }

    fn start_block(&mut self) {
        self.queue_len_by_block.push(self.queue_len as u32);
    }

    /// Adds a node to the queue if it is new, and tells whether it is a goal. A goal is left just after the queue's end.
    #[inline]
    fn visit(&mut self, node: NodeId) -> bool {
        let (word, bit) = bit_of(node);
        let word = &mut self.bits[word];
        self.queue[self.queue_len] = node;
        if word.goals & bit != 0 {
            return true;
        }
        // The node stays in the queue only if it is new. A branch here could not be predicted.
        self.queue_len += usize::from(word.seen & bit == 0);
        word.seen |= bit;
        false
    }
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

    fn path_to(edges: &Edges, goal: NodeId) -> Vec<NodeId> {
        let types = vec![0; edges.node_count()][..].into();
        Search::new(&types, &[true], |node, _| node == goal).shortest_path(edges)
    }

    #[test]
    fn threads_find_the_path_that_a_plain_search_finds() {
        const NODES: NodeId = 60_000;
        let mut random = fastrand::Rng::with_seed(4);
        let mut random_targets = || [(); 4].map(|()| random.u32(0..NODES));
        let lists: Vec<_> = (0..NODES).map(|_| random_targets()).collect();
        let mut parents = vec![None; NODES as usize];
        let mut queue = std::collections::VecDeque::from([ROOTS]);
        while let Some(node) = queue.pop_front() {
            for next in lists[node as usize] {
                if next != ROOTS && parents[next as usize].is_none() {
                    parents[next as usize] = Some(node);
                    queue.push_back(next);
                }
            }
        }
        let edges = Edges::of_lists(&lists);
        for goal in 1..30 {
            let upwards = std::iter::successors(Some(goal), |&node| parents[node as usize]);
            let mut expected: Vec<_> = upwards.collect();
            expected.pop();
            expected.reverse();
            assert_eq!(path_to(&edges, goal), expected);
        }
    }

    #[test]
    fn the_shorter_of_two_paths_is_found_and_garbage_has_none() {
        // The roots hold 1 and 2. 1 holds 3, and 2 and 3 hold 4. Nothing holds 5.
        let edges = Edges::of_lists(&[&[1, 2][..], &[3], &[4], &[4], &[], &[]]);
        let path_to = |goal| path_to(&edges, goal);
        assert_eq!(path_to(4), [2, 4]);
        assert_eq!(path_to(1), [1]);
        assert_eq!(path_to(5), [0; 0]);
    }
}

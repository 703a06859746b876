//! The shortest path from a root to an object.

use anyhow::Result;
use rayon::prelude::*;

use super::holders::with_holders;
use super::{Edges, Graph, Node, zeros};
use crate::runtime::clr::prefetch;
use crate::runtime::heap::model::{Address, Goal, PathFacts, PathStep};
use crate::runtime::heap::{Heap, Listing, census};
use crate::support::text::{count, grouped};

/// The longest pattern of types whose repetition is folded, and how often it must repeat.
const MAX_PERIOD: usize = 4;
const MIN_REPEATS: usize = 4;
/// Of a path that is still long when it is folded, the steps that are shown at each end.
const ENDS: usize = 20;
const BLOCK: usize = 16;

pub fn path(heap: &Heap, goal: &Goal) -> Result<Listing> {
    if let Goal::Object(address) = goal {
        heap.check_object(*address)?;
    }
    let graph = Graph::of(heap, false)?;
    let (shapes, types) = (heap.walker()?.shapes(), &graph.types);
    let (nodes, unreached) = match goal {
        Goal::Object(address) => {
            let wanted = graph.numbering.at(address.0);
            let kind = wanted.map(|node| types[node as usize] as usize);
            let kinds = shapes
                .iter()
                .map(|shape| Some(shape.index) == kind)
                .collect();
            let described = format!("the {} at {address}", heap.type_name_of(address.0));
            (search(graph, kinds, |node| Some(node) == wanted), described)
        }
        Goal::Type(typed) => {
            let (name, tables) = census::resolve(heap, typed)?;
            let kinds: Vec<_> = shapes
                .iter()
                .map(|shape| tables.contains(&shape.table))
                .collect();
            (
                search(graph, kinds.clone(), |node| {
                    kinds[types[node as usize] as usize]
                }),
                format!("any {name}"),
            )
        }
    };
    let Some(root) = nodes
        .first()
        .and_then(|&first| graph.roots_of(first).next())
        .map(|root| root.describe(heap))
    else {
        let summary = format!(
            "No root reaches {unreached}: it is garbage, or only weakly held, and a collection will free it."
        );
        return Ok(
            Listing::of::<PathStep>(summary, Vec::new()).with(PathFacts {
                length: 0,
                root: None,
            }),
        );
    };

    let address = |index: usize| graph.numbering.address(nodes[index]);
    let shown = fold(
        &nodes
            .iter()
            .map(|&node| graph.types[node as usize])
            .collect::<Vec<_>>(),
    );
    let step = |(&index, before): (&usize, Option<&usize>)| PathStep {
        address: Address(address(index)),
        type_name: heap.type_name_of(address(index)),
        field: index
            .checked_sub(1)
            .map(|holder| heap.link_name(address(holder), address(index))),
        skipped: before
            .map(|before| index - before - 1)
            .filter(|&skipped| skipped > 0),
    };
    let steps: Vec<_> = shown
        .iter()
        .zip([None].into_iter().chain(shown.iter().map(Some)))
        .map(step)
        .collect();
    let last = address(nodes.len() - 1);
    let way = match nodes.len() - 1 {
        0 => "directly".to_owned(),
        1 => format!("through {}", count(1, "object")),
        between => format!("through {} objects", grouped(between as u64)),
    };
    let summary = format!(
        "The {} at {last:#x} is held by the {root}, {way}.",
        heap.type_name_of(last)
    );
    Ok(Listing::of(summary, steps).with(PathFacts {
        length: nodes.len(),
        root: Some(root),
    }))
}

/// Breadth-first. `kinds` tells by type whether a goal may be of it. Empty if none can be reached.
fn search(graph: &Graph, kinds: Vec<bool>, is_goal: impl Fn(Node) -> bool + Sync) -> Vec<Node> {
    const AHEAD: usize = 12;
    let edges = &graph.edges;
    let may_lead = with_holders(edges, &graph.types, kinds);
    // For 64 nodes: which have been seen or are not worth seeing, and which are goals.
    let bits_of = |(word, types): (usize, &[u32])| {
        types
            .iter()
            .enumerate()
            .fold([0, 0], |[seen, goals], (bit, &kind)| {
                let is_goal = is_goal((64 * word + bit) as Node);
                [
                    seen | u64::from(!may_lead[kind as usize]) << bit,
                    goals | u64::from(is_goal) << bit,
                ]
            })
    };
    let mut bits: Vec<_> = graph
        .types
        .par_chunks(64)
        .enumerate()
        .map(bits_of)
        .collect();
    let (mut queue, mut at, mut len, mut lengths) = (zeros(edges.nodes() + 1), 0, 1, Vec::new());
    bits[0] = [bits[0][0] | 1, bits[0][1] & !1];
    while at < len {
        if at + 2 * AHEAD < len {
            prefetch(&edges.first[queue[at + 2 * AHEAD] as usize]);
            edges
                .from(queue[at + AHEAD])
                .first()
                .into_iter()
                .for_each(prefetch);
        }
        lengths.extend((at % BLOCK == 0).then_some(len as u32));
        for &next in edges.from(queue[at]) {
            let ([seen, goals], bit) = (&mut bits[next as usize / 64], 1 << (next % 64));
            queue[len] = next;
            if *goals & bit != 0 {
                return retrace(edges, &queue[..=len], &lengths);
            }
            // Without a branch, which the processor could not predict.
            len += usize::from(*seen & bit == 0);
            *seen |= bit;
        }
        at += 1;
    }
    Vec::new()
}

/// The path to the queue's last node. `lengths` has how long the queue was when each of its blocks was
/// reached, which tells the block that added a node, and spares keeping every node's parent.
fn retrace(edges: &Edges, queue: &[Node], mut lengths: &[u32]) -> Vec<Node> {
    let (mut path, mut at) = (Vec::new(), queue.len() - 1);
    while at > 0 {
        path.push(queue[at]);
        while let [earlier @ .., last] = lengths
            && *last as usize > at
        {
            lengths = earlier;
        }
        at = ((lengths.len() - 1) * BLOCK..at)
            .find(|&before| edges.from(queue[before]).contains(&queue[at]))
            .unwrap_or(0);
    }
    path.reverse();
    path
}

/// The positions to show: of each stretch in which a few types repeat, only the start and the end.
fn fold(types: &[u32]) -> Vec<usize> {
    let (mut shown, mut at) = (Vec::new(), 0);
    while at < types.len() {
        let stretch = |period: usize| {
            let len = period
                + types
                    .get(at + period..)?
                    .iter()
                    .zip(&types[at..])
                    .take_while(|(a, b)| a == b)
                    .count();
            (len > MIN_REPEATS * period).then_some((period, len))
        };
        let (period, len) = (1..=MAX_PERIOD).find_map(stretch).unwrap_or((0, 1));
        shown.extend((at..=at + period).chain(at + len - period..at + len));
        at += len;
    }
    if shown.len() > 3 * ENDS {
        shown.drain(ENDS..shown.len() - ENDS);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_fold_and_the_ends_stay() {
        assert_eq!(fold(&[1, 2, 2, 3]), [0, 1, 2, 3]);
        assert_eq!(
            fold(&[&[1][..], &[2; 100], &[3]].concat()),
            [0, 1, 2, 100, 101]
        );
        assert_eq!(
            fold(&[[1, 2].repeat(50), vec![3]].concat()),
            [0, 1, 2, 98, 99, 100]
        );
        let shown = fold(&(0..1000).collect::<Vec<_>>());
        assert_eq!((shown.len(), shown[2 * ENDS - 1]), (2 * ENDS, 999));
    }
}

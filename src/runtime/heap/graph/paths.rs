//! The shortest path from a root to an object.

use anyhow::Result;

use super::{Graph, Node};
use crate::runtime::clr::platform::zeroed;
use crate::runtime::heap::model::{Address, Goal, PathFacts, PathStep};
use crate::runtime::heap::{Heap, Listing, census};
use crate::support::text::{count, grouped};

/// The longest pattern of types whose repetition is folded, and how often it must repeat.
const MAX_PERIOD: usize = 4;
const MIN_REPEATS: usize = 4;
/// Of a path that is still long when it is folded, the steps that are shown at each end.
const ENDS: usize = 20;

pub fn path(heap: &Heap, goal: &Goal) -> Result<Listing> {
    if let Goal::Object(address) = goal {
        heap.check_object(*address)?;
    }
    let graph = Graph::of(heap, false)?;
    let (nodes, unreached) = match goal {
        Goal::Object(address) => {
            let wanted = graph.numbering.at(address.0, &mut 0);
            (search(graph, |node| Some(node) == wanted), format!("the {} at {address}", heap.type_name_of(address.0)))
        }
        Goal::Type(typed) => {
            let (name, tables) = census::resolve(heap, typed)?;
            let wanted: Vec<_> = heap.walker()?.shapes().iter().map(|shape| tables.contains(&shape.table)).collect();
            (search(graph, |node| wanted[graph.types[node as usize] as usize]), format!("any {name}"))
        }
    };
    let Some(root) = nodes.first().and_then(|&first| graph.roots_of(first).next()).map(|root| root.describe(heap))
    else {
        let summary =
            format!("No root reaches {unreached}: it is garbage, or only weakly held, and a collection will free it.");
        return Ok(Listing::of::<PathStep>(summary, Vec::new()).with(PathFacts { length: 0, root: None }));
    };

    let address = |index: usize| graph.numbering.address(nodes[index]);
    let shown = fold(&nodes.iter().map(|&node| graph.types[node as usize]).collect::<Vec<_>>());
    let step = |(&index, before): (&usize, Option<&usize>)| PathStep {
        address: Address(address(index)),
        type_name: heap.type_name_of(address(index)),
        field: index.checked_sub(1).map(|holder| heap.link_name(address(holder), address(index))),
        skipped: before.map(|before| index - before - 1).filter(|&skipped| skipped > 0),
    };
    let steps: Vec<_> = shown.iter().zip([None].into_iter().chain(shown.iter().map(Some))).map(step).collect();
    let last = address(nodes.len() - 1);
    let way = match nodes.len() - 1 {
        0 => "directly".to_owned(),
        1 => format!("through {}", count(1, "object")),
        between => format!("through {} objects", grouped(between as u64)),
    };
    let summary = format!("The {} at {last:#x} is held by the {root}, {way}.", heap.type_name_of(last));
    Ok(Listing::of(summary, steps).with(PathFacts { length: nodes.len(), root: Some(root) }))
}

/// Breadth-first. Empty if none can be reached.
fn search(graph: &Graph, is_goal: impl Fn(Node) -> bool) -> Vec<Node> {
    let edges = &graph.edges;
    // Each entry of the queue has the position of the one that led to it.
    let (mut queue, mut seen) = (zeroed::<[u32; 2]>(edges.nodes()), vec![0_u64; edges.nodes().div_ceil(64)]);
    let (mut at, mut len) = (0, 1);
    seen[0] = 1;
    while at < len {
        let node = queue[at][0];
        if at > 0 && is_goal(node) {
            let entries =
                std::iter::successors(Some(queue[at]), |&[_, before]| (before != 0).then(|| queue[before as usize]));
            let mut path: Vec<_> = entries.map(|entry| entry[0]).collect();
            path.reverse();
            return path;
        }
        for &next in edges.from(node) {
            let (word, bit) = (&mut seen[next as usize / 64], 1 << (next % 64));
            if *word & bit == 0 {
                *word |= bit;
                queue[len] = [next, at as u32];
                len += 1;
            }
        }
        at += 1;
    }
    Vec::new()
}

/// The positions to show: of each stretch in which a few types repeat, only the start and the end.
fn fold(types: &[u32]) -> Vec<usize> {
    let (mut shown, mut at) = (Vec::new(), 0);
    while at < types.len() {
        let stretch = |period: usize| {
            let len = period + types.get(at + period..)?.iter().zip(&types[at..]).take_while(|(a, b)| a == b).count();
            (len >= MIN_REPEATS * period + 1).then_some((period, len))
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
        assert_eq!(fold(&[&[1][..], &[2; 100], &[3]].concat()), [0, 1, 2, 100, 101]);
        assert_eq!(fold(&[[1, 2].repeat(50), vec![3]].concat()), [0, 1, 2, 98, 99, 100]);
        let shown = fold(&(0..1000).collect::<Vec<_>>());
        assert_eq!((shown.len(), shown[2 * ENDS - 1]), (2 * ENDS, 999));
    }
}

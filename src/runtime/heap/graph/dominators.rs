//! For each node, the nearest one that every path from the roots goes through.
//!
//! This is Semi-NCA (Georgiadis, 2005), with no recursion. Its last step climbs by jump pointers, since a
//! list whose items are also in an array would otherwise cost the square of its length.

use super::{Edges, Node, zeros};

/// The nodes that can be reached, in the order of a depth-first search, so that a dominator comes first.
pub struct Dominators {
    pub order: Vec<Node>,
    /// By position in `order`, the position of the dominator.
    pub of_position: Vec<u32>,
}

pub fn dominators(edges: &Edges) -> Dominators {
    let (order, position, mut parent) = search(edges);
    let mut semi = parent.clone();
    let later = edges_from_later(edges, &order, &position, &mut semi);
    drop(position);

    let (mut ancestor, mut least, mut path) = (parent.clone(), zeros(order.len()), Vec::new());
    for node in (1..order.len() as u32).rev() {
        for &source in later.from(node) {
            let mut top = source;
            while ancestor[top as usize] > node {
                path.push(top as usize);
                top = ancestor[top as usize];
            }
            while let Some(below) = path.pop() {
                let above = ancestor[below] as usize;
                (least[below], ancestor[below]) = (least[below].min(least[above]), ancestor[above]);
            }
            semi[node as usize] = semi[node as usize].min(least[source as usize]);
        }
        least[node as usize] = semi[node as usize];
    }
    drop(later);

    // From here on `parent` becomes the dominator, one node after another.
    let (mut jump, mut depth) = (ancestor, least);
    for node in 1..order.len() {
        let mut above = parent[node];
        while above > semi[node] {
            above = if jump[above as usize] > semi[node] {
                jump[above as usize]
            } else {
                parent[above as usize]
            };
        }
        let (next, far) = (
            jump[above as usize] as usize,
            jump[jump[above as usize] as usize],
        );
        let is_even = depth[above as usize] - depth[next] == depth[next] - depth[far as usize];
        (parent[node], depth[node], jump[node]) = (
            above,
            depth[above as usize] + 1,
            if is_even { far } else { above },
        );
    }
    Dominators {
        order,
        of_position: parent,
    }
}

/// Gives the nodes in preorder, each node's position in it, and by position the parent's.
fn search(edges: &Edges) -> (Vec<Node>, Vec<u32>, Vec<u32>) {
    let [mut order, mut position, mut parent, mut next_edge] =
        [(); 4].map(|()| zeros(edges.nodes()));
    let (mut at, mut len) = (0, 1);
    loop {
        let rest = &edges.from(order[at])[next_edge[at] as usize..];
        match rest
            .iter()
            .position(|&node| node != 0 && position[node as usize] == 0)
        {
            Some(index) => {
                next_edge[at] += index as u32 + 1;
                (order[len], position[rest[index] as usize], parent[len]) =
                    (rest[index], len as u32, at as u32);
                (at, len) = (len, len + 1);
            }
            None if at == 0 => break,
            None => at = parent[at] as usize,
        }
    }
    order.truncate(len);
    parent.truncate(len);
    (order, position, parent)
}

/// By position, the later positions that have an edge to it. An edge from an earlier one only lowers `semi`.
fn edges_from_later(edges: &Edges, order: &[Node], position: &[u32], semi: &mut [u32]) -> Edges {
    let each = |found: &mut dyn FnMut(u32, usize)| {
        for (node, &source) in position
            .iter()
            .enumerate()
            .filter(|&(node, &source)| node == 0 || source != 0)
        {
            let targets = edges
                .from(node as Node)
                .iter()
                .filter(|&&target| target != 0);
            targets.for_each(|&target| found(source, position[target as usize] as usize));
        }
    };
    let mut first = zeros(order.len() + 1);
    each(&mut |source, target| match source as usize > target {
        true => first[target] += 1,
        false => semi[target] = semi[target].min(source),
    });
    let total = first.iter_mut().fold(0, |before, count| {
        *count += before;
        *count
    });
    let mut targets = zeros(total as usize);
    each(&mut |source, target| {
        if source as usize > target {
            first[target] -= 1;
            targets[first[target] as usize] = source;
        }
    });
    Edges { first, targets }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(lists: &[Vec<Node>]) -> Edges {
        let mut first = vec![0];
        lists
            .iter()
            .for_each(|list| first.push(first[first.len() - 1] + list.len() as u32));
        Edges {
            first,
            targets: lists.concat(),
        }
    }

    fn reached_without(edges: &Edges, removed: Option<Node>) -> Vec<bool> {
        let (mut reached, mut open) = (vec![false; edges.nodes()], vec![0]);
        while let Some(node) = open.pop() {
            if Some(node) != removed && !std::mem::replace(&mut reached[node as usize], true) {
                open.extend(edges.from(node));
            }
        }
        reached
    }

    #[test]
    fn a_node_dominates_what_is_lost_without_it() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let (len, degree) = (random.u32(1..40), random.usize(1..4));
            let list = |_| {
                (0..random.usize(0..=degree + 1))
                    .map(|_| random.u32(0..len))
                    .collect()
            };
            let edges = graph(&(0..len).map(list).collect::<Vec<_>>());
            let (found, reached) = (dominators(&edges), reached_without(&edges, None));
            assert_eq!(
                found.order.len(),
                reached.iter().filter(|&&is_reached| is_reached).count()
            );
            for (own, &removed) in found.order.iter().enumerate() {
                let left = reached_without(&edges, Some(removed));
                for (position, &node) in found.order.iter().enumerate() {
                    let mut above = std::iter::successors(Some(position), |&at| {
                        (at > 0).then(|| found.of_position[at] as usize)
                    });
                    assert_eq!(above.any(|at| at == own), !left[node as usize]);
                }
            }
        }
    }

    #[test]
    fn a_long_list_whose_items_are_also_in_an_array_ends() {
        const LEN: Node = 200_000;
        let links = (1..=LEN).map(|link| vec![link % LEN + 1, LEN + link]);
        let root = [1].into_iter().chain(LEN + 1..=2 * LEN).collect();
        let lists: Vec<_> = [root]
            .into_iter()
            .chain(links)
            .chain((0..LEN).map(|_| Vec::new()))
            .collect();
        let found = dominators(&graph(&lists));
        assert_eq!(
            found
                .of_position
                .iter()
                .filter(|&&above| above == 0)
                .count() as Node,
            2 + LEN
        );
    }
}

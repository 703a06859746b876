//! A compact map from each node of the await graph to a set of numbers.

/// The position of a node in the await graph's list.
pub type NodeIndex = u32;

/// Relates each node to some values, which are other nodes or the ids of threads.
#[derive(Default)]
pub struct Relation {
    /// For each node, where its pairs would start. It ends with the last node that has any.
    first_pair: Vec<u32>,
    /// These are sorted, and none is there twice.
    pairs: Vec<(NodeIndex, u32)>,
}

impl Relation {
    pub fn new(mut pairs: Vec<(NodeIndex, u32)>) -> Self {
        pairs.sort();
        pairs.dedup();
        let mut first_pair = Vec::new();
        for (position, &(node, _)) in pairs.iter().enumerate() {
            // This adds nothing unless the pair is its node's first.
            first_pair.resize(node as usize + 1, position as u32);
        }
        Self { first_pair, pairs }
    }

    /// A node's values, in ascending order.
    pub fn of(&self, node: NodeIndex) -> impl Iterator<Item = u32> {
        let from_first = match self.first_pair.get(node as usize) {
            Some(&first) => &self.pairs[first as usize..],
            None => &[],
        };
        from_first
            .iter()
            .take_while(move |&&(owner, _)| owner == node)
            .map(|&(_, value)| value)
    }

    pub fn has_any(&self, node: NodeIndex) -> bool {
        self.of(node).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_node_has_its_own_values_once_and_in_order() {
        let relation = Relation::new(vec![(3, 9), (1, 5), (3, 7), (1, 5)]);
        let values = [0, 1, 2, 3, 4].map(|node| relation.of(node).collect::<Vec<_>>());
        assert_eq!(values, [vec![], vec![5], vec![], vec![7, 9], vec![]]);
    }
}

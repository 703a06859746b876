//! Expands a schema into a union of variants, by choosing among its branches.
//!
//! Equivalent spellings give the same variants.

use super::node::{Kind, Kinds, NodeId};
use super::schemas::Schemas;
use super::variants::{Conjunction, Variant};

/// A variant whose branches are still being chosen.
#[derive(Clone)]
struct PartialVariant {
    kinds: Kinds,
    nodes: Conjunction,
    excluded: Vec<NodeId>,
    /// The schemas that must hold too, and are not among `nodes` yet.
    unread: Vec<NodeId>,
    /// The unions from which a branch is still to be chosen.
    unions: Vec<Union>,
}

/// The `anyOf` or the `oneOf` of a node.
#[derive(Clone, Copy)]
enum Union {
    AnyOf(NodeId),
    OneOf(NodeId),
}

impl PartialVariant {
    /// The steps that a copy costs.
    fn cost(&self) -> usize {
        4 + (self.nodes.len() + self.excluded.len() + self.unions.len()) / 2
    }
}

impl Schemas<'_> {
    /// Expands schemas that must all hold into their variants. It returns `None` if those exceed the budget.
    pub fn variants(&self, all: &[NodeId]) -> Option<Vec<Variant>> {
        let mut partials = vec![PartialVariant {
            kinds: Kinds::ALL,
            nodes: Vec::new(),
            excluded: Vec::new(),
            unread: all.to_vec(),
            unions: Vec::new(),
        }];
        let mut variants = Vec::new();
        while let Some(mut partial) = partials.pop() {
            self.read_conjunction(&mut partial)?;
            if partial.kinds == Kinds::NONE {
                continue;
            }
            let cost = partial.cost();
            match partial.unions.pop() {
                Some(union) => self.split_by_branch(&partial, union, cost, &mut partials)?,
                None => self.split_by_kind(&partial, cost, &mut variants)?,
            }
        }
        Some(variants)
    }

    /// Pushes a copy of a partial variant for each branch of a union, the first branch last. Each copy has this cost.
    fn split_by_branch(
        &self,
        partial: &PartialVariant,
        union: Union,
        cost: usize,
        partials: &mut Vec<PartialVariant>,
    ) -> Option<()> {
        let branches = match union {
            Union::AnyOf(id) => &self[id].any_of,
            Union::OneOf(id) => &self[id].one_of,
        };
        let branches = branches.as_deref().unwrap_or_default();
        let exclusive_branches = match union {
            Union::AnyOf(_) => &[],
            Union::OneOf(_) => branches,
        };
        for branch in branches.iter().rev() {
            self.budget.charge(cost + exclusive_branches.len() / 4)?;
            let mut next = partial.clone();
            next.unread.push(*branch);
            next.excluded
                .extend(exclusive_branches.iter().filter(|other| *other != branch));
            partials.push(next);
        }
        Some(())
    }

    /// Pushes a variant for each kind of a partial variant that has no choice left. Each variant has this cost.
    fn split_by_kind(
        &self,
        partial: &PartialVariant,
        cost: usize,
        variants: &mut Vec<Variant>,
    ) -> Option<()> {
        for kind in Kind::ALL {
            if partial.kinds.contains(kind) {
                self.budget.charge(cost)?;
                variants.push(Variant {
                    kind,
                    nodes: partial.nodes.clone(),
                    excluded: partial.excluded.clone(),
                });
            }
        }
        Some(())
    }

    /// Takes in a partial variant's unread schemas, and all that those include by `allOf` and `$ref`.
    fn read_conjunction(&self, partial: &mut PartialVariant) -> Option<()> {
        while let Some(id) = partial.unread.pop() {
            let node = &self[id];
            self.budget
                .charge(1 + node.all_of.len() + partial.nodes.len() / 16)?;
            if partial.nodes.contains(&id) {
                continue;
            }
            partial.nodes.push(id);
            partial.kinds = partial.kinds.intersection(node.kinds);
            for choices in &node.choices {
                self.budget.charge(choices.values.len() / 16)?;
                let listed = choices
                    .values
                    .iter()
                    .map(Kind::of)
                    .fold(Kinds::NONE, Kinds::with);
                partial.kinds = partial.kinds.intersection(listed);
            }
            partial.unread.extend(&node.all_of);
            partial.excluded.extend(node.not);
            if node.any_of.is_some() {
                partial.unions.push(Union::AnyOf(id));
            }
            if node.one_of.is_some() {
                partial.unions.push(Union::OneOf(id));
            }
        }
        Some(())
    }
}

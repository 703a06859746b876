//! Walks the linked lists and binary trees that the framework's collections are made of.

use anyhow::{Result, bail, ensure};

use super::value::Value;

/// The most nodes of a linked or hashed collection that are visited to reach one page.
pub const MAX_WALK: usize = 200_000;
pub const TOO_LONG: &str = "only the first 200,000 entries of such a collection can be reached";
/// No balanced tree is this high, unless its links are half changed or damaged.
const MAX_HEIGHT: usize = 128;

/// The nodes from `first` on, following the field `link` until it is null.
pub fn chain(first: Value, link: &'static str) -> impl Iterator<Item = Result<Value>> {
    let next = move |node: &Result<Value>| Some(node.as_ref().ok()?.path(link));
    let is_end = |node: &Result<Value>| match node {
        Ok(node) => node.is_null().unwrap_or(false),
        Err(_) => false,
    };
    std::iter::successors(Some(Ok(first)), next)
        .take_while(move |node| !is_end(node))
        .take(MAX_WALK + 1)
}

/// The number of nodes from `first` on, until the field `link` is null or leads back to `first`.
/// It follows the bare addresses, which is many times faster than reading the nodes.
pub fn chain_len(first: &Value, link: &str) -> Result<usize> {
    if first.is_null()? {
        return Ok(0);
    }
    let start = first.address()?;
    let offset = first.path(link)?.variable_address()?.wrapping_sub(start);
    let mut node = start;
    for len in 1..=MAX_WALK {
        node = first
            .target()
            .process
            .read_pointer(node.wrapping_add(offset))?;
        if node == 0 || node == start {
            return Ok(len);
        }
    }
    bail!(TOO_LONG)
}

/// How the nodes of one kind of binary tree are linked.
#[derive(Clone, Copy)]
pub struct TreeLayout {
    left: &'static str,
    right: &'static str,
    /// Whether a branch ends in an empty node, whose own links are null, instead of in null.
    has_empty_nodes: bool,
}

/// The tree of `SortedSet` and `SortedDictionary`.
pub const RED_BLACK_TREE: TreeLayout = TreeLayout {
    left: "Left",
    right: "Right",
    has_empty_nodes: false,
};

/// The tree of the immutable collections.
pub const AVL_TREE: TreeLayout = TreeLayout {
    left: "_left",
    right: "_right",
    has_empty_nodes: true,
};

/// The nodes of a binary tree, from left to right.
pub struct InOrder {
    layout: TreeLayout,
    /// The nodes whose left subtrees are being visited, outermost first.
    ancestors: Vec<Value>,
    /// The subtree to visit before those.
    subtree: Option<Value>,
}

impl InOrder {
    pub fn new(root: Value, layout: TreeLayout) -> Self {
        Self {
            layout,
            ancestors: Vec::new(),
            subtree: Some(root),
        }
    }

    fn advance(&mut self) -> Result<Option<Value>> {
        while let Some(node) = self.subtree.take() {
            if self.is_empty(&node)? {
                break;
            }
            ensure!(
                self.ancestors.len() < MAX_HEIGHT,
                "the tree is being changed, or is damaged"
            );
            self.subtree = Some(node.own_field(self.layout.left)?);
            self.ancestors.push(node);
        }
        let Some(node) = self.ancestors.pop() else {
            return Ok(None);
        };
        self.subtree = Some(node.own_field(self.layout.right)?);
        Ok(Some(node))
    }

    fn is_empty(&self, node: &Value) -> Result<bool> {
        if node.is_null()? {
            return Ok(true);
        }
        Ok(self.layout.has_empty_nodes && node.own_field(self.layout.left)?.is_null()?)
    }
}

impl Iterator for InOrder {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

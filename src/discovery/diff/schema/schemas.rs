//! The store of the schemas in one comparison. Other files of this folder add the questions that it answers.

use std::ops::Index;

use serde_json::Value;

use super::budget::Budget;
use super::document::Document;
use super::node::{Node, NodeId};
use super::patterns::Patterns;
use super::reader;

/// The schemas that are being compared, and what may still be spent on them.
pub struct Schemas<'a> {
    pub documents: Vec<Document<'a>>,
    nodes: Vec<Node<'a>>,
    pub patterns: Patterns<'a>,
    pub budget: &'a Budget,
}

impl<'a> Schemas<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self {
            documents: Vec::new(),
            nodes: Vec::new(),
            patterns: Patterns::new(budget),
            budget,
        }
    }

    /// Adds a whole schema, and returns the node of its root.
    pub fn read(&mut self, schema: &'a Value) -> NodeId {
        let document = Document::new(schema);
        let root = reader::read(&document, self.documents.len(), &mut self.nodes);
        self.documents.push(document);
        root
    }
}

impl<'a> Index<NodeId> for Schemas<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0]
    }
}

//! The changes between two schemas. A caller may send less to an input, and must take more from an output.

mod budget;
mod formats;
mod gap;
mod inclusion;
mod limits;
mod members;
mod node;
mod numbers;
mod parts;
mod patterns;
mod reader;
mod remarks;
mod sameness;
mod samples;
mod telling;
mod validator;
mod variants;

use std::ops::Index;

use budget::Budget;
pub use budget::Reserve;
use inclusion::Inclusion;
use node::{Id, Node};
use patterns::Patterns;
use reader::Document;
use serde_json::Value;
use validator::Verdict;

use crate::discovery::model::{ChangeId, Impact, same_json};

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    /// The JSON in a tool's text, which no schema on the wire promises.
    TextResult,
}

/// One change in a schema.
pub struct Found {
    pub id: ChangeId,
    pub class: Impact,
    pub path: String,
    pub new_path: Option<String>,
    /// The sentence without its subject.
    pub predicate: String,
    /// The arguments of a call that worked.
    pub example: Option<Value>,
}

/// The schemas that are being compared, and what may still be spent on them.
struct Schemas<'a> {
    documents: Vec<Document<'a>>,
    roots: Vec<Id>,
    nodes: Vec<Node<'a>>,
    patterns: Patterns<'a>,
    budget: &'a Budget,
}

impl Role {
    fn whole(self) -> &'static str {
        match self {
            Self::Input => "its arguments",
            Self::Output => "its result",
            Self::TextResult => "its text result",
        }
    }
}

impl Found {
    fn new(id: ChangeId, class: Impact, path: &str, predicate: String) -> Self {
        Self {
            id,
            class,
            path: path.to_owned(),
            new_path: None,
            predicate,
            example: None,
        }
    }
}

impl<'a> Schemas<'a> {
    fn new(schemas: &[&'a Value], budget: &'a Budget) -> Self {
        let documents: Vec<Document<'_>> = schemas.iter().map(|root| Document::new(root)).collect();
        let mut nodes = Vec::new();
        let roots = documents
            .iter()
            .enumerate()
            .map(|(index, each)| reader::read(each, index, &mut nodes))
            .collect();
        Self {
            documents,
            roots,
            nodes,
            patterns: Patterns::new(budget),
            budget,
        }
    }
}

impl<'a> Index<Id> for Schemas<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.0]
    }
}

/// The plainest value that a schema accepts, if one is found and confirmed.
pub fn example(schema: &Value, reserve: &mut Reserve) -> Option<Value> {
    reserve.lend(&[schema], |budget| {
        let schemas = Schemas::new(&[schema], budget);
        schemas
            .sample(&schemas.roots)
            .ok()
            .filter(|value| schemas.accept(&schemas.roots, value) == Verdict::Yes)
    })
}

pub fn compare(old: &Value, new: &Value, role: Role, reserve: &mut Reserve) -> Vec<Found> {
    if same_json(old, new) {
        return Vec::new();
    }
    let mut found = reserve.lend(&[old, new], |budget| {
        let schemas = Schemas::new(&[old, new], budget);
        let gaps = |wide: Id, narrow: Id| Inclusion::new(&schemas).gaps(vec![wide], vec![narrow]);
        let (old, new) = (schemas.roots[0], schemas.roots[1]);
        let lost = budget.holding_back(usize::MAX, || gaps(old, new));
        let gained = budget.holding_back(1_000, || gaps(new, old));
        let renames = members::renames(&schemas, &lost, &gained);
        telling::tell(lost, gained, &renames, role)
    });
    found.extend(remarks::changes(old, new, role));
    found
}

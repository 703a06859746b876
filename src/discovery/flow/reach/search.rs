//! The call graph, and the shortest chain of calls from each of its methods to each capability.
//!
//! The graph grows with each method that is asked about. A method's callees are all added with it, so what is known
//! of it never changes later. One backward search for each capability then covers just the methods that are new.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::iter::successors;
use std::rc::Rc;

use foldhash::HashMap;

use super::calls::{CapabilityUse, Edge, Invocation};
use crate::discovery::model::{Capability, Part, Reach};

/// The most invocations of one method that are told apart, since a recursive generic one can have no end of them.
/// The others are followed as the definition, with any arguments and without type arguments.
const MAX_INVOCATIONS: usize = 16;

/// A long chain names this many methods at each of its ends, and counts those between.
const NAMES_AT_EACH_END: usize = 8;

/// What a route leads to: a capability, and whether its use is a [fallback](CapabilityUse::is_fallback).
type Goal = (Capability, bool);

/// The methods that have been explored.
#[derive(Default)]
pub struct CallGraph {
    nodes: Vec<Node>,
    /// By the identity of a method, the positions of its invocations in `nodes`.
    positions: HashMap<(Rc<str>, u32), Vec<usize>>,
}

/// One method of the graph.
struct Node {
    invocation: Invocation,
    /// The positions of the methods that it calls, in the order of its instructions.
    callees: Vec<usize>,
    /// Its own first use of each capability.
    uses: BTreeMap<Goal, CapabilityUse>,
    routes: BTreeMap<Goal, Route>,
}

/// The shortest way from a method to a capability. Among equally short ones, it takes the earliest call at each step.
#[derive(Clone, Copy)]
struct Route {
    /// How many calls lead to the method that uses the capability.
    distance: usize,
    /// The method that is called next, unless this one uses the capability itself.
    next: Option<usize>,
    /// The first method of the chain's named end.
    tail: usize,
}

impl CallGraph {
    /// Adds a method and all that it leads to, and gives the method's position.
    pub fn explore(
        &mut self,
        start: Invocation,
        edges: impl Fn(&Invocation) -> Vec<Edge>,
    ) -> usize {
        let first_new = self.nodes.len();
        let start = self.position_of(start);
        let mut position = first_new;
        while position < self.nodes.len() {
            let edges = edges(&self.nodes[position].invocation);
            self.add_edges(position, edges);
            position += 1;
        }

        let mut callers = HashMap::<_, Vec<_>>::default();
        let mut goals = BTreeSet::new();
        for (caller, node) in self.nodes.iter().enumerate().skip(first_new) {
            goals.extend(node.uses.keys());
            for &callee in &node.callees {
                goals.extend(self.nodes[callee].routes.keys());
                callers.entry(callee).or_default().push(caller);
            }
        }
        for goal in goals {
            self.find_routes(goal, first_new, &callers);
        }
        start
    }

    /// The position of a method, which is added if it is new.
    fn position_of(&mut self, mut invocation: Invocation) -> usize {
        let positions = self
            .positions
            .entry(invocation.method.identity())
            .or_default();
        let find = |wanted: &Invocation| {
            let mut known = positions.iter().copied();
            known.find(|&position| self.nodes[position].invocation == *wanted)
        };
        if find(&invocation).is_none() && positions.len() >= MAX_INVOCATIONS {
            let method = invocation.method;
            invocation = Invocation::of(method.module().method(method.id).unwrap_or(method));
        }
        if let Some(position) = find(&invocation) {
            return position;
        }
        positions.push(self.nodes.len());
        self.nodes.push(Node {
            invocation,
            callees: Vec::new(),
            uses: BTreeMap::new(),
            routes: BTreeMap::new(),
        });
        self.nodes.len() - 1
    }

    /// Adds the calls of the method at a position.
    fn add_edges(&mut self, position: usize, edges: Vec<Edge>) {
        for edge in edges {
            match edge {
                Edge::Call(invocation) => {
                    let callee = self.position_of(invocation);
                    self.nodes[position].callees.push(callee);
                }
                Edge::Capability(used) => {
                    let uses = &mut self.nodes[position].uses;
                    uses.entry((used.capability, used.is_fallback))
                        .or_insert(used);
                }
            }
        }
    }

    /// Gives a route to each new method that can reach a capability, the nearest methods first.
    /// `callers` holds the new methods that call each method.
    fn find_routes(&mut self, goal: Goal, first_new: usize, callers: &HashMap<usize, Vec<usize>>) {
        let mut pending = BinaryHeap::new();
        for (position, node) in self.nodes.iter().enumerate().skip(first_new) {
            if node.uses.contains_key(&goal) {
                pending.push(Reverse((0, position)));
            } else if let Some((_, route)) = self.nearest_callee(position, goal) {
                pending.push(Reverse((route.distance + 1, position)));
            }
        }
        while let Some(Reverse((distance, position))) = pending.pop() {
            if self.nodes[position].routes.contains_key(&goal) {
                continue;
            }
            let next = self.nearest_callee(position, goal).filter(|_| distance > 0);
            let route = Route {
                distance,
                next: next.map(|(callee, _)| callee),
                tail: match next {
                    Some((_, onward)) if distance >= NAMES_AT_EACH_END => onward.tail,
                    _ => position,
                },
            };
            self.nodes[position].routes.insert(goal, route);
            for &caller in callers.get(&position).into_iter().flatten() {
                pending.push(Reverse((distance + 1, caller)));
            }
        }
    }

    /// The first of a method's callees with the shortest known route to a capability.
    fn nearest_callee(&self, position: usize, goal: Goal) -> Option<(usize, Route)> {
        let callees = self.nodes[position].callees.iter();
        callees
            .filter_map(|&callee| Some((callee, *self.nodes[callee].routes.get(&goal)?)))
            .min_by_key(|(_, route)| route.distance)
    }

    /// What the method at a position can reach.
    pub fn reaches(&self, position: usize) -> Vec<Reach> {
        let routes = &self.nodes[position].routes;
        routes
            .iter()
            .filter(|((capability, is_fallback), _)| {
                !is_fallback || !routes.contains_key(&(*capability, false))
            })
            .filter_map(|(&goal, route)| self.reach(position, goal, route))
            .collect()
    }

    fn reach(&self, start: usize, goal: Goal, route: &Route) -> Option<Reach> {
        let walk = |from: usize| {
            successors(Some(&self.nodes[from]), move |node| {
                Some(&self.nodes[node.routes.get(&goal)?.next?])
            })
        };
        let name = |node: &Node| node.invocation.method.written_name();
        let length = route.distance + 1;
        let mut chain: Vec<String>;
        if length <= 2 * NAMES_AT_EACH_END + 1 {
            chain = walk(start).map(name).collect();
        } else {
            chain = walk(start).take(NAMES_AT_EACH_END).map(name).collect();
            chain.push(format!("({} more)", length - 2 * NAMES_AT_EACH_END));
            chain.extend(walk(route.tail).map(name));
        }
        let used = walk(route.tail).last()?.uses.get(&goal)?;
        chain.push(used.callee.clone());
        Some(Reach {
            capability: goal.0,
            chain,
            location: used.body.place(Some(used.offset)),
            part: Part::Call(used.call.clone()),
        })
    }
}

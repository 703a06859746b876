//! What the await graph says about a hang: what the calls wait for in the end, and which threads they block.

use foldhash::HashSet;

use super::await_graph::AwaitGraph;
use super::relation::NodeIndex;
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::Call;

/// A chain of awaits is followed this far outwards. The limit also ends a cycle.
const MAX_CALLERS: usize = 64;

/// The methods that complete only when a host shuts down.
const HOST_METHODS: [&str; 2] = [
    "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.",
    "Microsoft.AspNetCore.Hosting.WebHostExtensions.",
];

/// Whether a function is the program's entry point, as it is written or as the compiler names it.
fn is_entry_point(function: &str) -> bool {
    function.ends_with(".Main") || function.ends_with(".<Main>$")
}

impl AwaitGraph {
    /// The nodes that await no other node, each with the type of what it awaits, or else its own type.
    pub fn innermost_waits(&self) -> impl Iterator<Item = (ObjectAddress, MethodTable)> {
        let innermost = self.indexes().filter(|&node| !self.awaited.has_any(node));
        innermost.map(|index| {
            let node = self.node(index);
            (node.address, node.awaited_type.unwrap_or(node.table))
        })
    }

    /// The call of the node at an address, if it has one, and then the calls that await it, outwards.
    pub fn callers(&self, address: ObjectAddress) -> impl Iterator<Item = &Call> {
        let outwards = self.outwards(self.at(address));
        outwards.filter_map(|node| self.node(node).call.as_deref())
    }

    /// The method of the node at an address, or else the type of the object there.
    pub fn name_at(&self, heap: &Heap, address: ObjectAddress) -> String {
        match self
            .at(address)
            .and_then(|node| self.node(node).call.as_ref())
        {
            Some(call) => call.function.clone(),
            None => heap.type_name_of(address),
        }
    }

    fn outwards(&self, start: Option<NodeIndex>) -> impl Iterator<Item = NodeIndex> {
        std::iter::successors(start, |&node| self.awaiters.of(node).next()).take(MAX_CALLERS)
    }

    /// The threads that block on a node, each with the node's address. Left out are those that wait for the
    /// program's end, as the caller of an async `Main` or of a host's `Run` must.
    pub fn sync_over_async(&self) -> Vec<(u32, ObjectAddress)> {
        let lasts_to_the_end = |&node: &NodeIndex| {
            self.node(node).call.as_ref().is_some_and(|call| {
                let function = &call.function;
                let is_of_host = HOST_METHODS.iter().any(|host| function.starts_with(host));
                let runs_host = function.contains(".RunAsync") || function.contains(".WaitFor");
                is_entry_point(function) || (is_of_host && runs_host)
            })
        };
        let lifelong: HashSet<_> = self
            .indexes()
            .filter(lasts_to_the_end)
            .flat_map(|node| self.outwards(Some(node)))
            .collect();
        let mut blocked = Vec::new();
        for node in self.indexes().filter(|node| !lifelong.contains(node)) {
            let address = self.node(node).address;
            blocked.extend(
                self.blocked_threads
                    .of(node)
                    .map(|thread| (thread, address)),
            );
        }
        blocked.sort_unstable();
        blocked.dedup_by_key(|&mut (thread, _)| thread);
        blocked
    }
}

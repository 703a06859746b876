//! The changes in what a server says of itself.

use serde_json::json;

use super::collector::Collector;
use crate::discovery::model::{ChangeId, Doubts, Field, Impact, Profile, Transport};

/// The field of a contract that says how its server is reached.
fn profile_field() -> Field {
    Field::Pointer("/server".to_owned())
}

impl Collector<'_> {
    /// Compares the instructions, the transports, and whether sessions are kept over HTTP.
    pub fn compare_server(&mut self) {
        self.compare_instructions();
        let (Some(old), Some(new)) = (&self.old.server, &self.new.server) else {
            return;
        };
        // A contract from an earlier release, or from a running server, does not say how the server is reached.
        if old.transports.is_empty() || new.transports.is_empty() {
            return;
        }
        self.compare_transports(old, new);
        if old.transports.contains(&Transport::Http) && new.transports.contains(&Transport::Http) {
            self.compare_statelessness(old, new);
        }
    }

    fn compare_instructions(&mut self) {
        let old = &self.old.instructions;
        let new = &self.new.instructions;
        let are_in_doubt =
            |doubts: &Doubts<'_>| doubts.about(None, None, &Field::Instructions).is_some();
        if old == new && are_in_doubt(self.new_doubts) && !are_in_doubt(self.old_doubts) {
            let message = "the instructions were certain and are now in doubt";
            self.add(
                ChangeId::WordingChanged,
                Impact::Wording,
                Field::Instructions,
                message,
            );
        }
        self.compare_wording(
            Field::Instructions,
            "the instructions",
            &json!(old),
            &json!(new),
        );
    }

    fn compare_transports(&mut self, old: &Profile, new: &Profile) {
        for removed in old.transports.difference(&new.transports) {
            let message = format!("the server no longer uses {}", removed.name());
            self.add(
                ChangeId::TransportRemoved,
                Impact::Undecided,
                profile_field(),
                message,
            );
        }
        for added in new.transports.difference(&old.transports) {
            let message = format!("the server now uses {}", added.name());
            self.add(
                ChangeId::TransportAdded,
                Impact::Compatible,
                profile_field(),
                message,
            );
        }
    }

    fn compare_statelessness(&mut self, old: &Profile, new: &Profile) {
        let mut add = |id: ChangeId, class: Impact, predicate: &str| {
            let message = format!("the server's HTTP transport {predicate}");
            self.add(id, class, profile_field(), message);
        };
        match (old.stateless, new.stateless) {
            (Some(false) | None, Some(true)) => add(
                ChangeId::NowStateless,
                Impact::Undecided,
                "is now stateless, and so keeps no sessions",
            ),
            (Some(false), None) => add(
                ChangeId::NowStateless,
                Impact::Undecided,
                "may now be stateless",
            ),
            (Some(true), Some(false)) => add(
                ChangeId::NowStateful,
                Impact::Compatible,
                "now keeps sessions",
            ),
            _ => {}
        }
    }
}

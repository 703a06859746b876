//! The changes in what a server says of itself.

use serde_json::json;

use super::Report;
use crate::discovery::model::{ChangeId, Field, Impact, Profile, Transport};

impl Report<'_> {
    pub(super) fn server(&mut self) {
        let [old, new] = self.contracts;
        let [was_in_doubt, is_in_doubt] = self
            .doubts
            .each_ref()
            .map(|doubts| doubts.about(None, None, &Field::Instructions).is_some());
        if is_in_doubt && !was_in_doubt && old.instructions == new.instructions {
            let message = "the instructions were certain and are now in doubt";
            self.add(
                ChangeId::WordingChanged,
                Impact::Wording,
                Field::Instructions,
                message,
            );
        }
        self.wording(
            Field::Instructions,
            "the instructions",
            &json!(old.instructions),
            &json!(new.instructions),
        );
        // A contract from an earlier release, or from a running server, does not say how the server is reached.
        if let Some((old, new)) = old.server.as_ref().zip(new.server.as_ref())
            && !old.transports.is_empty()
            && !new.transports.is_empty()
        {
            self.transports(old, new);
        }
    }

    fn transports(&mut self, old: &Profile, new: &Profile) {
        let mut add = |id: ChangeId, class: Impact, message: String| {
            self.add(id, class, Field::Pointer("/server".to_owned()), message);
        };
        for gone in old.transports.difference(&new.transports) {
            add(
                ChangeId::TransportRemoved,
                Impact::Undecided,
                format!("the server no longer uses {}", gone.name()),
            );
        }
        for added in new.transports.difference(&old.transports) {
            add(
                ChangeId::TransportAdded,
                Impact::Compatible,
                format!("the server now uses {}", added.name()),
            );
        }
        let serves_http = [old, new]
            .iter()
            .all(|profile| profile.transports.contains(&Transport::Http));
        let (id, class, message) = match (old.stateless, new.stateless) {
            _ if !serves_http => return,
            (Some(false) | None, Some(true)) => (
                ChangeId::NowStateless,
                Impact::Undecided,
                "is now stateless, and so keeps no sessions",
            ),
            (Some(false), None) => (
                ChangeId::NowStateless,
                Impact::Undecided,
                "may now be stateless",
            ),
            (Some(true), Some(false)) => (
                ChangeId::NowStateful,
                Impact::Compatible,
                "now keeps sessions",
            ),
            _ => return,
        };
        add(id, class, format!("the server's HTTP transport {message}"));
    }
}

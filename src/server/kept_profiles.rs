//! The latest profiles, which are kept so that their methods can be opened and their pages read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use crate::runtime::profile::Profile;
use crate::support::sync::Locked;

const KEPT: usize = 8;

/// Each profile has its id, and the latest is the last.
#[derive(Default)]
pub struct KeptProfiles(Mutex<VecDeque<(usize, Arc<Profile>)>>);

impl KeptProfiles {
    /// Gives the profile back with its id.
    pub fn keep(&self, profile: Profile) -> (String, Arc<Profile>) {
        let mut kept = self.0.locked();
        let number = kept.back().map_or(1, |(last, _)| last + 1);
        if kept.len() == KEPT {
            kept.pop_front();
        }
        let profile = Arc::new(profile);
        kept.push_back((number, profile.clone()));
        (id_of(number), profile)
    }

    /// The profile with an id, or else the latest.
    pub fn find(&self, id: Option<&str>) -> Result<(String, Arc<Profile>)> {
        let kept = self.0.locked();
        let mut all = kept
            .iter()
            .map(|(number, profile)| (id_of(*number), profile.clone()));
        match id {
            None => all
                .next_back()
                .context("nothing has been profiled. Call profile_process"),
            Some(id) => all
                .find(|(other, _)| other == id)
                .with_context(|| format!("none of the last {KEPT} profiles has the id `{id}`")),
        }
    }
}

fn id_of(number: usize) -> String {
    format!("p{number}")
}

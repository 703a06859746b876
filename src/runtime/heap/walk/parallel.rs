//! Shares a walk among threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::cursor::Cursor;
use super::layout::Region;
use super::object::Object;
use super::walker::Walker;
use crate::support::sync::Locked;

const MAX_THREADS: usize = 8;

impl Walker {
    /// Calls `visit` for every object, and for free space too. Each thread gathers its results in a `Part` of
    /// its own, and all the parts are returned.
    pub fn walk<Part: Default + Send>(
        &self,
        visit: impl Fn(&mut Part, &Region, Object<'_>) + Sync,
    ) -> Result<Vec<Part>> {
        self.walk_in(self.layout.regions.iter().collect(), visit)
    }

    /// Does the same for only some of the regions.
    pub fn walk_in<Part: Default + Send>(
        &self,
        regions: Vec<&Region>,
        visit: impl Fn(&mut Part, &Region, Object<'_>) + Sync,
    ) -> Result<Vec<Part>> {
        self.run_jobs(regions, |part, cursor, region| {
            cursor.walk(region, |object| visit(part, region, object));
        })
    }

    /// Calls `work` for each job, on several threads. Each thread has a cursor and a `Part` of its own, and
    /// all the parts are returned.
    pub fn run_jobs<Job: Send, Part: Default + Send>(
        &self,
        jobs: Vec<Job>,
        work: impl Fn(&mut Part, &mut Cursor<'_>, Job) + Sync,
    ) -> Result<Vec<Part>> {
        let total = jobs.len();
        let done = AtomicUsize::new(0);
        let queue = Mutex::new(jobs.into_iter());
        let next_job = || queue.locked().next();
        let work_until_done = || {
            let mut part = Part::default();
            let mut cursor = Cursor::new(self);
            while let Some(job) = next_job() {
                work(&mut part, &mut cursor, job);
                let done_before = done.fetch_add(1, Ordering::Relaxed);
                (self.on_progress)(done_before + 1, total);
            }
            part
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let thread_count = cores.min(MAX_THREADS).min(total);
        let parts = std::thread::scope(|scope| {
            let mut others = Vec::new();
            for _ in 1..thread_count {
                others.push(scope.spawn(work_until_done));
            }
            let mut parts = vec![work_until_done()];
            for other in others {
                match other.join() {
                    Ok(part) => parts.push(part),
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
            parts
        });
        self.ensure_heap_is_present()?;
        Ok(parts)
    }
}

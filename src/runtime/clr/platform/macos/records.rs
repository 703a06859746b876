//! Interprets the kernel's records of a process. This file makes no system call, so it is tested on every system.

use std::ops::Range;
use std::path::PathBuf;

use crate::runtime::clr::dump::{MappedFile, Span};
use crate::runtime::clr::platform::types::{LoadedFile, Regions};

// These are the bits of a region's protection.
const READ: u32 = 1;
const WRITE: u32 = 2;
const EXECUTE: u32 = 4;

/// A process's arguments and environment.
#[derive(Debug, Default, PartialEq)]
pub struct Arguments {
    pub words: Vec<String>,
    environment: Vec<String>,
}

impl Arguments {
    /// Parses the answer to `KERN_PROCARGS2`: the count, the program's path, padding, the arguments, the environment, and an empty string.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let strings = rest
            .split(|&byte| byte == 0)
            .skip(1)
            .skip_while(|string| string.is_empty());
        let mut strings = strings.map(|string| String::from_utf8_lossy(string).into_owned());
        let words = strings
            .by_ref()
            .take(u32::from_le_bytes(*count) as usize)
            .collect();
        Some(Self {
            words,
            environment: strings.take_while(|entry| !entry.is_empty()).collect(),
        })
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment.iter().find_map(|entry| {
            entry
                .strip_prefix(name)?
                .strip_prefix('=')
                .map(str::to_owned)
        })
    }
}

/// A range of a process's memory that has one protection and one source.
pub struct Region {
    pub memory: Range<u64>,
    pub protection: u32,
    pub offset: u64,
    /// The number of pages that are in memory or swapped out.
    pub touched: u32,
    pub path: Option<PathBuf>,
}

impl Region {
    /// Whether any bit of `rights` is in the region's protection.
    fn allows(&self, rights: u32) -> bool {
        self.protection & rights != 0
    }

    /// Whether the region has bytes that no file could give again.
    fn is_private(&self) -> bool {
        if !self.allows(READ) {
            return false;
        }
        if self.path.is_none() {
            return self.touched > 0;
        }
        // What is neither code nor writable may have been relocated before it was protected.
        self.allows(WRITE) || (!self.allows(EXECUTE) && self.touched > 0)
    }
}

/// The native files among the regions. Such a file's code starts with its header.
pub fn modules(regions: Vec<Region>) -> Vec<LoadedFile> {
    let mut modules = Vec::new();
    for region in regions {
        if region.allows(EXECUTE)
            && region.offset == 0
            && let Some(path) = region.path
        {
            modules.push(LoadedFile {
                base: region.memory.start,
                path,
            });
        }
    }
    modules
}

/// Divides the regions into what a copy must store, and what it can read from the mapped files.
pub fn for_copy(regions: Vec<Region>) -> Regions {
    let mut private = Vec::new();
    let mut mapped = Vec::new();
    for region in regions {
        if region.is_private() {
            private.push(region.memory.clone());
        }
        if let Some(path) = region.path {
            let span = Span {
                memory: region.memory,
                offset: region.offset,
            };
            mapped.push(MappedFile { span, path });
        }
    }
    Regions { private, mapped }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_end_where_the_environment_starts() {
        let parsed = Arguments::parse(
            b"\x03\0\0\0/bin/dotnet\0\0\0\0dotnet\0\0A=b\0TMPDIR=/t\0TMP=x\0\0ptr_munge=\0",
        )
        .unwrap();
        assert_eq!(parsed.words, ["dotnet", "", "A=b"]);
        assert_eq!(
            ["TMPDIR", "TMP", "A", "ptr_munge"].map(|name| parsed.variable(name)),
            [Some("/t".into()), Some("x".into()), None, None]
        );
        assert_eq!(Arguments::parse(b"\x01"), None);
    }

    #[test]
    fn regions_give_modules_and_what_to_copy() {
        let all = || {
            let rows = [
                (5, 0, 1, "/r/libcoreclr.dylib"),
                (3, 9, 0, "/r/libcoreclr.dylib"),
                (1, 0, 0, "/r/A.dll"),
                (3, 0, 2, ""),
                (3, 0, 0, ""),
                (0, 0, 1, ""),
            ];
            let region =
                |(start, (protection, offset, touched, path)): (u64, (u32, u64, u32, &str))| {
                    Region {
                        memory: start..start + 1,
                        protection,
                        offset,
                        touched,
                        path: (!path.is_empty()).then(|| path.into()),
                    }
                };
            (0..).zip(rows).map(region).collect()
        };
        assert_eq!(
            modules(all()),
            [LoadedFile {
                base: 0,
                path: "/r/libcoreclr.dylib".into()
            }]
        );
        let copied = for_copy(all());
        assert_eq!((copied.private, copied.mapped.len()), (vec![1..2, 3..4], 3));
    }
}

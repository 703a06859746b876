//! What the kernel says of a process, apart from the calls that ask it.

use std::ops::Range;
use std::path::PathBuf;

use crate::runtime::clr::Span;
use crate::runtime::clr::platform::Regions;

const READ: u32 = 1;
const WRITE: u32 = 2;
const EXECUTE: u32 = 4;

#[derive(Debug, Default, PartialEq)]
pub struct Arguments {
    pub words: Vec<String>,
    environment: Vec<String>,
}

impl Arguments {
    /// From `KERN_PROCARGS2`: the count, the program's path, padding, the arguments, the environment, and an empty string.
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

pub struct Region {
    pub memory: Range<u64>,
    pub protection: u32,
    pub offset: u64,
    /// Pages that are in memory or swapped out.
    pub touched: u32,
    pub path: Option<PathBuf>,
}

/// Where each native file's code starts, which is where its header is.
pub fn modules(regions: Vec<Region>) -> Vec<(u64, PathBuf)> {
    let code = regions
        .into_iter()
        .filter(|region| region.protection & EXECUTE != 0 && region.offset == 0);
    code.filter_map(|region| Some((region.memory.start, region.path?)))
        .collect()
}

pub fn for_copy(regions: Vec<Region>) -> Regions {
    let is_private = |region: &&Region| match region.path {
        _ if region.protection & READ == 0 => false,
        // What is neither code nor writable may have been relocated before it was protected.
        Some(_) => {
            region.protection & WRITE != 0
                || (region.protection & EXECUTE == 0 && region.touched > 0)
        }
        None => region.touched > 0,
    };
    let private = regions
        .iter()
        .filter(is_private)
        .map(|region| region.memory.clone())
        .collect();
    let mapped = |region: Region| {
        Some((
            Span {
                memory: region.memory,
                offset: region.offset,
            },
            region.path?,
        ))
    };
    Regions {
        private,
        mapped: regions.into_iter().filter_map(mapped).collect(),
    }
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
        assert_eq!(modules(all()), [(0, "/r/libcoreclr.dylib".into())]);
        let copied = for_copy(all());
        assert_eq!((copied.private, copied.mapped.len()), (vec![1..2, 3..4], 3));
    }
}

//! A file that holds files: a single-file bundle or a NuGet package. Nothing is unpacked to disk.

use std::path::Path;

use zip::ZipArchive;

use super::file_names::is_candidate;
use crate::metadata::{Error, Reader, Result, Source, bundle};

/// The most that the entries to be scanned may add up to, unpacked.
const MAX_TOTAL: u64 = 2 << 30;

/// An opened bundle or package. Its entries are known by their indexes.
pub struct Container {
    entries: Vec<ListedEntry>,
    storage: Storage,
}

struct ListedEntry {
    /// The path inside the container, with `/` between folders.
    name: String,
    unpacked_size: u64,
}

enum Storage {
    Bundle(Source, Vec<bundle::Entry>),
    Package(ZipArchive<Reader>),
}

impl Container {
    pub fn bundle(file: Source, entries: Vec<bundle::Entry>) -> Result<Self> {
        let listed = entries
            .iter()
            .map(|entry| ListedEntry {
                name: entry.name.clone(),
                unpacked_size: entry.size(),
            })
            .collect();
        Self::new(listed, Storage::Bundle(file, entries))
    }

    pub fn package(file: Source) -> Result<Self> {
        let mut archive = ZipArchive::new(file.into_reader()).map_err(zip_error)?;
        let mut listed = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(zip_error)?;
            listed.push(ListedEntry {
                name: String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"),
                unpacked_size: entry.size(),
            });
        }
        Self::new(listed, Storage::Package(archive))
    }

    fn new(entries: Vec<ListedEntry>, storage: Storage) -> Result<Self> {
        let container = Self { entries, storage };
        let sizes = container
            .candidates()
            .map(|index| container.entries[index].unpacked_size);
        if sizes.fold(0, u64::saturating_add) > MAX_TOTAL {
            return Err(Error::Limit("its entries unpack to more than 2 GiB"));
        }
        Ok(container)
    }

    /// The indexes of the entries that may be or hold assemblies.
    pub fn candidates(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|&index| self.storage.is_scanned(self.name(index)))
    }

    pub fn name(&self, index: usize) -> &str {
        &self.entries[index].name
    }

    /// The names of all entries, in the order of their indexes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    pub fn unpacked_size(&self, index: usize) -> u64 {
        self.entries[index].unpacked_size
    }

    /// The index of the entry that has this bare name, in any letter case, and lies in the same folder as another.
    pub fn sibling(&self, index: usize, name: &str) -> Option<usize> {
        let wanted = match self.name(index).rsplit_once('/') {
            Some((folder, _)) => format!("{folder}/{name}"),
            None => name.to_owned(),
        };
        self.entries
            .iter()
            .position(|entry| entry.name.eq_ignore_ascii_case(&wanted))
    }

    /// An entry's content, decompressed if need be.
    pub fn open(&self, index: usize) -> Result<Source> {
        match &self.storage {
            Storage::Bundle(file, entries) => entries[index].open(file),
            Storage::Package(archive) => {
                let mut archive = archive.clone();
                let entry = archive.by_index(index).map_err(zip_error)?;
                let size = entry.size();
                Source::decompress(entry, size)
            }
        }
    }
}

impl Storage {
    /// Whether a scan opens the entry of this name. It opens all of a bundle's, which shows whether the program is whole.
    fn is_scanned(&self, name: &str) -> bool {
        match self {
            Self::Bundle(..) => true,
            Self::Package(_) => !name.ends_with('/') && is_candidate(Path::new(name)),
        }
    }
}

fn zip_error(error: zip::result::ZipError) -> Error {
    Error::Io(error.into())
}

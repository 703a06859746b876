//! A file that holds files: a single-file bundle or a NuGet package. Nothing is unpacked to disk.

use std::path::Path;
use std::sync::Arc;

use zip::ZipArchive;

use super::location::{Location, is_candidate};
use crate::metadata::{Error, Reader, Result, Source, bundle};

/// The most that the entries to be scanned may add up to, unpacked.
const MAX_TOTAL: u64 = 2 << 30;

pub struct Container {
    pub(super) location: Location,
    names: Vec<String>,
    storage: Storage,
}

enum Storage {
    Bundle(Source, Vec<bundle::Entry>),
    Package(ZipArchive<Reader>),
}

pub fn is_package(path: &Path) -> bool {
    super::has_extension(path, &["nupkg"])
}

impl Container {
    pub fn bundle(
        location: Location,
        file: Source,
        entries: Vec<bundle::Entry>,
    ) -> Result<Arc<Self>> {
        let listing = entries
            .iter()
            .map(|entry| (entry.name.clone(), entry.size()))
            .collect();
        Self::new(location, listing, Storage::Bundle(file, entries))
    }

    pub fn package(location: Location, file: Source) -> Result<Arc<Self>> {
        let mut archive = ZipArchive::new(file.into_reader()).map_err(zip_error)?;
        let indexes = 0..archive.len();
        let entry = |index| {
            let entry = archive.by_index_raw(index).map_err(zip_error)?;
            Ok((
                String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"),
                entry.size(),
            ))
        };
        let listing = indexes.map(entry).collect::<Result<_>>()?;
        Self::new(location, listing, Storage::Package(archive))
    }

    fn new(location: Location, listing: Vec<(String, u64)>, storage: Storage) -> Result<Arc<Self>> {
        let scanned = listing.iter().filter(|(name, _)| storage.is_scanned(name));
        if scanned.fold(0, |total: u64, (_, size)| total.saturating_add(*size)) > MAX_TOTAL {
            return Err(Error::Limit("its entries unpack to more than 2 GiB"));
        }
        Ok(Arc::new(Self {
            location,
            names: listing.into_iter().map(|(name, _)| name).collect(),
            storage,
        }))
    }

    /// The entries that may be or hold assemblies.
    pub fn candidates(self: Arc<Self>) -> Vec<Location> {
        let indexes =
            (0..self.names.len()).filter(|&index| self.storage.is_scanned(&self.names[index]));
        indexes
            .map(|index| Location::Entry(self.clone(), index))
            .collect()
    }

    pub(super) fn name(&self, index: usize) -> &str {
        &self.names[index]
    }

    /// The entry of this bare name in the same folder as another.
    pub(super) fn beside(&self, index: usize, name: &str) -> Option<usize> {
        let own = self.name(index);
        let wanted = format!(
            "{}{name}",
            &own[..own.rfind('/').map_or(0, |slash| slash + 1)]
        );
        self.names
            .iter()
            .position(|other| other.eq_ignore_ascii_case(&wanted))
    }

    pub(super) fn open(&self, index: usize) -> Result<Source> {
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
    /// Every entry of a bundle is opened, which shows whether the program is whole.
    fn is_scanned(&self, name: &str) -> bool {
        matches!(self, Self::Bundle(..)) || (!name.ends_with('/') && is_candidate(Path::new(name)))
    }
}

fn zip_error(error: zip::result::ZipError) -> Error {
    Error::Io(error.into())
}

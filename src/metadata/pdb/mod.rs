//! Portable PDBs: which source line a method's IL came from.

mod sequence_points;
mod sources;
mod variables;

pub use sequence_points::SequencePoint;

use super::cursor::Cursor;
use super::ecma::rows::{Document, MethodDebugInformation, MethodDef};
use super::ecma::{BlobRef, DebugEntry, Id, Image, Metadata, Streams};
use super::{Error, Result, Source};

const MAX_PATH: usize = 32 << 10;

pub struct Pdb {
    tables: Metadata,
}

impl Pdb {
    /// The PDB of an assembly: the embedded one, or else the file that `beside` opens by name.
    /// Only the name of the path that the compiler recorded is used, never its folder.
    pub fn of(
        image: &Image,
        beside: impl Fn(&str) -> Option<Result<Source>>,
    ) -> Result<Option<Self>> {
        let mut recorded = Vec::new();
        for entry in image.debug_entries()? {
            match entry {
                DebugEntry::Embedded(data) => return Self::embedded(&data).map(Some),
                DebugEntry::CodeView { guid, path } => recorded.push((guid, path)),
            }
        }
        // A ReadyToRun image also records its native symbols, which may come first.
        let mut failure = None;
        for (guid, path) in recorded {
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            let Some(file) = beside(name) else { continue };
            match file.and_then(|file| Self::parse(&file)) {
                Ok(pdb) if pdb.tables.pdb_guid()? == guid => return Ok(Some(pdb)),
                Ok(_) => failure = Some(Error::Foreign("it is from another build of the assembly")),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    pub fn parse(file: &Source) -> Result<Self> {
        if file.head(15).read()? == b"Microsoft C/C++" {
            return Err(Error::Foreign(
                "it is a Windows PDB; build with DebugType set to portable",
            ));
        }
        Ok(Self {
            tables: Metadata::new(Streams::parse(file)?)?,
        })
    }

    fn embedded(data: &Source) -> Result<Self> {
        const WHAT: &str = "the embedded PDB";
        let header = data.head(8).read()?;
        let mut header = Cursor::new(&header, WHAT);
        let (_signature, size) = (header.u32()?, header.u32()?);
        Self::parse(&data.tail(8, WHAT)?.inflate(size.into())?)
    }

    pub fn documents(&self) -> impl Iterator<Item = Id<Document>> + use<> {
        self.tables.ids()
    }

    /// A source file's path on the machine that compiled it.
    pub fn path(&self, document: Id<Document>) -> Result<String> {
        let mut parts = Cursor::new(
            self.tables.blob(self.tables.get(document)?.name)?,
            "a document's name",
        );
        let separator = Some(parts.u8()?).filter(|&separator| separator != 0);
        let mut path = Vec::new();
        while !parts.is_empty() {
            path.extend(self.tables.blob(BlobRef(parts.compressed()?))?);
            path.extend(separator.filter(|_| !parts.is_empty()));
            if path.len() > MAX_PATH {
                return Err(Error::Limit("a source path is longer than 32 KiB"));
            }
        }
        Ok(String::from_utf8_lossy(&path).into_owned())
    }

    /// A method's statements in IL order. A method with no body or no source has none.
    pub fn sequence_points(&self, method: Id<MethodDef>) -> Result<Vec<SequencePoint>> {
        if method.row() > self.tables.count::<MethodDebugInformation>() {
            return Ok(Vec::new());
        }
        let row: MethodDebugInformation = self.tables.get(Id::new(method.row()))?;
        sequence_points::decode(self.tables.blob(row.sequence_points)?, row.document)
    }

    /// The line of an IL offset. Code that the compiler hides counts as the statement before it, or else after it.
    pub fn line_at(&self, method: Id<MethodDef>, offset: u32) -> Option<(Id<Document>, u32)> {
        let points = self.sequence_points(method).ok()?;
        let (before, after) =
            points.split_at(points.partition_point(|point| point.offset <= offset));
        before
            .iter()
            .rev()
            .chain(after)
            .find_map(|point| Some((point.document, point.lines?.0)))
    }

    /// The file and line on which a method's code starts.
    pub fn start_of(&self, method: Id<MethodDef>) -> Result<Option<(String, u32)>> {
        let points = self.sequence_points(method)?;
        let mut visible = points
            .iter()
            .filter_map(|point| Some((point.document, point.lines?.0)))
            .peekable();
        let Some(&(document, _)) = visible.peek() else {
            return Ok(None);
        };
        let first = visible
            .filter(|point| point.0 == document)
            .map(|point| point.1)
            .min();
        first
            .map(|line| Ok((self.path(document)?, line)))
            .transpose()
    }
}

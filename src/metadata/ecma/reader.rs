//! Rows and heap entries on demand. A table or heap is read from the file when it is first needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::column::{MAX_COLUMNS, Width};
use super::layout::{self, TABLES, TableLayout};
use super::rows::{Keyed, Lists};
use super::{BlobRef, GuidRef, Id, Row, Streams, StringRef, Table, Token};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source};

/// Far above what compilers write. It keeps many rows that share one name from costing their product.
const MAX_NAME: usize = 16 << 10;

/// The tables and heaps of an assembly or a Portable PDB.
pub struct Metadata {
    streams: Streams,
    layouts: [TableLayout; TABLES],
    tables: [OnceLock<Vec<u8>>; TABLES],
    /// For a table that is not sorted: its keys and rows, sorted.
    indexes: [OnceLock<Vec<(u32, u32)>>; TABLES],
    strings: OnceLock<Vec<u8>>,
    blobs: OnceLock<Vec<u8>>,
    guids: OnceLock<Vec<u8>>,
    user_strings: OnceLock<Vec<u8>>,
}

/// One table's bytes.
#[derive(Clone, Copy)]
struct Cells<'md> {
    bytes: &'md [u8],
    layout: &'md TableLayout,
}

impl Cells<'_> {
    fn row(&self, row: u32) -> Result<[u32; MAX_COLUMNS]> {
        if !(1..=self.layout.rows).contains(&row) {
            return Err(Error::Corrupt("an index points outside its table"));
        }
        Ok(std::array::from_fn(|column| self.cell(row, column)))
    }

    /// The row must exist. A column that the table lacks is 0.
    fn cell(&self, row: u32, column: usize) -> u32 {
        let row = &self.bytes[(row - 1) as usize * usize::from(self.layout.row_size)..];
        match row[self.layout.bounds[column].into()..self.layout.bounds[column + 1].into()] {
            [a, b] => u32::from_le_bytes([a, b, 0, 0]),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            _ => 0,
        }
    }

    /// The first row whose cell is at least `key`, in a sorted column.
    fn lower_bound(&self, column: usize, key: u32) -> u32 {
        let (mut low, mut high) = (1, self.layout.rows + 1);
        while low < high {
            let middle = low + (high - low) / 2;
            if self.cell(middle, column) < key {
                low = middle + 1
            } else {
                high = middle
            }
        }
        low
    }
}

impl Metadata {
    pub fn new(streams: Streams) -> Result<Self> {
        Ok(Self {
            layouts: layout::parse(&streams)?,
            streams,
            tables: [const { OnceLock::new() }; TABLES],
            indexes: [const { OnceLock::new() }; TABLES],
            strings: OnceLock::new(),
            blobs: OnceLock::new(),
            guids: OnceLock::new(),
            user_strings: OnceLock::new(),
        })
    }

    pub fn count<R: Row>(&self) -> u32 {
        self.layouts[R::TABLE as usize].rows
    }

    pub fn get<R: Row>(&self, id: Id<R>) -> Result<R> {
        R::decode(self.cells(R::TABLE)?.row(id.row())?)
    }

    pub fn ids<R: Row>(&self) -> impl Iterator<Item = Id<R>> + use<R> {
        (1..=self.count::<R>()).map(Id::new)
    }

    /// Every row of a table, in order.
    pub fn rows<R: Row>(&self) -> impl Iterator<Item = Result<(Id<R>, R)>> {
        self.ids().map(|id| Ok((id, self.get(id)?)))
    }

    /// The rows that belong to `owner`, such as a method's attributes, in the table's order.
    pub fn rows_of<R: Keyed>(&self, owner: Token) -> Result<Vec<(Id<R>, R)>> {
        let key = match R::TABLE.columns()[R::KEY] {
            Width::Coded(tables) => owner.encode(tables),
            _ => Some(owner.row),
        };
        let Some(key) = key else {
            return Ok(Vec::new());
        };
        let cells = self.cells(R::TABLE)?;
        let decode = |row| Ok((Id::new(row), R::decode(cells.row(row)?)?));
        if cells.layout.sorted {
            let from = cells.lower_bound(R::KEY, key)..=cells.layout.rows;
            return from
                .take_while(|&row| cells.cell(row, R::KEY) == key)
                .map(decode)
                .collect();
        }
        let index = self.indexes[R::TABLE as usize].get_or_init(|| {
            let mut index: Vec<_> = (1..=cells.layout.rows)
                .map(|row| (cells.cell(row, R::KEY), row))
                .collect();
            index.sort_unstable();
            index
        });
        let from = &index[index.partition_point(|entry| entry.0 < key)..];
        from.iter()
            .take_while(|entry| entry.0 == key)
            .map(|entry| decode(entry.1))
            .collect()
    }

    /// The run of rows that `owner` lists, such as a type's methods.
    pub fn list<R: Row, Owner: Lists<R>>(&self, owner: Id<Owner>) -> Result<Vec<Id<R>>> {
        let pointers = R::TABLE
            .pointer_table()
            .filter(|&table| self.layouts[table as usize].rows > 0);
        let past_end = self.layouts[pointers.unwrap_or(R::TABLE) as usize].rows + 1;
        let owners = self.cells(Owner::TABLE)?;
        let start = owners.row(owner.row())?[Owner::START];
        let end = match owner.row() {
            last if last == owners.layout.rows => past_end,
            row => owners.cell(row + 1, Owner::START),
        };
        if start == 0 {
            return Ok(Vec::new());
        }
        if start > end || end > past_end {
            return Err(Error::Corrupt(
                "a list of members runs backwards or outside its table",
            ));
        }
        match pointers {
            None => Ok((start..end).map(Id::new).collect()),
            Some(table) => {
                let pointers = self.cells(table)?;
                Ok((start..end)
                    .map(|row| Id::new(pointers.cell(row, 0)))
                    .collect())
            }
        }
    }

    /// A name as it is stored, for comparing without a check of its encoding.
    pub fn string_bytes(&self, at: StringRef) -> Result<&[u8]> {
        if at.0 == 0 {
            return Ok(b"");
        }
        let heap = load(&self.strings, || Ok(self.streams.strings.clone()))?;
        let rest = heap
            .get(at.0 as usize..)
            .ok_or(Error::Corrupt("a name lies outside #Strings"))?;
        match memchr::memchr(0, &rest[..rest.len().min(MAX_NAME + 1)]) {
            Some(len) => Ok(&rest[..len]),
            None if rest.len() > MAX_NAME => Err(Error::Limit("a name is longer than 16 KiB")),
            None => Err(Error::Truncated("#Strings")),
        }
    }

    pub fn string(&self, at: StringRef) -> Result<Cow<'_, str>> {
        self.string_bytes(at).map(String::from_utf8_lossy)
    }

    pub fn blob(&self, at: BlobRef) -> Result<&[u8]> {
        if at.0 == 0 {
            return Ok(b"");
        }
        let heap = load(&self.blobs, || Ok(self.streams.blobs.clone()))?;
        let rest = heap
            .get(at.0 as usize..)
            .ok_or(Error::Corrupt("a blob lies outside #Blob"))?;
        Cursor::new(rest, "a blob").counted_bytes()
    }

    /// The text that an `ldstr` names.
    pub fn user_string(&self, token: u32) -> Result<String> {
        let heap = load(&self.user_strings, || Ok(self.streams.user_strings.clone()))?;
        let rest = heap
            .get(token as usize & 0x00FF_FFFF..)
            .ok_or(Error::Corrupt("a string lies outside #US"))?;
        Ok(super::value::utf16(
            Cursor::new(rest, "a string").counted_bytes()?,
        ))
    }

    /// A GUID as the number that its text spells, or 0 for none.
    pub fn guid(&self, at: GuidRef) -> Result<u128> {
        let Some(index) = at.0.checked_sub(1) else {
            return Ok(0);
        };
        let heap = load(&self.guids, || Ok(self.streams.guids.clone()))?;
        heap.as_chunks()
            .0
            .get(index as usize)
            .map(|&bytes| guid_value(bytes))
            .ok_or(Error::Truncated("#GUID"))
    }

    /// The GUID by which an assembly names this PDB.
    pub fn pdb_guid(&self) -> Result<[u8; 16]> {
        Cursor::new(&self.streams.pdb.head(16).read()?, "the #Pdb stream").array()
    }

    fn cells(&self, table: Table) -> Result<Cells<'_>> {
        let layout = &self.layouts[table as usize];
        let size = u64::from(layout.rows) * u64::from(layout.row_size);
        let bytes = load(&self.tables[table as usize], || {
            self.streams.tables.slice(layout.offset, size, "a table")
        })?;
        Ok(Cells { bytes, layout })
    }
}

fn load(cache: &OnceLock<Vec<u8>>, source: impl FnOnce() -> Result<Source>) -> Result<&[u8]> {
    if let Some(bytes) = cache.get() {
        return Ok(bytes);
    }
    let bytes = source()?.read()?;
    Ok(cache.get_or_init(|| bytes))
}

/// A GUID's first three groups are stored with their lowest byte first.
pub fn guid_value(mut bytes: [u8; 16]) -> u128 {
    for group in [0..4, 4..6, 6..8] {
        bytes[group].reverse();
    }
    u128::from_be_bytes(bytes)
}

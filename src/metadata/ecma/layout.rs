//! Where each table and column lies in the table stream (II.24.2.6).

use super::column::{MAX_COLUMNS, Width, tag_bits};
use super::{Streams, Table};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

pub const TABLES: usize = 64;
/// A token has three bytes for the row.
const MAX_ROWS: u32 = 0x00FF_FFFF;
const EXTRA_DATA: u8 = 0x40;

#[derive(Clone, Copy, Default)]
pub struct TableLayout {
    /// From the start of the table stream.
    pub offset: u64,
    pub rows: u32,
    pub row_size: u8,
    /// Where each column starts, and after the last one, where the row ends.
    pub bounds: [u8; MAX_COLUMNS + 1],
    /// Whether the header promises that the rows are in the order of their key.
    pub sorted: bool,
}

pub fn parse(streams: &Streams) -> Result<[TableLayout; TABLES]> {
    let header = streams.tables.head(28 + 4 * TABLES as u64).read()?;
    let mut cursor = Cursor::new(&header, "the table stream's header");
    let [.., heap_sizes, _] = cursor.array::<8>()?;
    let (present, sorted) = (cursor.u64()?, cursor.u64()?);
    let rows = row_counts(present, &mut cursor)?;
    if heap_sizes & EXTRA_DATA != 0 {
        cursor.u32()?;
    }
    let mut offset = (header.len() - cursor.rest().len()) as u64;

    // A PDB refers to its assembly's tables, so it states their sizes too.
    let mut referred = rows;
    if streams.pdb.len() > 0 {
        let pdb = streams.pdb.head(32 + 4 * TABLES as u64).read()?;
        let mut pdb = Cursor::new(&pdb, "the #Pdb stream");
        let _id_and_entry_point = pdb.bytes(24)?;
        for (total, external) in referred.iter_mut().zip(row_counts(pdb.u64()?, &mut pdb)?) {
            *total = external.max(*total);
        }
    }
    let needs_bits = |table: Table, bits: u32| referred[table as usize] >= 1 << bits;
    let size_of = |width: Width| -> u8 {
        let wide = match width {
            Width::Fixed(size) => return size,
            Width::Heap(bit) => heap_sizes & bit != 0,
            Width::Index(table) => needs_bits(table, 16),
            Width::Coded(tables) => tables
                .iter()
                .flatten()
                .any(|&table| needs_bits(table, 16 - tag_bits(tables))),
        };
        if wide || streams.all_wide { 4 } else { 2 }
    };

    let mut layouts = [TableLayout::default(); TABLES];
    for (number, layout) in layouts
        .iter_mut()
        .enumerate()
        .filter(|(number, _)| rows[*number] > 0)
    {
        let table = Table::from_number(number)
            .ok_or(Error::Corrupt("the metadata has an unknown table"))?;
        for (column, &width) in table.columns().iter().enumerate() {
            layout.row_size += size_of(width);
            layout.bounds[column + 1..].fill(layout.row_size);
        }
        (layout.offset, layout.rows, layout.sorted) =
            (offset, rows[number], sorted >> number & 1 == 1);
        offset += u64::from(layout.rows) * u64::from(layout.row_size);
    }
    if offset > streams.tables.len() {
        return Err(Error::Truncated("the table stream"));
    }
    Ok(layouts)
}

fn row_counts(present: u64, cursor: &mut Cursor<'_>) -> Result<[u32; TABLES]> {
    let mut rows = [0; TABLES];
    for (_, count) in rows
        .iter_mut()
        .enumerate()
        .filter(|(number, _)| present >> number & 1 == 1)
    {
        *count = cursor.u32()?;
        if *count > MAX_ROWS {
            return Err(Error::Corrupt(
                "a table claims more rows than a token can name",
            ));
        }
    }
    Ok(rows)
}

//! Metadata that no C# compiler writes, assembled by hand.

use super::rows::{CustomAttribute, MethodDef, TypeDef};
use super::{Id, Metadata, Streams, Table};
use crate::metadata::{Error, Result, Source};

const EXTRA_DATA: u8 = 0x40;

/// A table stream with no table marked as sorted. `tables` holds each table's rows, as bytes.
fn table_stream(heap_sizes: u8, tables: &[(Table, Vec<Vec<u8>>)]) -> Vec<u8> {
    let present: u64 = tables.iter().map(|(table, _)| 1 << *table as u64).sum();
    let mut stream = [
        &[0, 0, 0, 0, 2, 0, heap_sizes, 1][..],
        &present.to_le_bytes(),
        &[0; 8],
    ]
    .concat();
    stream.extend(
        tables
            .iter()
            .flat_map(|(_, rows)| (rows.len() as u32).to_le_bytes()),
    );
    if heap_sizes & EXTRA_DATA != 0 {
        stream.extend([0xEE; 4]);
    }
    stream.extend(tables.iter().flat_map(|(_, rows)| rows.concat()));
    stream
}

/// Opens metadata that consists of these named streams.
fn metadata(streams: &[(&str, &[u8])]) -> Result<Metadata> {
    let mut root = [
        &b"BSJB"[..],
        &[1, 0, 1, 0, 0, 0, 0, 0],
        &[4, 0, 0, 0],
        b"v4\0\0",
        &[0, 0, streams.len() as u8, 0],
    ]
    .concat();
    let mut data: Vec<u8> = Vec::new();
    for (name, bytes) in streams {
        root.extend(
            [256 + data.len() as u32, bytes.len() as u32]
                .map(u32::to_le_bytes)
                .concat(),
        );
        root.extend([name.as_bytes(), &vec![0; 4 - name.len() % 4]].concat());
        data.extend(*bytes);
    }
    root.resize(256, 0);
    Metadata::new(Streams::parse(&Source::from_bytes([root, data].concat()))?)
}

fn row(cells: &[u16]) -> Vec<u8> {
    cells.iter().flat_map(|cell| cell.to_le_bytes()).collect()
}

/// A TypeDef row. Its cells are the flags (two), name, namespace, base, first field, first method.
fn type_def(first_method: u16) -> Vec<u8> {
    row(&[0, 0, 1, 0, 0, 1, first_method])
}

fn method_def(name: u16) -> Vec<u8> {
    row(&[0, 0, 0, 0, name, 0, 1])
}

const STRINGS: (&str, &[u8]) = ("#Strings", b"\0a\0b\0c\0");

#[test]
fn uncompressed_tables_are_read_through_their_pointers_and_unsorted() {
    let on_method = |method: u16, value| row(&[method << 5, 1 << 3 | 2, value]);
    let tables = table_stream(
        EXTRA_DATA,
        &[
            (Table::TypeDef, vec![type_def(1), type_def(3)]),
            (Table::MethodPtr, vec![row(&[3]), row(&[1]), row(&[2])]),
            (
                Table::MethodDef,
                vec![method_def(1), method_def(3), method_def(5)],
            ),
            (
                Table::CustomAttribute,
                vec![
                    on_method(3, 0),
                    on_method(1, 0),
                    on_method(3, 0),
                    on_method(2, 0),
                ],
            ),
        ],
    );
    let tables = metadata(&[("#-", &tables), STRINGS]).unwrap();
    let names = |owner| -> Vec<_> {
        let methods = tables.list::<MethodDef, TypeDef>(Id::new(owner)).unwrap();
        methods
            .iter()
            .map(|&id| tables.string(tables.get(id).unwrap().name).unwrap())
            .collect()
    };
    assert_eq!(names(1), ["c", "a"]);
    assert_eq!(names(2), ["b"]);
    let attributes = tables
        .rows_of::<CustomAttribute>(Id::<MethodDef>::new(3).token())
        .unwrap();
    assert_eq!(
        attributes
            .iter()
            .map(|(id, _)| id.row())
            .collect::<Vec<_>>(),
        [1, 3]
    );
}

#[test]
fn a_minimal_delta_has_wide_indexes_throughout() {
    let wide_method = row(&[0, 0, 0, 0, 3, 0, 0, 0, 1, 0]);
    let tables = table_stream(
        0,
        &[(Table::MethodDef, vec![wide_method.clone(), wide_method])],
    );
    let tables = metadata(&[("#-", &tables), STRINGS, ("#JTD", b"")]).unwrap();
    assert_eq!(
        tables
            .string(tables.get::<MethodDef>(Id::new(2)).unwrap().name)
            .unwrap(),
        "b"
    );
}

#[test]
fn a_list_that_runs_backwards_is_refused() {
    let tables = [
        (Table::TypeDef, vec![type_def(2), type_def(1)]),
        (Table::MethodDef, vec![method_def(1); 2]),
    ];
    let tables = metadata(&[("#~", &table_stream(0, &tables)), STRINGS]).unwrap();
    assert!(matches!(
        tables.list::<MethodDef, TypeDef>(Id::new(1)),
        Err(Error::Corrupt(_))
    ));
}

#[test]
fn a_row_count_beyond_the_stream_is_refused_before_anything_is_allocated() {
    let mut tables = table_stream(0, &[(Table::MethodDef, vec![method_def(1)])]);
    tables[24..28].copy_from_slice(&0x00FF_FFFF_u32.to_le_bytes());
    assert!(matches!(
        metadata(&[("#~", &tables), STRINGS]),
        Err(Error::Truncated(_))
    ));
}

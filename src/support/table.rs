//! Columns for a terminal.

/// Lays out rows under a header, and gives the lines. Without rows there are no lines.
///
/// The columns whose headings are in `text_columns` are set to the left. The others hold numbers,
/// and are set to the right.
pub fn table<const N: usize>(
    header: [&str; N],
    text_columns: &[&str],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let mut all_rows = vec![header.map(str::to_owned)];
    all_rows.extend(rows);
    if all_rows.len() == 1 {
        return Vec::new();
    }
    let mut widths = [0; N];
    for row in &all_rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in &all_rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            let gap = " ".repeat(widths[column] - cell.chars().count());
            if text_columns.contains(&header[column]) {
                cells.push(format!("{cell}{gap}"));
            } else {
                cells.push(format!("{gap}{cell}"));
            }
        }
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines
}

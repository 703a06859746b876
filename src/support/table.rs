//! Columns for a terminal.

/// Columns of numbers are set to the right, and `text` names those that are not. The last is not padded.
pub fn table<const N: usize>(
    header: [&str; N],
    text: &[&str],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [header.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cell = |column: usize| {
            let gap = " ".repeat(widths[column] - row[column].chars().count());
            if text.contains(&header[column]) {
                row[column].clone() + &gap
            } else {
                gap + &row[column]
            }
        };
        (0..N)
            .map(cell)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    };
    if rows.len() == 1 {
        Vec::new()
    } else {
        rows.iter().map(line).collect()
    }
}

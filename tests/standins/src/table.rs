//! The format of the files in `tables/`: cells between bars, and comments after `#` at a line's start.

/// # Panics
/// If a row does not have `N` cells, which is a mistake in this crate.
pub fn rows<const N: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        cells.try_into().unwrap_or_else(|_| panic!("`{line}` does not have {N} cells"))
    })
}

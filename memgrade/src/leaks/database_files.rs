//! Identifies database and backup files by magic number or file name suffix.

const REDB_DESCRIPTION: &str = "a redb database, such as a vault or its backup";
const SIDECAR_DESCRIPTION: &str = "a database's side file, which can hold its latest writes";

const MAGIC_NUMBERS: [(&[u8], &str); 4] = [
    (b"redb\x1a\x0a\xa9\x0d\x0a", REDB_DESCRIPTION),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"\x37\x7f\x06\x82", SIDECAR_DESCRIPTION),
    (b"\x37\x7f\x06\x83", SIDECAR_DESCRIPTION),
];

const FILE_SUFFIXES: [(&[&str], &str); 4] = [
    (&[".redb"], REDB_DESCRIPTION),
    (&["-wal", "-shm", ".db-journal", ".sqlite-journal", ".sqlite3-journal"], SIDECAR_DESCRIPTION),
    (&[".db", ".sqlite", ".sqlite3"], "a database"),
    (&[".bak", ".backup"], "a backup"),
];

/// Returns a description if `header` or `name` identifies a database or backup file.
pub(super) fn identify_database_file(name: &str, header: &[u8]) -> Option<&'static str> {
    let name = name.to_lowercase();
    let by_content = MAGIC_NUMBERS
        .into_iter()
        .find(|(magic, _)| header.starts_with(magic))
        .map(|(_, description)| description);
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    by_content.or_else(|| {
        FILE_SUFFIXES
            .into_iter()
            .find(|(suffixes, _)| has_suffix(suffixes))
            .map(|(_, description)| description)
    })
}

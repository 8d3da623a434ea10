//! Restricts a search to the memories that cite a path.

use std::path::Path;

use crate::access::Scope;
use crate::index::{Facet, Searcher};
use crate::types::{Result, normalize_path, strip_line_suffix};

impl Scope {
    /// Hides the rows that cite neither `file` nor anything under it. A base name that is no path in the
    /// workspace, and that no memory cites as one, matches in every directory.
    pub(crate) fn require_file(&self, searcher: &mut Searcher<'_>, file: &str) -> Result<()> {
        let requested = self.resolve_path(file);
        let requested = strip_line_suffix(&requested);
        let cited = searcher.group_by_facet(&Facet::File(""))?;
        let get_rows = |is_match: &dyn Fn(&Path) -> bool| -> Vec<_> {
            let matching = cited.iter().filter(|(term, _)| {
                is_match(Path::new(strip_line_suffix(&normalize_path(&Facet::decode_value(term)))))
            });
            matching.flat_map(|(_, rows)| rows.iter().copied()).collect()
        };
        let mut rows =
            get_rows(&|path| path.starts_with(requested) || (requested == "." && path.is_relative()));
        let exists =
            self.launch.workspace.as_ref().is_some_and(|root| root.get_directory().join(requested).exists());
        if rows.is_empty() && !exists && !file.contains(['/', '\\']) {
            rows =
                get_rows(&|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(requested)));
        }
        searcher.require_rows(&rows);
        Ok(())
    }
}

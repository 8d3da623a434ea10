//! The web UI's static files, embedded in the binary.

use include_dir::{Dir, include_dir};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/ui/assets");

/// Returns the content type and text of the file `name`. Other file types, such as type declarations, are not served.
pub fn find_asset(name: &str) -> Option<(&'static str, &'static str)> {
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        "js" => "text/javascript; charset=utf-8",
        _ => return None,
    };
    Some((content_type, ASSETS.get_file(name)?.contents_utf8()?))
}

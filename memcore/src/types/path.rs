//! Lexical operations on the paths that memories cite.

/// Removes `.`, `..` and redundant separators. It is lexical, because a cited file need not exist.
pub(crate) fn normalize_path(path: &str) -> String {
    let mut components = Vec::new();
    for component in path.split('/').filter(|component| !matches!(*component, "" | ".")) {
        if component != ".." || components.pop_if(|last| *last != "..").is_none() {
            components.push(component);
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    if root.is_empty() && components.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", components.join("/"))
    }
}

/// Removes a position such as `:12`, `:12:5` or `#L3-L9`.
pub(crate) fn strip_line_suffix(path: &str) -> &str {
    let is_position =
        |suffix: &str| suffix.bytes().all(|byte| byte.is_ascii_digit() || b"L:-".contains(&byte));
    path.split_once([':', '#']).filter(|(_, suffix)| is_position(suffix)).map_or(path, |(file, _)| file)
}

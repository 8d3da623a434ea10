//! A line-based front matter parser. Hosts accept `globs: **/*.go`, which is not valid YAML.

/// The fields between the `---` lines at the top of a file. Nested fields count as top-level ones.
#[derive(Clone, Debug, Default)]
pub struct FrontMatter(Vec<(String, String)>);

impl FrontMatter {
    /// Returns the first non-empty value of the field `name`. A list is joined with commas.
    pub fn get(&self, name: &str) -> Option<&str> {
        let mut matches = self.0.iter().filter(|(field, _)| field.eq_ignore_ascii_case(name));
        matches.find(|(_, value)| !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// Reads the front matter and blanks its lines.
    pub(super) fn extract_from_lines(lines: &mut [&str]) -> Self {
        let start = lines.iter().take_while(|line| line.is_empty()).count();
        let ["---", rest @ ..] = &lines[start..] else { return Self::default() };
        let Some(length) = rest.iter().position(|line| *line == "---") else { return Self::default() };
        let field_lines: Vec<_> = rest[..length].iter().map(|line| strip_comment(line)).collect();
        if !are_fields(&field_lines) {
            return Self::default();
        }
        let mut fields: Vec<(String, String)> = Vec::new();
        for line in field_lines {
            match (line.trim_start().strip_prefix("- "), fields.last_mut()) {
                (Some(item), Some((_, list))) => {
                    list.extend([if list.is_empty() { "" } else { ", " }, &strip_quotes(item)]);
                }
                _ => fields.extend(parse_field(line)),
            }
        }
        lines[start..start + length + 2].fill("");
        Self(fields)
    }
}

/// Whether `lines` are YAML fields, as opposed to prose or a heading between two thematic breaks.
fn are_fields(lines: &[&str]) -> bool {
    let is_yaml =
        |line: &&str| line.is_empty() || line.starts_with([' ', '\t', '-']) || parse_field(line).is_some();
    let Some(first) = lines.iter().position(|line| !line.is_empty()) else { return false };
    parse_field(lines[first]).is_some() && (first == 0 || lines.iter().all(is_yaml))
}

/// Returns `line` without a `#` comment outside quotes. A quote is recognized only at the start of a value.
fn strip_comment(line: &str) -> &str {
    let mut quote = None;
    for (offset, character) in line.char_indices() {
        let before = &line[..offset];
        match (quote, character) {
            (None, '#') if offset == 0 || before.ends_with([' ', '\t']) => return before.trim_end(),
            (None, '"' | '\'') if before.trim_end().ends_with([':', '[', ',', '-']) => {
                quote = Some(character)
            }
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    line
}

fn parse_field(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim_start().split_once(':').filter(|(name, _)| !name.contains(' '))?;
    let value = match value.trim().strip_circumfix('[', ']') {
        Some(list) => list.replace(['"', '\''], ""),
        None => strip_quotes(value),
    };
    Some((name.to_owned(), value))
}

fn strip_quotes(value: &str) -> String {
    value.trim().trim_matches(['"', '\'']).to_owned()
}

//! Walks a JSON Schema for the names of its parameters.

use std::collections::BTreeMap;

use serde_json::Value;

/// A parameter name that contains one of these, case-insensitively, may select whose data is accessed.
const SCOPE_WORDS: [&str; 12] = [
    "scope",
    "vault",
    "namespace",
    "workspace",
    "collection",
    "tenant",
    "project",
    "user",
    "index",
    "path",
    "db",
    "table",
];
/// Keywords whose schemas describe the same value as their parent.
const COMBINATOR_KEYWORDS: [&str; 6] = ["anyOf", "oneOf", "allOf", "if", "then", "else"];
const ARRAY_ITEM_KEYWORDS: [&str; 3] = ["items", "prefixItems", "additionalItems"];
/// References can make a small schema describe an exponential number of parameters.
const MAX_VISITS: usize = 20_000;
const MAX_DEPTH: usize = 200;

/// Maps each matching parameter path to its scope word. `None` beyond `MAX_VISITS` or `MAX_DEPTH`.
pub(super) fn find_scope_parameters(schema: &Value) -> Option<BTreeMap<String, &'static str>> {
    let mut visitor =
        SchemaVisitor { root: schema, ancestors: Vec::new(), visit_count: 0, matches: BTreeMap::new() };
    visitor.visit_schema(schema, "")?;
    Some(visitor.matches)
}

fn find_scope_word(name: &str) -> Option<&'static str> {
    let lower = name.to_ascii_lowercase();
    let is_lowercase = |index: Option<usize>| {
        index.and_then(|index| name.as_bytes().get(index)).is_some_and(u8::is_ascii_lowercase)
    };
    // Two-letter keywords also occur inside ordinary words, such as `db` in `feedback`.
    let is_inside_word = |index: usize, word: &str| {
        word.len() == 2 && [index.checked_sub(1), Some(index), Some(index + 2)].into_iter().all(is_lowercase)
    };
    SCOPE_WORDS
        .into_iter()
        .find(|word| lower.match_indices(word).any(|(index, _)| !is_inside_word(index, word)))
}

struct SchemaVisitor<'a> {
    root: &'a Value,
    /// The schemas that lead to the current one, so that a recursive type is followed once.
    ancestors: Vec<&'a Value>,
    visit_count: usize,
    matches: BTreeMap<String, &'static str>,
}

impl<'a> SchemaVisitor<'a> {
    fn visit_schema(&mut self, schema: &'a Value, path: &str) -> Option<()> {
        if let Some(list) = schema.as_array() {
            return list.iter().try_for_each(|item| self.visit_schema(item, path));
        }
        if !schema.is_object() || self.ancestors.iter().any(|outer| std::ptr::eq(*outer, schema)) {
            return Some(());
        }
        self.visit_count += 1;
        if self.visit_count > MAX_VISITS || self.ancestors.len() > MAX_DEPTH {
            return None;
        }
        self.ancestors.push(schema);
        self.visit_subschemas(schema, path)?;
        self.ancestors.pop().map(drop)
    }

    fn visit_subschemas(&mut self, schema: &'a Value, path: &str) -> Option<()> {
        let get_members = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        let join_path = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        for (name, property) in get_members("properties").chain(get_members("patternProperties")) {
            self.matches.extend(find_scope_word(name).map(|word| (join_path(name), word)));
            self.visit_schema(property, &join_path(name))?;
        }
        self.visit_schema(&schema["additionalProperties"], &join_path("*"))?;
        ARRAY_ITEM_KEYWORDS
            .iter()
            .try_for_each(|keyword| self.visit_schema(&schema[keyword], &format!("{path}[]")))?;

        let target =
            schema["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        let dependents = get_members("dependentSchemas").map(|(_, dependent)| dependent);
        let mut same_value =
            COMBINATOR_KEYWORDS.iter().map(|keyword| &schema[keyword]).chain(dependents).chain(target);
        same_value.try_for_each(|subschema| self.visit_schema(subschema, path))
    }
}

//! Detects the markup of a model's tool call that leaked into one of the call's arguments.

use crate::markdown::find_code_ranges;
use crate::phrase_match::contains_word;

/// Elements that only tool-call formats have.
const CALL_ELEMENTS: &str =
    "invoke function_calls tool_call tool_calls tool_use use_mcp_tool arg_key arg_value tool_name";
/// Elements that ordinary XML has too. They count only if they are unbalanced.
const ARGUMENT_ELEMENTS: &str = "parameter parameters function arguments";
/// The starts of special tokens in chat templates.
const SPECIAL_TOKENS: [&str; 9] = [
    "<|tool_call",
    "<|tool▁",
    "<｜tool▁",
    "｜DSML｜",
    "<|call|>",
    "<|channel|>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "<end_function_call>",
];

/// The first piece of tool-call markup in the `value` of the argument `argument_name`. Markdown code is exempt.
///
/// ```
/// assert_eq!(memtext::find_tool_call_markup("content", "Done.</content>"), Some("</content"));
/// assert_eq!(memtext::find_tool_call_markup("content", "Feeds have <content>..</content>."), None);
/// ```
pub fn find_tool_call_markup<'t>(argument_name: &str, value: &'t str) -> Option<&'t str> {
    let code_ranges = find_code_ranges(value);
    let is_code = |offset: usize| {
        let index = code_ranges.partition_point(|code| code.end <= offset);
        code_ranges.get(index).is_some_and(|code| code.contains(&offset))
    };
    let mut tokens = SPECIAL_TOKENS.iter().flat_map(|token| value.match_indices(token));
    if let Some((_, token)) = tokens.find(|(offset, _)| !is_code(*offset)) {
        return Some(token);
    }
    // Each open element, and whether it names an argument, as `<parameter name=` and `<function=` do.
    let mut open_elements: Vec<(&str, &str, bool)> = Vec::new();
    for (offset, _) in value.match_indices('<').filter(|(offset, _)| !is_code(*offset)) {
        let rest = value[offset + 1..].trim_prefix('/');
        let after = rest.trim_start_matches(|character: char| {
            character.is_ascii_alphanumeric() || "_:-".contains(character)
        });
        let tag = &value[offset..value.len() - after.len()];
        let name = tag.rsplit(['<', '/', ':']).next().unwrap_or_default();
        let names_argument = after.starts_with('=') || after.starts_with(" name=");
        if contains_word(CALL_ELEMENTS, name) && (names_argument || tag.starts_with("</")) {
            return Some(tag);
        }
        if name != argument_name && !contains_word(ARGUMENT_ELEMENTS, name) {
            continue;
        }
        if tag.starts_with("</") {
            if open_elements.pop().is_none_or(|(_, open_name, _)| open_name != name) {
                return Some(tag);
            }
        } else if after.starts_with('=') && name != argument_name {
            return Some(tag);
        } else if !after.split(['<', '>']).next().is_some_and(|attributes| attributes.ends_with('/')) {
            open_elements.push((tag, name, names_argument));
        }
    }
    open_elements.into_iter().find(|(.., names_argument)| *names_argument).map(|(tag, ..)| tag)
}

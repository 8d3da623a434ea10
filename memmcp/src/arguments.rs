//! Lenient parsing of tool arguments: accepts `"5"` for 5, a single item for a list, and nulls.

use std::str::FromStr;

use anyhow::{Context, anyhow};
use serde_json::Value;

/// Unknown arguments are ignored, because some hosts add their own.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    /// Returns the argument `name` as a string, which may be empty.
    pub fn get_string(self, name: &str) -> anyhow::Result<Option<String>> {
        self.get(name).map(|value| convert_scalar(name, value)).transpose()
    }

    /// Returns the argument `name` as a string, or `None` if it is blank.
    pub fn get_non_blank_string(self, name: &str) -> anyhow::Result<Option<String>> {
        Ok(self.get_string(name)?.filter(|text| !text.trim().is_empty()))
    }

    /// Parses the trimmed, lowercased argument `name`. An empty string counts as absent.
    pub fn parse_optional<T>(self, name: &str) -> anyhow::Result<Option<T>>
    where
        T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
    {
        let text =
            self.get_string(name)?.map(|text| text.trim().to_lowercase()).filter(|text| !text.is_empty());
        text.map(|text| text.parse().with_context(|| format!("in `{name}`"))).transpose()
    }

    /// Like [`Self::parse_optional`], but fails if the argument is absent.
    pub fn parse_required<T>(self, name: &str) -> anyhow::Result<T>
    where
        T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
    {
        self.parse_optional(name)?.ok_or_else(|| create_missing_argument_error(name))
    }

    /// Returns the argument `name` as a list. Also accepts a comma-separated or JSON-encoded string.
    pub fn get_string_list(self, name: &str) -> anyhow::Result<Option<Vec<String>>> {
        let items = |value: &Value| match value {
            Value::Array(items) => items.iter().map(|item| convert_scalar(name, item)).collect(),
            single_value => convert_scalar(name, single_value).map(|text| {
                serde_json::from_str(&text)
                    .unwrap_or_else(|_| text.split(',').map(str::to_owned).collect::<Vec<_>>())
            }),
        };
        let mut list = self.get(name).map(items).transpose()?;
        list.iter_mut().for_each(|list| list.retain(|item| !item.trim().is_empty()));
        Ok(list)
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }
}

pub fn create_missing_argument_error(name: &str) -> anyhow::Error {
    anyhow!("the argument `{name}` is missing")
}

fn convert_scalar(name: &str, value: &Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => match memtext::find_tool_call_markup(name, text) {
            None => Ok(text.clone()),
            Some(markup) => Err(anyhow!(
                "`{name}` contains tool-call markup (`{markup}`), so nothing was done; resend the call with each \
                 argument in its own field, and put any markup that belongs to the text in backticks"
            )),
        },
        Value::Number(number) => Ok(number
            .as_f64()
            .filter(|_| number.is_f64())
            .map_or(number.to_string(), |float| float.to_string())),
        Value::Bool(flag) => Ok(flag.to_string()),
        _ => Err(anyhow!("`{name}` must be text, not a list or an object")),
    }
}

//! Enums with one lowercase string form for input, output and storage.

/// Declares an enum with `ALL`, `as_str`, `Display`, serde support and a case-insensitive `FromStr`.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $name:ident, $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the string form of this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::types::Error;

            fn from_str(text: &str) -> $crate::types::Result<Self> {
                let named = Self::ALL.iter().find(|value| value.as_str().eq_ignore_ascii_case(text.trim()));
                named.copied().ok_or_else(|| $crate::types::Error::UnknownName {
                    what: $what,
                    text: memtext::escape_line(&memtext::truncate_text(text, 40)),
                    choices: [$($word),*].join(", "),
                })
            }
        }
    };
}
pub(crate) use named_enum;

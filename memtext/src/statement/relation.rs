//! The results of comparing two statements.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The relation of a newer text to an older one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// They are about different things.
    Unrelated,
    /// They share a topic or a structure, and both can be true.
    Related,
    /// The newer says everything that the older does, perhaps in other words.
    Restates,
    /// They appear to contradict each other, and need review.
    Conflict(Difference),
    /// The newer explicitly retracts the older.
    Corrects,
}

/// What two conflicting texts disagree on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// A number, unit, version, name or environment.
    Value,
    /// One denies what the other affirms.
    Negation,
    /// The same terms have swapped roles.
    Roles,
}

impl Relation {
    /// What the texts disagree on, if they do. A correction changes a value.
    pub fn get_difference(self) -> Option<Difference> {
        match self {
            Self::Conflict(difference) => Some(difference),
            Self::Corrects => Some(Difference::Value),
            _ => None,
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Relation::Unrelated => f.write_str("unrelated"),
            Relation::Related => f.write_str("related"),
            Relation::Restates => f.write_str("restates"),
            Relation::Conflict(difference) => write!(f, "conflict ({difference})"),
            Relation::Corrects => f.write_str("corrects"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Difference::Value => "changed value",
            Difference::Negation => "negation",
            Difference::Roles => "swapped roles",
        })
    }
}

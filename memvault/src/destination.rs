//! The destinations to which a user can move a memory.

use std::str::FromStr;

use memcore::{Id, Scope, Space, WriteResult};

#[derive(Clone)]
pub enum Destination {
    Space(Space),
    Local,
    Group(String),
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_lowercase();
        match (text.strip_prefix("group:"), text.parse()) {
            (Some(name), _) => Ok(Self::Group(name.to_owned())),
            (None, Ok(space)) if space != Space::Group => Ok(Self::Space(space)),
            _ if text == "local" => Ok(Self::Local),
            _ => Err("choose from project, local, personal, group:NAME and unfiled"),
        }
    }
}

impl Destination {
    /// Moves the memory `id` to this destination.
    pub fn move_memory(&self, scope: &Scope, id: Id) -> memcore::Result<WriteResult> {
        match self {
            Self::Space(space) => scope.move_to_space(id, *space, false),
            Self::Local => scope.move_to_space(id, Space::Project, true),
            Self::Group(name) => scope.move_to_group(id, name),
        }
    }
}

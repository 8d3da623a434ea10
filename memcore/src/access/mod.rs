//! What one caller may read and write: its scope, its groups and its view of paths and links.

pub(crate) mod group;
mod paths;
mod scope;
mod visibility;

pub use self::group::{AccessLevel, Group, GroupBinding};
pub(crate) use self::group::{
    GROUPS_KEY, get_by_name, get_or_create, load_groups, remove_project_bindings, update_group,
};
pub(crate) use self::scope::ResolvedScope;
pub use self::scope::{Launch, Scope, TurnContext, WriteTarget};

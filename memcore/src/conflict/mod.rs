//! Conflicts between memories.
//!
//! A conflict is a link that both memories store. Memories with different values for one subject form a
//! *conflict set*. Each member links to a bounded number of newer ones, so the set grows in linear time and
//! the newest member is reachable from every other.

mod order;
mod relation;
mod upgrade;

pub(crate) use self::order::{group_conflicting_rules, list_newest_first};
pub(crate) use self::relation::{Comparator, has_same_subject_labels, is_asserted};
pub(crate) use self::upgrade::{list_outdated_links, may_hide_verdict, upgrade_conflicts};

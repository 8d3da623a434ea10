//! Operations on the whole vault, which ignore scope or cascade through several features.

mod backup;
mod groups;
mod integrity;
mod maintenance;
mod private_text;
mod projects;
mod purge;

pub use self::backup::{BackupSummary, RestoreResult};
pub use self::integrity::{DatabaseKind, IntegrityError, IntegrityErrorKind, IntegrityReport};
pub use self::maintenance::ModelStatus;

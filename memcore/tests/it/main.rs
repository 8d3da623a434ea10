//! memcore's promises, checked through its public interface, with the real model and the real git.

mod changes;
mod corrections;
mod damaged_vaults;
mod derived_files;
mod drift;
mod exact_text;
mod filters;
mod groups;
mod keys;
mod models;
mod nothing_dropped;
mod packets;
mod projects;
mod purge;
mod queues;
mod random_operations;
mod relevance;
mod scope;
mod secrets;
mod sharing;
mod standing_orders;
mod stored_text;
mod support;
mod sync;
mod transfer;
mod undo;

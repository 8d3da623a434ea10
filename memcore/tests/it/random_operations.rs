//! Model-based test: random operations through several handles, compared after each with an in-memory map.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use memcore::{Error, Filter, Id, ImportOutcome, NewMemory, Query, Scope, Status, WriteOutcome};

use crate::support::*;

const STEP_COUNT: usize = 300;
/// Few enough that texts and keys collide often.
const WORD_COUNT: usize = 60;
const KEY_COUNT: usize = 6;

#[derive(Clone, Default)]
struct ReferenceModel {
    memories: BTreeMap<Id, ExpectedMemory>,
    /// In the order of writing, so that a seed picks the same memories whatever their ids.
    insertion_order: Vec<Id>,
    /// Maps a key to its memory id and the text last stored under it.
    keys: BTreeMap<String, (Id, String)>,
    purged_texts: BTreeSet<String>,
}

#[derive(Clone)]
struct ExpectedMemory {
    text: String,
    key: Option<String>,
    /// The texts of all earlier versions.
    earlier_texts: BTreeSet<String>,
    status: Status,
    replaced_by: Option<Id>,
}

impl ReferenceModel {
    fn find_active_ids(&self, text: &str) -> Vec<Id> {
        self.filter_ids(|memory| memory.status == Status::Active && memory.text == text).into_iter().collect()
    }

    fn filter_ids(&self, predicate: impl Fn(&ExpectedMemory) -> bool) -> BTreeSet<Id> {
        self.memories.iter().filter(|(_, memory)| predicate(memory)).map(|(id, _)| *id).collect()
    }

    fn get_memory_mut(&mut self, id: Id) -> &mut ExpectedMemory {
        self.memories.get_mut(&id).unwrap()
    }

    fn update_text(&mut self, id: Id, text: &str) {
        let before = std::mem::replace(&mut self.get_memory_mut(id).text, text.into());
        self.get_memory_mut(id).earlier_texts.insert(before);
    }

    fn revert_memory(&mut self, scope: &Scope, id: Id, rng: &mut Rng) {
        let Some(version) = rng.choice(scope.list_versions(id).unwrap()) else { return };
        assert!(
            self.get_memory_mut(id).earlier_texts.contains(&version.text)
                || self.get_memory_mut(id).text == version.text
        );
        scope.revert_to_version(id, version.version).unwrap();
        self.update_text(id, &version.text);
        (self.get_memory_mut(id).status, self.get_memory_mut(id).replaced_by) = (Status::Active, None);
    }

    /// An import adds only text that the vault has never stored.
    fn import_text(&mut self, scope: &Scope, text: &str) {
        let duplicates = self.filter_ids(|memory| memory.text == text);
        match scope.import_all([NewMemory::from(text)])[0] {
            ImportOutcome::Purged => assert!(self.purged_texts.contains(text)),
            ImportOutcome::Stored(id, WriteOutcome::Duplicate) => assert!(duplicates.contains(&id)),
            ImportOutcome::Stored(id, _) => {
                assert!(duplicates.is_empty() && !self.purged_texts.contains(text));
                self.record_insert(id, text);
            }
        }
    }

    fn record_insert(&mut self, id: Id, text: &str) {
        self.store_with_key(id, text, None);
    }

    /// Accounts for a text that was stored as `id`: merged with an active duplicate that has no other key, or else new.
    fn store_with_key(&mut self, id: Id, text: &str, key: Option<&String>) {
        let mut duplicates = self.find_active_ids(text);
        duplicates.retain(|id| self.memories[id].key.as_ref().zip(key).is_none_or(|(own, key)| own == key));
        if duplicates.is_empty() {
            let new = ExpectedMemory {
                text: text.into(),
                key: None,
                earlier_texts: BTreeSet::new(),
                status: Status::Active,
                replaced_by: None,
            };
            assert!(self.memories.insert(id, new).is_none());
            self.insertion_order.push(id);
        } else {
            assert!(duplicates.contains(&id));
        }
    }

    fn add_keyed(&mut self, scope: &Scope, key: String, text: String) {
        let write_result = scope.remember(build_keyed_memory(&key, &text)).unwrap();
        let id = write_result.memory.id;
        match self.keys.get(&key).cloned() {
            Some((owner_id, last)) if last == text => {
                return assert_eq!((id, write_result.outcome), (owner_id, WriteOutcome::Duplicate));
            }
            Some((owner_id, _)) if self.get_memory_mut(owner_id).status == Status::Active => {
                assert_eq!(id, owner_id);
                self.update_text(id, &text);
            }
            _ => {
                self.store_with_key(id, &text, Some(&key));
                assert_eq!(write_result.memory.key.as_ref(), Some(&key));
                self.get_memory_mut(id).key = Some(key.clone());
            }
        }
        self.keys.insert(key, (id, text));
    }

    fn supersede_memory(&mut self, scope: &Scope, old: Id, text: &str) {
        match scope.remember(build_replacement(old, text)) {
            Ok(write_result) => {
                assert_eq!(self.get_memory_mut(old).status, Status::Active);
                self.record_insert(write_result.memory.id, text);
                (self.get_memory_mut(old).status, self.get_memory_mut(old).replaced_by) =
                    (Status::Superseded, Some(write_result.memory.id));
            }
            Err(Error::SameText { .. }) => assert_eq!(self.get_memory_mut(old).text, text),
            Err(error) => self.assert_not_active_error(old, &error),
        }
    }

    fn assert_not_active_error(&mut self, id: Id, error: &Error) {
        assert!(
            matches!(error, Error::NotActive { .. }) && self.get_memory_mut(id).status != Status::Active,
            "{error:?}"
        );
    }

    fn purge_memory(&mut self, scope: &Scope, id: Id) {
        scope.purge_memory(id).unwrap();
        let ExpectedMemory { text, earlier_texts: earlier, replaced_by: successor, .. } =
            self.memories.remove(&id).unwrap();
        self.purged_texts.extend(earlier.into_iter().chain([text]));
        self.insertion_order.retain(|other| *other != id);
        self.keys.retain(|_, (owner_id, _)| *owner_id != id);
        for earlier in self.memories.values_mut().filter(|memory| memory.replaced_by == Some(id)) {
            earlier.replaced_by = successor;
            if successor.is_none() && earlier.status == Status::Superseded {
                earlier.status = Status::Active;
            }
        }
    }

    fn apply_random_operation(&mut self, scope: &Scope, rng: &mut Rng) {
        let (text, target) =
            (generate_word(rng.usize(..WORD_COUNT)), rng.choice(self.insertion_order.iter().copied()));
        match (rng.u8(..24), target) {
            (0..=2, Some(id)) => match scope.edit_memory(id, build_text_patch(&text)) {
                Ok(_) => self.update_text(id, &text),
                Err(error) => self.assert_not_active_error(id, &error),
            },
            (3..=4, Some(id)) => self.supersede_memory(scope, id, &text),
            (5..=6, Some(id)) => {
                self.get_memory_mut(id).status = scope.delete_memory(id).map(|_| Status::Deleted).unwrap()
            }
            (7..=8, Some(id)) => {
                scope.restore_memory(id).unwrap();
                (self.get_memory_mut(id).status, self.get_memory_mut(id).replaced_by) =
                    (Status::Active, None);
            }
            (9, Some(id)) if rng.bool() => self.purge_memory(scope, id),
            (10, _) => _ = scope.get_vault().tidy().unwrap(),
            (11, _) => scope.get_vault().update_index().unwrap(),
            (12..=14, _) => self.add_keyed(scope, rng.usize(..KEY_COUNT).to_string(), text),
            (15, Some(id)) => self.revert_memory(scope, id, rng),
            (16..=17, _) => self.import_text(scope, &text),
            _ => self.record_insert(scope.add_memory(&*text), &text),
        }
    }

    fn assert_search_results(&self, scope: &Scope, rng: &mut Rng) {
        let (status, text) = (*rng.choice(Status::ALL).unwrap(), generate_word(rng.usize(..WORD_COUNT)));
        let search_ids = |query: Query| {
            let ids = scope.search_ids(query);
            let distinct: BTreeSet<Id> = ids.iter().copied().collect();
            assert_eq!(distinct.len(), ids.len());
            distinct
        };
        assert_eq!(search_ids(build_list_query()), self.filter_ids(|memory| memory.status == Status::Active));
        let query = Query {
            filter: Filter { status, ..Filter::default() },
            limit: 100,
            ..build_keyword_query(&text)
        };
        assert_eq!(
            search_ids(query),
            self.filter_ids(|memory| memory.status == status && memory.text == text)
        );
    }
}

fn run_with_seed(seed: u64, fixture: &VaultFixture) {
    let (mut rng, mut model) = (Rng::with_seed(seed), ReferenceModel::default());
    let mut handles = [fixture.reopen_as_user(), fixture.reopen_as_user(), fixture.reopen_as_user()];
    let mut backup = None;
    for step in 0..STEP_COUNT {
        let (vault, directory) =
            (handles[rng.usize(..3)].get_vault(), fixture.environment.root.join(step.to_string()));
        match (rng.u8(..100), &backup) {
            (0..=1, _) if step > 10 => {
                backup = Some((vault.create_backup(&directory).map(|_| directory).unwrap(), model.clone()))
            }
            (2..=3, Some((from, snapshot))) => {
                model = vault.restore_backup(from, &directory).map(|_| snapshot.clone()).unwrap()
            }
            (4..=5, _) => _ = std::fs::remove_dir_all(vault.get_directory().join("index")),
            (6..=7, _) => assert_eq!(vault.repair_integrity().unwrap(), []),
            (8..=9, _) => fixture.set_clock_back(rng.i64(1..400)),
            (10, _) if step < STEP_COUNT / 2 && !model.memories.is_empty() => {
                assert_eq!(
                    vault.purge_project(vault.list_projects().unwrap()[0].id).unwrap(),
                    model.memories.len()
                );
                model = ReferenceModel::default();
            }
            _ => {}
        }
        model.apply_random_operation(&handles[rng.usize(..3)], &mut rng);
        model.assert_search_results(&handles[rng.usize(..3)], &mut rng);
        if rng.u8(..16) == 0 {
            handles[rng.usize(..3)] = fixture.reopen_as_user();
        }
    }
    let export = fixture.user.export_all();
    assert_eq!(export.len(), model.memories.len());
    for (line, (id, expected)) in export.iter().zip(&model.memories) {
        let memory = &line.memory;
        assert_eq!(
            (memory.id, &memory.text, memory.status, memory.replaced_by),
            (*id, &expected.text, expected.status, expected.replaced_by)
        );
    }
    let copy = VaultFixture::new();
    copy.user.import_all(export.clone());
    assert_eq!(copy.user.export_all(), export);
    assert_eq!(fixture.vault.check_integrity().unwrap().findings, []);
}

#[test]
fn vault_matches_reference_model() {
    for seed in 1..=3 {
        println!("seed {seed}");
        run_with_seed(seed, &VaultFixture::new());
    }
}

//! A corrupt prepared file is never loaded.

use std::fs::{self, File};

use memmodel::{CorruptionKind, Embedder, ModelError, Models};
use tempfile::TempDir;

use crate::model_fixture::{ModelFixture, encode_sample, list_files};

/// Overwrites the prepared file in place with `bytes`, and restores its modification time.
fn overwrite_model_file(fixture: &ModelFixture, bytes: &[u8]) {
    let path = fixture.find_prepared_file();
    let modified = path.metadata().unwrap().modified().unwrap();
    // On some file systems, timestamps have the resolution of the scheduler tick.
    std::thread::sleep(std::time::Duration::from_millis(11));
    fs::write(&path, bytes).unwrap();
    File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
}

fn get_corruption_kind(fixture: &ModelFixture, name: &str) -> CorruptionKind {
    match fixture.open_models().load(name) {
        Err(ModelError::Corrupted { kind, .. }) => kind,
        other => panic!("expected a corruption error, got {other:?}"),
    }
}

#[test]
fn truncated_file_is_rejected() {
    let fixture = ModelFixture::new(1);
    let name = fixture.add_model().unwrap();
    let bytes = fs::read(fixture.find_prepared_file()).unwrap();
    for length in [bytes.len() - 1, 100, 10, 0] {
        overwrite_model_file(&fixture, &bytes[..length]);
        assert_eq!(get_corruption_kind(&fixture, &name), CorruptionKind::Size);
    }
}

#[test]
fn corrupt_file_is_rejected_until_prepared_again() {
    let fixture = ModelFixture::new(1);
    let (name, expected) = (fixture.add_model().unwrap(), encode_sample(&fixture.add_and_load()));
    let bytes = fs::read(fixture.find_prepared_file()).unwrap();
    for offset in [0, 4, 8, 24, 40, bytes.len() / 2, bytes.len() - 1] {
        let mut corrupted = bytes.clone();
        corrupted[offset] ^= 1;
        overwrite_model_file(&fixture, &corrupted);
        assert_eq!(get_corruption_kind(&fixture, &name), CorruptionKind::Contents, "byte {offset}");
    }
    assert_eq!(encode_sample(&fixture.add_and_load()), expected);
}

#[test]
fn other_model_of_same_size_is_rejected() {
    let (fixture, other) = (ModelFixture::new(1), ModelFixture::new(2));
    let name = fixture.add_model().unwrap();
    other.add_model().unwrap();
    let swapped = fs::read(other.find_prepared_file()).unwrap();
    assert_eq!(swapped.len() as u64, fixture.find_prepared_file().metadata().unwrap().len());
    overwrite_model_file(&fixture, &swapped);
    assert_eq!(get_corruption_kind(&fixture, &name), CorruptionKind::OtherModel);
}

#[test]
fn model_is_stale_after_its_file_is_modified() {
    let fixture = ModelFixture::new(1);
    let model = fixture.add_and_load();
    assert!(!model.is_stale());
    overwrite_model_file(&fixture, b"");
    assert!(model.is_stale());
}

#[test]
fn copied_model_loads_with_unwritable_verification_cache() {
    let fixture = ModelFixture::new(1);
    let (name, expected) = (fixture.add_model().unwrap(), encode_sample(&fixture.add_and_load()));
    let copy = TempDir::new().unwrap();
    for file in list_files(&fixture.get_model_directory()) {
        fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
    }
    let load = || Models::new(copy.path()).load(&name).unwrap();
    assert_eq!(encode_sample(&load()), expected);

    // A directory at the cache path makes the write fail even for root, unlike permissions.
    let cache_path =
        copy.path().join(fixture.find_prepared_file().with_extension("stamp").file_name().unwrap());
    fs::remove_file(&cache_path).unwrap();
    fs::create_dir(&cache_path).unwrap();
    assert_eq!(encode_sample(&load()), expected);
}

//! Without a model, search falls back to keywords and reports why. Vectors of two models are never mixed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use memcore::{
    DEFAULT_MODEL, Embedder, Encoding, Error, Gate, Id, MemoryPatch, ModelUnavailable, Models, NewMemory,
    Prefixes, Query, Scope, SearchMode, Vault,
};
use memmodel::MULTILINGUAL_MODEL;

use crate::support::*;

const PARAPHRASE: &str = "when are releases on hold?";

fn build_semantic_query(text: &str) -> Query {
    Query { mode: SearchMode::Semantic, gate: Gate::Off, limit: 1000, ..text.into() }
}

fn count_pending_embeddings(scope: &Scope) -> usize {
    scope.get_vault().get_model_status().unwrap().pending_count
}

/// Copies the default model into the fixture's model directory, where a test may corrupt it.
fn install_model(fixture: &VaultFixture) -> PathBuf {
    let missing = fixture.vault.get_model_status().unwrap().problem;
    let Some(ModelUnavailable::Unusable(error)) = &missing else { panic!("{missing:?}") };
    let memcore::ModelError::Missing { path, .. } = &**error else { panic!("{error}") };
    fs::create_dir_all(&fixture.environment.models).unwrap();
    fs::copy(testkit::get_models_directory().join(path.file_name().unwrap()), path).unwrap();
    path.clone()
}

fn assert_keywords_only(scope: &Scope, freeze_id: Id) {
    let found = scope.search("deploys freeze").unwrap();
    assert_eq!(found.hits[0].memory.id, freeze_id);
    assert!(
        found.model_unavailable.is_some() && scope.get_vault().get_model_status().unwrap().problem.is_some()
    );
    assert_fails!(scope.search(build_semantic_query(PARAPHRASE)), Error::ModelUnavailable(_));
}

#[test]
fn pending_memories_are_embedded_after_model_is_installed() {
    let fixture = VaultFixture::new();
    let freeze_id = fixture.agent.add_memory(FREEZE);
    fixture.agent.add_memory(PORT);
    assert_keywords_only(&fixture.agent, freeze_id);
    assert_eq!((fixture.vault.tidy().unwrap(), count_pending_embeddings(&fixture.agent)), (false, 2));

    install_model(&fixture);
    let before = fixture.user.export_all();
    while fixture.vault.tidy().unwrap() {}
    assert_eq!(count_pending_embeddings(&fixture.agent), 0);
    assert_eq!(fixture.agent.search_ids(build_semantic_query(PARAPHRASE))[0], freeze_id);
    assert_eq!(fixture.user.export_all(), before);
}

#[test]
fn keyword_search_works_after_loaded_model_is_corrupted() {
    let corruptions: [fn(&Path); 2] = [
        |path| fs::File::options().write(true).open(path).unwrap().set_len(4096).unwrap(),
        |path| {
            let mut bytes = fs::read(path).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle..][..4096].reverse();
            fs::write(path, bytes).unwrap();
        },
    ];
    for corrupt in corruptions {
        let fixture = VaultFixture::new();
        let path = install_model(&fixture);
        let freeze_id = fixture.agent.add_memory(FREEZE);
        corrupt(&path);
        fixture.agent.add_memory(PORT);
        assert_keywords_only(&fixture.agent, freeze_id);
        assert_keywords_only(&fixture.reopen_as_user(), freeze_id);
        assert_eq!(count_pending_embeddings(&fixture.agent), 1);
    }
}

#[test]
fn an_edit_without_the_model_does_not_keep_the_old_texts_vector() {
    let fixture = VaultFixture::with_model();
    let id = fixture.agent.add_memory(FREEZE);
    let offline =
        memcore::Vault::at(&fixture.environment.vault).open().scope(fixture.user.get_launch().clone());
    offline.edit_memory(id, build_text_patch(PORT)).unwrap();
    assert_eq!(
        (
            fixture.agent.search_ids(build_semantic_query(PARAPHRASE)),
            count_pending_embeddings(&fixture.agent)
        ),
        (vec![], 1)
    );
}

#[test]
fn switching_models_can_be_interrupted_and_never_mixes_vectors() {
    let models = Models::new(testkit::get_models_directory());
    models.fetch(MULTILINGUAL_MODEL, &mut |_, _| {}).unwrap();
    let fixture = VaultFixture::with_model();
    fixture.user.import_all(generate_exports(0..299));
    let freeze_id = fixture.agent.add_memory(FREEZE);
    fixture.vault.update_index().unwrap();
    assert_eq!(fixture.agent.search_ids(build_semantic_query(PARAPHRASE)).len(), 300);

    let switcher = fixture.reopen_as_user();
    assert_fails!(switcher.get_vault().use_model("acme/absent"), Error::ModelUnavailable(_));
    assert_eq!(fixture.vault.get_model_name().unwrap(), DEFAULT_MODEL);
    switcher.get_vault().use_model(MULTILINGUAL_MODEL).unwrap();
    assert_eq!(fixture.agent.search_ids(build_semantic_query(PARAPHRASE)), []);
    let embedded_count = switcher.get_vault().embed_pending_batch().unwrap();
    drop(switcher);
    assert!(embedded_count < 300);
    assert_eq!(fixture.agent.search_ids(build_semantic_query(PARAPHRASE)).len(), embedded_count);
    assert_eq!(fixture.agent.search_ids("deploys freeze")[0], freeze_id);

    while fixture.vault.tidy().unwrap() {}
    let found = fixture.agent.search_ids(build_semantic_query("周五不能发布"));
    assert_eq!((found.len(), found[0]), (300, freeze_id));

    // A process that still uses the old model stores no vectors.
    let old = memcore::Vault::at(&fixture.environment.vault)
        .with_embedder(std::sync::Arc::new(models.load(DEFAULT_MODEL).unwrap()));
    let old = old.open().scope(fixture.user.get_launch().clone());
    old.add_memory(PORT);
    assert_keywords_only(&old, freeze_id);
    assert_eq!((old.get_vault().embed_pending_batch().unwrap(), count_pending_embeddings(&old)), (0, 1));
}

fn build_long_text(sentence_count: usize, last_sentence: &str) -> String {
    let build_sentence =
        |number| format!("Column {number} of the orders table stores an integer amount in cents. ");
    (0..sentence_count).map(build_sentence).collect::<String>() + last_sentence
}

#[test]
fn text_after_the_token_limit_is_found_by_semantic_search() {
    let fixture = VaultFixture::with_model();
    let distractor_id = fixture.agent.add_memory("The quarterly planning meeting is held in the large room.");
    let long = fixture
        .agent
        .add_memory(build_long_text(30, "\nDeploys freeze on Fridays, and nothing ships before Monday."));
    assert_eq!(
        (
            fixture.agent.search_ids(build_semantic_query(PARAPHRASE)),
            count_pending_embeddings(&fixture.agent)
        ),
        (vec![long, distractor_id], 0)
    );

    // A write embeds only the first passages of this one. Its passages then fill a run's sign table.
    let huge = fixture
        .agent
        .add_memory(build_long_text(1300, "\nMy dog is afraid of thunderstorms and hides under the bed."));
    fixture
        .agent
        .edit_memory(huge, MemoryPatch { tags: Some(to_strings(&["schema"])), ..MemoryPatch::default() })
        .unwrap();
    assert_eq!(count_pending_embeddings(&fixture.agent), 1);
    while fixture.vault.tidy().unwrap() {}
    let find_best =
        |text| fixture.reopen_as_user().search_ids(Query { limit: 1, ..build_semantic_query(text) });
    assert_eq!([PARAPHRASE, "which pet is scared of lightning?"].map(find_best), [[long], [huge]]);
    assert_eq!(count_pending_embeddings(&fixture.agent), 0);
}

/// Records its inputs, and returns `vector` for each, or nothing.
struct MockEmbedder {
    vector: Option<Vec<f32>>,
    inputs: Mutex<Vec<String>>,
}

impl Embedder for MockEmbedder {
    fn get_fingerprint(&self) -> u64 {
        7
    }

    fn get_dimensions(&self) -> usize {
        2
    }

    fn count_tokens(&self, text: &str) -> usize {
        text.split_whitespace().count()
    }

    fn encode(&self, texts: &[&str]) -> Vec<Encoding> {
        self.inputs.lock().unwrap().extend(to_strings(texts));
        let encode_text = |_| Some(Encoding { vector: self.vector.clone()?, tokens: vec![], states: vec![] });
        texts.iter().filter_map(encode_text).collect()
    }

    fn get_prefixes(&self) -> Prefixes<'_> {
        Prefixes { query: "query: ", document: "passage: " }
    }
}

fn open_with_mock(fixture: &VaultFixture, vector: Option<Vec<f32>>) -> (Scope, Arc<MockEmbedder>) {
    let embedder = Arc::new(MockEmbedder { vector, inputs: Mutex::default() });
    (
        Vault::at(&fixture.environment.vault)
            .with_embedder(embedder.clone())
            .open()
            .scope(fixture.user.get_launch().clone()),
        embedder,
    )
}

#[test]
fn queries_and_memories_get_their_prefixes() {
    let fixture = VaultFixture::new();
    let (scope, embedder) = open_with_mock(&fixture, Some(vec![1.0, 0.0]));
    scope.add_memory(NewMemory::from(FREEZE));
    scope.search_ids(build_semantic_query("releases"));
    assert_eq!(*embedder.inputs.lock().unwrap(), [format!("passage: {FREEZE}"), "query: releases".into()]);
}

#[test]
fn maintenance_ends_if_the_embedder_returns_no_vectors() {
    let fixture = VaultFixture::new();
    let (scope, _) = open_with_mock(&fixture, None);
    scope.add_memory(FREEZE);
    assert_eq!((scope.get_vault().tidy().unwrap(), count_pending_embeddings(&scope)), (false, 1));
}

#[test]
fn default_model_does_not_replace_a_custom_embedders_vectors() {
    let fixture = VaultFixture::with_model();
    let (custom, _) = open_with_mock(&fixture, Some(vec![1.0, 0.0]));
    let id = custom.add_memory(FREEZE);
    while fixture.vault.tidy().unwrap() {}
    assert_eq!(custom.search_ids(build_semantic_query(PARAPHRASE)), [id]);
}

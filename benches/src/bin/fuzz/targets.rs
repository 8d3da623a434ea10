//! The fuzz targets and their invariants. A target fails by panicking.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Briefing, Error, Launch, ReviewDecision, Scope, Told, Vault, Workspace};
use memhosts::browser::{self, Request};
use memhosts::hook::{HookRequest, HookResponse, read_payload};
use memhosts::rules::{RenderedSection, RulesFile};
use memhosts::transcript::{Transcript, TranscriptCursor, export};
use memhosts::{FileError, Host, HostEnvironment, Os, Registry};
use memtext::{BEGIN, END, Markdown, ParsedSessionLog, Statement};
use serde_json::Value;
use sha2::{Digest, Sha256};
use testkit::{TestEnvironment, list_files};

use crate::mutate::parse_json_values;

pub type Target = fn(&FuzzContext, &Seed);

pub const TARGETS: [(&str, Target); 9] = [
    ("text", fuzz_text),
    ("hook", fuzz_hook),
    ("fence", fuzz_managed_section),
    ("transcript", fuzz_transcript),
    ("chats", fuzz_chats),
    ("native", fuzz_native_message),
    ("import", fuzz_import),
    ("lines", fuzz_json_lines),
    ("sync", fuzz_sync),
];

#[derive(Clone)]
pub struct Seed {
    /// The extension of the seed file, which names a host or a format.
    pub extension: String,
    pub bytes: Vec<u8>,
}

impl Seed {
    /// Loads the files `benches/data/fuzz/TARGET.EXTENSION` and the test fixtures for `target`.
    pub fn load_all(target: &str) -> std::io::Result<Vec<Self>> {
        let workspace_root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let mut seeds = Vec::new();
        let extra_target = if target == "text" { "import" } else { target };
        for path in list_files(&workspace_root.join("benches/data/fuzz")) {
            if path.file_stem().is_some_and(|stem| stem == target || stem == extra_target) {
                let extension = path.extension().unwrap_or_default().display().to_string();
                seeds.push(Self { extension, bytes: fs::read(path)? });
            }
        }
        let concatenate_files = |files: Vec<PathBuf>| {
            files.iter().map(fs::read).collect::<Result<Vec<_>, _>>().map(|value| value.concat())
        };
        let fixture = workspace_root.join("memvault/tests/fixtures/format-1");
        let fixture_seeds = match target {
            "sync" => vec![concatenate_files(list_files(&fixture.join("sync/changes")))?],
            "lines" => {
                let transcript = fs::read_to_string(fixture.join("expected.txt"))?;
                vec![
                    transcript
                        .lines()
                        .skip(1)
                        .take_while(|line| !line.starts_with('$'))
                        .collect::<Vec<_>>()
                        .join("\n")
                        .into(),
                ]
            }
            "text" => {
                let pairs =
                    parse_json_values(&fs::read(workspace_root.join("memtext/tests/data/pairs.jsonl"))?)
                        .unwrap_or_default();
                let text =
                    |pair: &Value| ["a", "b"].map(|side| pair[side].as_str().unwrap_or_default()).join("\n");
                pairs.iter().step_by(16).map(|pair| text(pair).into()).collect()
            }
            _ => Vec::new(),
        };
        seeds.extend(fixture_seeds.into_iter().map(|bytes| Self { extension: "fixture".into(), bytes }));
        Ok(seeds)
    }

    /// Returns a generator seeded from the input, so that a saved failure is reproducible.
    fn create_rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.bytes.iter().map(|byte| u64::from(*byte)).sum())
    }

    fn decode_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// An isolated environment, and data that is loaded once for all inputs.
pub struct FuzzContext {
    environment: TestEnvironment,
    registry: Registry,
    hosts: Vec<Host>,
}

impl FuzzContext {
    pub fn new() -> Self {
        let registry = Registry::default();
        Self {
            environment: TestEnvironment::without_model(),
            hosts: registry.list_hosts().expect("they are built in"),
            registry,
        }
    }

    fn write_file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.environment.project.join(name);
        fs::write(&path, bytes).expect("cannot write the file");
        path
    }

    fn get_host(&self, id: &str) -> &Host {
        self.hosts.iter().find(|host| host.id == id).expect("a seed is named after a host")
    }

    /// Runs `memvault ARGS` on a new vault. It may return an error, but must not crash.
    fn run_on_new_vault(&self, args: &[&str]) -> Scope {
        let scope = self.create_vault();
        let mut command =
            self.environment.build_wrapped_command(&["prlimit", "--data=1000000000"], "memvault", args);
        let output = testkit::run_command(&mut command, "");
        assert!(
            matches!(output.code, Some(0 | 1)) && !output.stderr.contains("panicked"),
            "{}",
            output.stderr
        );
        scope
    }

    fn create_vault(&self) -> Scope {
        let _ = fs::remove_dir_all(&self.environment.vault);
        Vault::at(&self.environment.vault)
            .open()
            .scope(Launch::for_user(Workspace::find(&self.environment.project, None)))
    }
}

/// Asserts that the vault passes the integrity check, and that review, export and packets work.
fn assert_usable(scope: &Scope) {
    assert_eq!(scope.get_vault().check_integrity().expect("check").findings, []);
    scope.list_review_items(usize::MAX).expect("review");
    scope.export_memories(|_| memcore::Result::<()>::Ok(())).expect("export");
    for briefing in
        [Briefing::for_session_start(), Briefing::prompt("Which port, and when are invoices mailed?")]
    {
        let packet = scope.packet(&briefing, &Told::default()).expect("packet").text;
        assert!(packet.matches(BEGIN).count() <= 1 && packet.matches(END).count() <= 1, "{packet}");
    }
}

/// Applies random review decisions, deletions and purges. They may fail, but must not corrupt the vault.
fn assert_manageable(scope: &Scope, input: &Seed) {
    assert_usable(scope);
    let (mut rng, mut ids) = (input.create_rng(), Vec::new());
    let collect_id = |line: memcore::MemoryExport| {
        ids.push(line.memory.id);
        Ok::<_, Error>(())
    };
    scope.export_memories(collect_id).expect("export");
    for id in std::iter::repeat_n(ids, 2).flatten() {
        let result = match rng.u8(..16) {
            0 => scope.purge_memory(id).map(drop),
            1..=2 => scope.delete_memory(id).map(drop),
            3..=5 => scope.restore_memory(id).map(drop),
            _ => scope
                .resolve_review_item(id, ReviewDecision::ALL[rng.usize(..ReviewDecision::ALL.len())])
                .map(drop),
        };
        assert!(!matches!(result, Err(Error::Corrupted(_) | Error::Store(_))), "{result:?}");
    }
    assert_usable(scope);
}

/// Fuzzes redaction, statements, session logs, Markdown and the classifiers of `memtext`.
fn fuzz_text(_: &FuzzContext, input: &Seed) {
    let text = &*input.decode_text();
    let redacted = memtext::redact_secrets(text);
    assert_eq!(memtext::redact_secrets(&redacted), redacted, "redacting twice");
    let escaped = memtext::escape_line(text);
    assert!(!escaped.contains(char::is_control) && !escaped.contains(BEGIN) && !escaped.contains(END));
    assert!(
        memtext::truncate_text(text, 40).len() <= 40
            && memtext::strip_generated_text(text).len() <= text.len()
    );
    let (older, newer) = text.split_once('\n').unwrap_or((text, text));
    Statement::new(newer)
        .compare_with(&Statement::new(older), memtext::Evidence { cosine: Some(0.9), has_shared_file: true });
    memtext::visit_terms(text, |term, _| {
        assert!(!term.is_empty() && !term.contains(char::is_whitespace), "{term:?}")
    });
    let now = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let _ = (memtext::parse_date_range(text, &now), memcore::parse_time(newer, &now), Markdown::parse(text));
    let _ = (
        memtext::summarize_text(text),
        memtext::classify_kind(text),
        memtext::detect_threat(text),
        memtext::normalize_text(text),
    );
    let _ = (
        memtext::is_rule_requested(text, older),
        memtext::is_generated_prompt(text),
        memtext::is_personal_preference(text),
    );
    let _ = (memtext::detect_non_english_script(text), memcore::history::without_private(text));
    for line in ParsedSessionLog::parse(text).lines {
        assert!(ParsedSessionLog::parse(&memtext::format_log_line(line.kind, &line.text)).lines.len() <= 1);
    }
}

fn fuzz_hook(context: &FuzzContext, input: &Seed) {
    let Ok(payload) = read_payload(&input.bytes[..]) else { return };
    let host_environment = HostEnvironment::new(Os::Linux, &context.environment.home);
    let hosts_with_hooks = context.hosts.iter().filter_map(|host| Some((&host.id, host.hooks.as_ref()?)));
    let (host, hooks) =
        input.create_rng().choice(hosts_with_hooks.collect::<Vec<_>>()).expect("some hosts have hooks");
    for event in hooks.events.keys() {
        let request =
            HookRequest::decode_payload(&context.registry, &host_environment, host, event, payload.clone())
                .expect("a known host");
        let response = request.map_or_default(|request| {
            request.encode_response(&HookResponse::Inject(input.decode_text().into()), None)
        });
        assert!(
            !response.starts_with('{')
                || input.decode_text().starts_with('{')
                || parse_json_values(response.as_bytes()).is_some()
        );
    }
}

/// Adding and removing a managed section must restore a file that had no markers byte for byte.
fn fuzz_managed_section(context: &FuzzContext, input: &Seed) {
    let path = context.write_file("AGENTS.md", &input.bytes);
    let files = RulesFile::list_project_files(&context.hosts, &context.hosts, &context.environment.project);
    let file = files.iter().find(|file| file.path.ends_with("AGENTS.md")).expect("some host reads it");
    let (rendered, had_markers) =
        (RenderedSection { digest: "- Dunes move.".into(), budget: 99, host: None }, file.has_markers());
    let Ok(change) = file.render_section(&rendered) else { return };
    change.write_file().expect("writing");
    assert_eq!(file.read_section().expect("reading back"), Some(rendered));
    file.remove_section().and_then(|change| change.write_file()).expect("removing");
    assert!(had_markers || fs::read(path).expect("the user's file must remain") == input.bytes);
}

fn fuzz_transcript(context: &FuzzContext, input: &Seed) {
    let path = context.write_file("session.jsonl", &input.bytes[..input.bytes.len() / 2]);
    let transcript =
        Transcript::from_path(context.get_host(&input.extension), path).expect("it has a reader");
    let mut first_half = transcript.read_turns(&TranscriptCursor::default()).expect("opening");
    first_half.by_ref().for_each(|turn| drop(turn.expect("a turn")));
    context.write_file("session.jsonl", &input.bytes);
    transcript
        .read_turns(&first_half.get_cursor())
        .expect("opening again")
        .for_each(|turn| drop(turn.expect("a turn")));
}

fn fuzz_chats(context: &FuzzContext, input: &Seed) {
    let _ = export::read_chats(&context.write_file("conversations.json", &input.bytes), |_| {
        Ok::<_, FileError>(())
    });
}

fn fuzz_native_message(_: &FuzzContext, input: &Seed) {
    let _ = input.bytes.first_chunk().map(|header| browser::parse_message_length(*header));
    if let Ok(Request::Save { url, .. }) = browser::parse_request(&input.bytes) {
        assert!(browser::sanitize_page_url(&url).is_none_or(|address| !address.contains(['?', '#'])));
    }
}

/// Fuzzes other tools' formats through `memvault import`.
fn fuzz_import(context: &FuzzContext, input: &Seed) {
    let path = context.write_file(&format!("notes.{}", input.extension), &input.bytes);
    assert_manageable(&context.run_on_new_vault(&["import", &path.to_string_lossy()]), input);
}

/// Fuzzes Memvault's JSON lines format, which can represent every memory state.
fn fuzz_json_lines(context: &FuzzContext, input: &Seed) {
    fuzz_import(context, &Seed { extension: "jsonl".into(), ..input.clone() });
}

/// Writes each value as a sync file with the matching name, because other names fail the hash check.
fn fuzz_sync(context: &FuzzContext, input: &Seed) {
    let _ = fs::remove_dir_all(context.environment.project.join(".memvault"));
    let scope = context.create_vault();
    let target = scope
        .open_repository_sync()
        .and_then(|value| value.enable_sync(None).map(|()| value))
        .expect("opting in");
    let files = parse_json_values(&input.bytes)
        .map_or(vec![(Value::Null, input.decode_text().into())], |changes| {
            changes.into_iter().map(|change| (change.clone(), change.to_string())).collect()
        });
    for (change, json) in files {
        let root = change["rival_of"]
            .as_str()
            .or(change["memory"].as_str())
            .and_then(|id| id.parse::<memcore::Id>().ok());
        let root = root.map_or("k3v9x0q2mh".into(), |id| id.to_string());
        let shard = context.environment.create_directory(&format!("shop/.memvault/changes/{}", &root[9..]));
        fs::write(shard.join(format!("{root}-{}.json", compute_change_id(&json))), json)
            .expect("cannot write");
    }
    target.import_new_changes().expect("an invalid file must not fail the import");
    assert_usable(&scope);
    if input.create_rng().bool() {
        target.undo_import().expect("undo");
    }
    assert_manageable(&scope, input);
    target.list_outgoing_changes().expect("listing an export");
}

/// Computes the change id of `json` as docs/reference/sync-format.md specifies.
fn compute_change_id(json: &str) -> String {
    let hash = Sha256::new().chain_update((json.len() as u64).to_le_bytes()).chain_update(json).finalize();
    let bits = u64::from_le_bytes(*hash.first_chunk().expect("it has 32 bytes")) >> 14 | 1 << 49;
    (0..10)
        .rev()
        .map(|index| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[(bits >> (5 * index)) as usize % 32]))
        .collect()
}

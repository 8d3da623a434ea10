//! Synthetic memories and prompts, with realistic lengths and word frequencies.

use fastrand::Rng;
use serde_json::{Value, json};

const NOUNS: &str = "request cache token job schema handler worker event route client session queue order \
    invoice account upload report image cursor lock template bundle socket metric alert profile coupon refund \
    shipment review replica archive role draft plugin theme chart sensor payout parcel booking survey badge \
    ledger tariff roster beacon locker banner ticket digest lease shard quota thread widget filter mailbox";
const VERBS: &str = "load parse update create validate fetch send build render merge flush resolve encode retry \
    sync refresh delete rotate schedule publish import sort verify sign compress evict replay prune resize drain";
const TOOLS: &str = "Postgres Docker Redis React Vite SQLite nginx Terraform Kafka GraphQL gRPC Helm Gradle Envoy \
    Grafana Bazel Svelte OpenSSL systemd CMake";
const STATES: &str =
    "empty stale missing invalid duplicate expired locked oversized corrupt partial orphaned";
const ENVIRONMENTS: &str = "CI production staging development Windows macOS previews nightlies";

const FIRST_SENTENCES: [&str; 6] = [
    "We {a} every {t} with {T} in {i}, since the {t} was often {s}.",
    "{i} skips a {s} {t} without a warning when {T} runs in {p}.",
    "The code to {a} a {t} is in {f}, and starts at {i}.",
    "\"{t} is {s}\" from {i} means that nobody ran the step to {a} the {t}.",
    "We gave up trying to {a} the {t} in {T}; {i} keeps a {t} for that.",
    "Do not call {i} twice, or the {t} ends up {s} and the {t} cannot {a}.",
];
const EXTRA_SENTENCES: [&str; 6] = [
    "It only happens in {p}, with more than {n} {t} records.",
    "To get around it, {a} the {t} first and then {a} the {t}.",
    "{T} takes a {s} {t} for a {t}, which cost us a day.",
    "See {f} for how each {t} is handled.",
    "Keep the {t} count below {n}, or {T} will {a} too early.",
    "A first try with {T} left every {t} {s} in {p}.",
];
const PROMPTS: [&str; 4] = [
    "why is the {t} {s} after we {a} it in {p}?",
    "add a way to {a} a {t} from the {t} page",
    "can we {a} the {t} with {T} instead?",
    "{i} fails on a {s} {t}, please fix",
];

/// A seeded generator of memories and prompts.
pub struct Corpus(Rng);

impl Corpus {
    /// The same seed gives the same texts.
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// One to four sentences, of about 35 words in all.
    pub fn generate_memory(&mut self) -> String {
        let mut sentences = vec![self.fill_random_template(&FIRST_SENTENCES)];
        sentences.extend((0..self.0.usize(..4)).map(|_| self.fill_random_template(&EXTRA_SENTENCES)));
        sentences.join(" ")
    }

    /// A memory to import. Some have a tag, a block or one of the project's [files](Self::list_files).
    pub fn generate_import_line(&mut self) -> Value {
        let mut line = json!({"text": self.generate_memory()});
        match self.0.u8(..5) {
            0 | 1 => line["tags"] = json!([self.choose_word(NOUNS)]),
            2 => line["block"] = json!(self.choose_word(NOUNS)),
            3 => line["files"] = json!([self.fill_template("src/{t}.rs")]),
            _ => {}
        }
        line
    }

    /// The files that memories cite.
    pub fn list_files() -> impl Iterator<Item = String> {
        NOUNS.split(' ').map(|noun| format!("src/{noun}.rs"))
    }

    /// A short request to a coding agent.
    pub fn generate_prompt(&mut self) -> String {
        self.fill_random_template(&PROMPTS)
    }

    /// Three words to search for.
    pub fn generate_keywords(&mut self) -> String {
        self.fill_template("{a} {t} {T}")
    }

    /// A request followed by pasted text, of `byte_count` bytes in total.
    pub fn generate_long_prompt(&mut self, byte_count: usize) -> String {
        let mut prompt = self.generate_prompt();
        while prompt.len() < byte_count {
            prompt.extend(["\n", &self.generate_memory()]);
        }
        prompt.truncate(byte_count);
        prompt
    }

    fn fill_random_template(&mut self, templates: &[&str]) -> String {
        let template = templates[self.0.usize(..templates.len())];
        self.fill_template(template)
    }

    fn fill_template(&mut self, template: &str) -> String {
        let mut parts = template.split(['{', '}']);
        let mut text = String::new();
        while let Some(literal) = parts.next() {
            text += literal;
            text += &match parts.next() {
                Some("t") => self.choose_word(NOUNS),
                Some("a") => self.choose_word(VERBS),
                Some("T") => self.choose_word(TOOLS),
                Some("s") => self.choose_word(STATES),
                Some("p") => self.choose_word(ENVIRONMENTS),
                Some("n") => self.0.u32(2..5000).to_string(),
                Some("i") => self.fill_template("{a}_{t}_{t}"),
                Some("f") => self.fill_template("src/{t}/{t}_{t}.rs"),
                _ => String::new(),
            };
        }
        text
    }

    /// Earlier words are far more frequent, as in real text.
    fn choose_word(&mut self, words: &str) -> String {
        let words: Vec<&str> = words.split(' ').collect();
        words[((words.len() + 1) as f64).powf(self.0.f64()) as usize - 1].to_owned()
    }
}

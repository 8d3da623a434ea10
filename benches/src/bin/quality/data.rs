//! Reads labelled data.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The set whose queries are prompts to a coding agent.
const CODING: &str = "coding";

#[derive(Deserialize)]
pub struct Document {
    /// Unique among all parts after loading.
    pub id: String,
    pub text: String,
    /// Prepended to the text on loading.
    speaker: Option<String>,
}

impl Document {
    /// Generates `count` synthetic notes that are relevant to no prompt but share terms with many.
    pub fn generate_filler(count: usize) -> Vec<Self> {
        let mut corpus = benches::Corpus::new(1);
        (0..count)
            .map(|index| Self {
                id: format!("filler/{index}"),
                text: corpus.generate_memory(),
                speaker: None,
            })
            .collect()
    }
}

#[derive(Deserialize)]
pub struct Prompt {
    pub text: String,
    /// The ids of the relevant documents. Empty if no result is expected.
    #[serde(default)]
    pub relevant: Vec<String>,
    #[serde(default)]
    pub category: String,
}

/// One vault's documents and prompts. A part without documents holds prompts that are always off-topic.
pub struct DatasetPart {
    pub set: String,
    pub name: String,
    pub documents: Vec<Document>,
    pub prompts: Vec<Prompt>,
}

#[derive(Deserialize)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub class: String,
}

#[derive(Default)]
pub struct Dataset {
    pub parts: Vec<DatasetPart>,
    /// Each file's pairs.
    pub pairs: Vec<(PathBuf, Vec<Pair>)>,
    /// The filler counts with which the coding vaults are evaluated.
    pub fillers: Vec<usize>,
}

impl DatasetPart {
    pub fn is_coding(&self) -> bool {
        self.set == CODING
    }

    fn read_from_directory(directory: &Path) -> Result<Self> {
        let get_file_name = |path: Option<&Path>| {
            path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
        };
        let (set, name) = (get_file_name(directory.parent()), get_file_name(Some(directory)));
        let corpus = directory.join("corpus.jsonl");
        let mut documents: Vec<Document> =
            if corpus.exists() { read_json_lines(&corpus)? } else { Vec::new() };
        let mut prompts: Vec<Prompt> = read_json_lines(&directory.join("queries.jsonl"))?;
        for Document { text, speaker, .. } in &mut documents {
            speaker.iter().for_each(|speaker| text.insert_str(0, &format!("{speaker}: ")));
        }
        let labels = prompts.iter_mut().flat_map(|prompt| &mut prompt.relevant);
        for id in documents.iter_mut().map(|document| &mut document.id).chain(labels) {
            *id = format!("{set}/{name}/{id}");
        }
        Ok(Self { set, name, documents, prompts })
    }
}

impl Dataset {
    pub fn load_directories(directories: &[PathBuf]) -> Result<Self> {
        let mut data = Self::default();
        for directory in directories {
            let previous_count = data.parts.len() + data.pairs.len();
            data.add_directory(directory).with_context(|| format!("cannot read {}", directory.display()))?;
            ensure!(
                data.parts.len() + data.pairs.len() > previous_count,
                "{} has no queries.jsonl or pairs.jsonl",
                directory.display()
            );
        }
        data.parts.sort_by(|left, right| (&left.set, &left.name).cmp(&(&right.set, &right.name)));
        Ok(data)
    }

    fn add_directory(&mut self, directory: &Path) -> Result<()> {
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            if path.is_dir() {
                self.add_directory(&path)?;
            } else if path.ends_with("queries.jsonl") {
                self.parts.push(DatasetPart::read_from_directory(directory)?);
            } else if path.ends_with("pairs.jsonl") {
                self.pairs.push((path.clone(), read_json_lines(&path)?));
            }
        }
        Ok(())
    }
}

fn read_json_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let parse = |(index, line)| {
        serde_json::from_str(line).with_context(|| format!("{}, line {}", path.display(), index + 1usize))
    };
    fs::read_to_string(path)?
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
        .map(parse)
        .collect()
}

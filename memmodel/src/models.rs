//! The model directory: maps model names to paths and installs prepared files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::download_lock::DownloadLock;
use crate::model_file::FORMAT;
use crate::source::{self, SourceModel};
use crate::{Model, ModelError};

/// Prefix of the names of models added from a local directory. Hub names never contain a colon.
const LOCAL_MODEL_PREFIX: &str = "folder:";

/// A directory of prepared models, which any number of processes may share.
#[derive(Clone, Debug)]
pub struct Models {
    directory: PathBuf,
}

impl Models {
    /// Returns a handle for `directory`, which is created when the first model is added.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    /// Memory-maps the prepared model `name`. This takes microseconds and never uses the network.
    ///
    /// A file that was copied or written to since the last load is first checked against its checksum.
    pub fn load(&self, name: &str) -> Result<Model, ModelError> {
        Model::load_file(&self.get_model_path(name)?, name)
    }

    /// Prepares the sentence-transformers model in `directory`, and returns the name to [`load`](Self::load).
    ///
    /// `directory` is not needed afterwards. The name changes whenever the model's files change.
    pub fn add_directory(&self, directory: &Path) -> Result<String, ModelError> {
        let directory = directory.canonicalize().map_err(ModelError::wrap_io_error(directory))?;
        let source = SourceModel::read_files(|file| source::open_model_file(&directory, file))?;
        let label = directory.file_name().unwrap_or_default().to_string_lossy();
        let label: String = label.chars().filter(|&character| is_name_char(character)).take(64).collect();
        let fingerprint = source.prompts.get_prefixes().update_fingerprint(source.fingerprint);
        let name = format!("{LOCAL_MODEL_PREFIX}{label}-{:08x}", fingerprint >> 32);
        self.install_model(&name, |_| Ok(source))?;
        Ok(name)
    }

    /// Downloads and prepares a model from the Hugging Face hub, or from `HF_ENDPOINT` if that is set.
    ///
    /// Does nothing if a valid file exists, and replaces a corrupt one. Waits if another process is fetching
    /// the same model. `progress` receives the downloaded and total byte counts of the weights.
    #[cfg(feature = "download")]
    pub fn fetch(&self, name: &str, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<(), ModelError> {
        self.fetch_from(&crate::hub::get_endpoint(), name, progress)
    }

    /// Like [`fetch`](Self::fetch), from the hub or mirror at the URL `endpoint`.
    #[cfg(feature = "download")]
    pub fn fetch_from(
        &self,
        endpoint: &str,
        name: &str,
        progress: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<(), ModelError> {
        if name.starts_with(LOCAL_MODEL_PREFIX) {
            return self.load(name).map(drop);
        }
        self.install_model(name, |lock| {
            let repository = crate::hub::Repository::new(endpoint, name);
            let mut progress = |done, total| {
                lock.update_heartbeat();
                progress(done, total);
            };
            SourceModel::read_files(|file| {
                repository
                    .download_file(file, &self.directory, &mut progress)
                    .inspect(|_| lock.update_heartbeat())
            })
        })
    }

    /// Prepares `source` as `name`, unless a valid file already exists.
    fn install_model(
        &self,
        name: &str,
        source: impl FnOnce(&DownloadLock) -> Result<SourceModel, ModelError>,
    ) -> Result<(), ModelError> {
        let path = self.get_model_path(name)?;
        if self.load(name).is_ok() {
            return Ok(());
        }
        fs::create_dir_all(&self.directory).map_err(ModelError::wrap_io_error(&self.directory))?;
        let lock_path = path.with_extension("lock");
        let lock = DownloadLock::acquire_lock(&lock_path).map_err(ModelError::wrap_io_error(&lock_path))?;
        // The previous lock holder may have installed the model.
        if self.load(name).is_ok() {
            return Ok(());
        }

        let prepared = Model::build_sections(&source(&lock)?)?;
        // The lock makes a fixed name safe, and a partial file from a killed process is overwritten.
        let partial = path.with_extension("partial");
        File::create(&partial)
            .and_then(|mut file| prepared.write_file(name, &mut file))
            .and_then(|()| fs::rename(&partial, &path))
            .map_err(ModelError::wrap_io_error(&path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))?;
        self.load(name).map(drop)
    }

    /// Returns the path of the prepared file for `name`, which is always directly in the model directory.
    fn get_model_path(&self, name: &str) -> Result<PathBuf, ModelError> {
        let is_plain = |part: &str| (1..=96).contains(&part.len()) && part.chars().all(is_name_char);
        let is_hub_part = |part: &str| is_plain(part) && !part.starts_with('.');
        let stem = match (name.strip_prefix(LOCAL_MODEL_PREFIX), name.split_once('/')) {
            (Some(label), _) if is_plain(label) => format!("folder={label}"),
            (_, Some((owner, model))) if is_hub_part(owner) && is_hub_part(model) => {
                format!("{owner}+{model}")
            }
            _ => return Err(ModelError::InvalidName { name: name.to_owned() }),
        };
        Ok(self.directory.join(format!("{stem}.v{FORMAT}.model")))
    }
}

fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

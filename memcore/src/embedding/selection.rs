//! The stored record of which model the vectors come from.

use memmodel::{DEFAULT_MODEL, PREPARED_FORMAT};
use serde::{Deserialize, Serialize};

use super::CosineCalibration;
use crate::storage::{ReadTables, WriteTransaction};
use crate::types::{Result, Vector};

const MODEL_KEY: &str = "model";

/// The model that the vault's vectors come from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelSelection {
    pub name: String,
    /// Zero until the first vector is stored.
    pub fingerprint: u64,
    #[serde(default)]
    #[serde(rename = "scale")]
    pub calibration: CosineCalibration,
    /// False in a vault whose long memories were embedded before they got passages.
    #[serde(default)]
    pub has_passages: bool,
    /// The [`PREPARED_FORMAT`] at the time of the choice.
    #[serde(default = "get_first_prepared_format")]
    pub prepared_format: u32,
}

fn get_first_prepared_format() -> u32 {
    2
}

impl ModelSelection {
    pub(crate) fn read(txn: &impl ReadTables) -> Result<Self> {
        Ok(txn
            .get_setting(MODEL_KEY)?
            .unwrap_or_else(|| Self::new(DEFAULT_MODEL, 0, CosineCalibration::default())))
    }

    pub(crate) fn new(name: &str, fingerprint: u64, calibration: CosineCalibration) -> Self {
        Self {
            name: name.to_owned(),
            fingerprint,
            calibration,
            has_passages: true,
            prepared_format: PREPARED_FORMAT,
        }
    }

    /// Whether a different fingerprint under this name can mean that the model was prepared again. The default
    /// model's files are pinned, so otherwise it means a custom embedder, which is recorded under that name.
    pub(crate) fn can_be_outdated(&self) -> bool {
        self.name != DEFAULT_MODEL || self.prepared_format != PREPARED_FORMAT
    }

    /// Returns the current selection. A vault without vectors first stores the fingerprint of `new_vector`.
    pub(crate) fn read_or_initialize(txn: &WriteTransaction, new_vector: Option<&Vector>) -> Result<Self> {
        let mut selection = Self::read(txn)?;
        if let (0, Some(vector)) = (selection.fingerprint, new_vector) {
            selection.fingerprint = vector.fingerprint;
            selection.save(txn)?;
        }
        Ok(selection)
    }

    pub(crate) fn save(&self, txn: &WriteTransaction) -> Result<()> {
        txn.set_setting(MODEL_KEY, self)
    }
}

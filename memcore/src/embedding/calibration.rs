//! Calibrates any model's cosines to the default model, for which the gate was fitted.

use memmodel::{Embedder, Prefixes};
use serde::{Deserialize, Serialize};

/// A question, its answer, and the question in German. Different rows are unrelated.
const PROBES: [[&str; 3]; 12] = [
    [
        "which port does the server use",
        "The API listens on 8081 in development.",
        "Welchen Port benutzt der Server?",
    ],
    [
        "how do I undo a release",
        "Roll back by redeploying the previous image tag.",
        "Wie mache ich eine Veröffentlichung rückgängig?",
    ],
    [
        "add a column to the orders table",
        "Schema changes need a migration file and a review.",
        "Füge der Bestelltabelle eine Spalte hinzu",
    ],
    [
        "the tests fail at random",
        "The browser suite is flaky when animations are on.",
        "Die Prüfungen schlagen zufällig fehl",
    ],
    [
        "where do we keep passwords",
        "Credentials live in the secrets manager, never in git.",
        "Wo bewahren wir Kennwörter auf?",
    ],
    [
        "make the button red",
        "Colours come from the theme's tokens, not hex values.",
        "Mach die Schaltfläche rot",
    ],
    [
        "the app runs out of memory",
        "Large images are streamed, because loading them whole exhausts the heap.",
        "Der Anwendung geht der Speicher aus",
    ],
    [
        "show the price with tax",
        "Amounts are integer cents, and VAT is rounded per line.",
        "Zeige den Preis mit Steuer",
    ],
    [
        "send a reminder every night",
        "Scheduled jobs are registered with the worker's cron table.",
        "Schicke jede Nacht eine Erinnerung",
    ],
    [
        "translate the welcome page",
        "Only the English strings are edited; other languages are synced.",
        "Übersetze die Willkommensseite",
    ],
    [
        "the search is slow",
        "Queries on events must filter by date to use the index.",
        "Die Suche ist langsam",
    ],
    [
        "install a new library",
        "Dependencies are added with the package manager and pinned.",
        "Installiere eine neue Bibliothek",
    ],
];

/// The mean and the standard deviation of the default model's cosines between questions and others' answers.
const NOISE_MEAN: f32 = 0.022;
const NOISE_DEVIATION: f32 = 0.082;

/// A linear mapping from a model's cosines to those of the default model.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct CosineCalibration {
    factor: f32,
    offset: f32,
    /// Whether the model supports non-English text.
    pub(crate) multilingual: bool,
}

impl Default for CosineCalibration {
    fn default() -> Self {
        Self { factor: 1.0, offset: 0.0, multilingual: false }
    }
}

impl CosineCalibration {
    /// Calibrates `embedder` on [`PROBES`].
    ///
    /// It matches the cosine distribution of unrelated texts, so a weaker model loses recall. Matching that
    /// of related texts would lose precision instead.
    pub(crate) fn from_embedder(embedder: &dyn Embedder) -> Self {
        let Prefixes { query, document } = embedder.get_prefixes();
        let texts = PROBES.map(|[question, answer, german]| {
            [format!("{query}{question}"), format!("{document}{answer}"), format!("{query}{german}")]
        });
        let encodings = embedder.encode(&texts.as_flattened().iter().map(String::as_str).collect::<Vec<_>>());
        let rows = encodings.as_chunks::<3>().0;
        let cosines = |column: usize, shifts: std::ops::Range<usize>| -> Vec<f32> {
            let pairs = shifts.flat_map(|shift| rows.iter().zip(rows.iter().cycle().skip(shift)));
            pairs
                .map(|(left, right)| {
                    left[0].vector.iter().zip(&right[column].vector).map(|(left, right)| left * right).sum()
                })
                .collect()
        };
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        let noise = cosines(1, 1..rows.len());
        let noise_mean = mean(&noise);
        let deviation =
            mean(&noise.iter().map(|cosine| (cosine - noise_mean).powi(2)).collect::<Vec<_>>()).sqrt();
        let factor = if deviation > f32::EPSILON { NOISE_DEVIATION / deviation } else { 1.0 };
        // Only a multilingual model gives a translation a higher cosine than an answer.
        let multilingual = mean(&cosines(2, 0..1)) > mean(&cosines(1, 0..1));
        Self { factor, offset: NOISE_MEAN - factor * noise_mean, multilingual }
    }

    pub(crate) fn calibrate_cosine(self, cosine: f32) -> f32 {
        self.factor * cosine + self.offset
    }
}

#[cfg(test)]
mod tests {
    use memmodel::{DEFAULT_MODEL, Models};

    use super::CosineCalibration;

    #[test]
    fn default_model_has_default_calibration() {
        let calibration = CosineCalibration::from_embedder(
            &Models::new(testkit::get_models_directory()).load(DEFAULT_MODEL).unwrap(),
        );
        assert!(
            (calibration.factor - 1.0).abs() < 0.03
                && calibration.offset.abs() < 0.01
                && !calibration.multilingual,
            "{calibration:?}"
        );
    }
}

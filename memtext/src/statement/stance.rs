//! Recognises texts that have the words of a correction and do not assert it.

use crate::phrase_match::{NormalizedText, PhraseSet};

/// Wording that proposes a change, or reports that it was declined or undone.
const UNADOPTED: PhraseSet = PhraseSet(
    "^ idea ^|^ proposal ^|^ suggestion ^|^ option ^|^ alternative ^|^ todo|we would|i would|^ no ^|^ nope ^|\
    ^ it failed|but it failed|^ it broke|but it broke|a mistake|bad idea|declined|vetoed|so we thought|\
    ^ reverted ^|was reverted|was rolled back",
);
/// An open task, a struck-out line and a crossed-out line.
const UNADOPTED_MARKERS: [&str; 6] = ["[ ]", "~~", "❌", "✗", "✘", "🚫"];
/// Wording that leaves open whether the change holds now, and for everyone.
const UNCERTAIN: PhraseSet =
    PhraseSet("we should|we will|we used|i used|^ using|^ they use|^ my|^ your|^ their");

/// How firmly a text asserts the change that it names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stance {
    Asserted,
    /// It can conflict with another text, and corrects none.
    Uncertain,
    /// It neither corrects another text nor conflicts with one.
    Unadopted,
}

pub(super) fn detect_stance(text: &str) -> Stance {
    let wording = NormalizedText::new(text);
    let is_quotation = text.trim_start().starts_with(['"', '“', '>']);
    if wording.matches_any(&UNADOPTED) || UNADOPTED_MARKERS.iter().any(|marker| text.contains(marker)) {
        Stance::Unadopted
    } else if is_quotation || wording.matches_any(&UNCERTAIN) {
        Stance::Uncertain
    } else {
        Stance::Asserted
    }
}

//! Distinguishes personal preferences from project preferences.

use crate::phrase_match::{NormalizedText, PhraseSet};
use crate::sentences::mask_quotations;

const MAX_SCAN_BYTES: usize = 500;

const PERSONAL_PHRASES: PhraseSet = PhraseSet(
    "i prefer|i like|i dont like|i hate|i dislike|i love|id rather|i want you to|i always|i never|\
    i usually|i am a|im a|i am colo*|im colo*|i work|i live|i speak|my name|my pronouns|my timezone|my time zone|my editor|\
    my shell|my favo*|my preferred|my native|call me|address me|talk to me|answer me|ask me|tell me|give me|show me|\
    user prefers|user likes|user dislikes|user hates|users name|users preferred|users timezone|^ answer in|^ reply in|\
    ^ respond in|keep answers|keep replies|keep responses|ich bevorzuge|ich mag|prefiero|me gusta|je préfère|\
    я предпочитаю|我喜欢|我偏好|叫我|私は",
);
const PROJECT_PHRASES: PhraseSet = PhraseSet(
    "this repo*|this project|this codebase|this service|this app|this package|this crate|\
    the repo|the project|our|^ we|the team|这个项目|このプロジェクト",
);

/// Whether `text` is a preference of the user that applies to every project.
pub fn is_personal_preference(text: &str) -> bool {
    let normalized = NormalizedText::new(&mask_quotations(&text[..text.floor_char_boundary(MAX_SCAN_BYTES)]));
    let names_file =
        normalized.list_words().iter().any(|word| word.matches(['/', '.']).count() > 1 || word.contains('_'));
    normalized.matches_any(&PERSONAL_PHRASES) && !normalized.matches_any(&PROJECT_PHRASES) && !names_file
}

//! Accuracy of restatement, correction and conflict detection on model-labeled pairs.

use memtext::{Evidence, Relation, Statement};
use serde::Deserialize;

/// `a` is the older text.
#[derive(Deserialize)]
struct Pair {
    a: String,
    b: String,
    class: String,
}

const DISAGREEMENTS: [&str; 3] = ["value-changed", "negated", "swapped-roles"];

/// Asserts that at least `min_rate` of the pairs in `classes` have a relation that satisfies `predicate`,
/// both without a cosine and with a cosine of 0.95.
#[track_caller]
fn assert_pass_rate(classes: &[&str], predicate: fn(Relation) -> bool, min_rate: f64) {
    let lines = include_str!("data/pairs.jsonl").lines();
    let pairs = lines.map(|line| serde_json::from_str::<Pair>(line).unwrap());
    let pairs: Vec<Pair> = pairs.filter(|pair| classes.contains(&pair.class.as_str())).collect();
    for cosine in [None, Some(0.95)] {
        let misses: Vec<String> = pairs
            .iter()
            .map(|pair| {
                (
                    pair,
                    Statement::new(&pair.b)
                        .compare_with(&Statement::new(&pair.a), Evidence { cosine, ..Evidence::default() }),
                )
            })
            .filter(|(_, relation)| !predicate(*relation))
            .map(|(pair, relation)| format!("{relation}: {} | {}", pair.a, pair.b))
            .collect();
        let share = 1.0 - misses.len() as f64 / pairs.len() as f64;
        assert!(share >= min_rate, "{classes:?} at cosine {cosine:?}: {share:.2}\n{}", misses.join("\n"));
    }
}

fn is_conflict(relation: Relation) -> bool {
    matches!(relation, Relation::Conflict(_))
}

#[test]
fn no_false_restatements_or_corrections() {
    let distinct = [&DISAGREEMENTS[..], &["same-shape-different-subject", "related", "unrelated"]].concat();
    assert_pass_rate(&distinct, |relation| !matches!(relation, Relation::Corrects | Relation::Restates), 1.0);
    assert_pass_rate(&["paraphrase-duplicate"], |relation| relation != Relation::Corrects, 1.0);
    assert_pass_rate(&["named-correction"], |relation| relation != Relation::Restates, 1.0);
}

#[test]
fn disagreements_are_flagged() {
    for class in DISAGREEMENTS {
        assert_pass_rate(&[class], is_conflict, 0.9);
    }
}

#[test]
fn compatible_texts_are_rarely_flagged() {
    for class in ["same-shape-different-subject", "related", "paraphrase-duplicate", "unrelated"] {
        assert_pass_rate(&[class], |relation| !is_conflict(relation), 0.9);
    }
}

#[test]
fn named_corrections_are_applied_or_at_least_flagged() {
    assert_pass_rate(&["named-correction"], |relation| relation == Relation::Corrects, 0.8);
    assert_pass_rate(
        &["named-correction"],
        |relation| relation == Relation::Corrects || is_conflict(relation),
        0.95,
    );
}

#[test]
fn most_paraphrases_restate() {
    assert_pass_rate(&["paraphrase-duplicate"], |relation| relation == Relation::Restates, 0.6);
}

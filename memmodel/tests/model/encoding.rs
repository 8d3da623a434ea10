//! Guarantees of `encode` for batches and long input.

use memmodel::{DEFAULT_MODEL, Embedder, MAX_TOKENS, MULTILINGUAL_MODEL};

use crate::support::{compute_cosine, load_real_model};

#[test]
fn encoding_is_independent_of_batch() {
    let model = load_real_model(DEFAULT_MODEL);
    let texts: Vec<String> =
        (0..24).map(|index| format!("job {index} ") + &"retries after a pause, ".repeat(index)).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let expected: Vec<_> = texts.iter().flat_map(|text| model.encode(&[text])).collect();

    // On one thread, as one batch shared between threads, and as many batches.
    for count in [0, 2, 7, texts.len()] {
        assert!(model.encode(&texts[..count]) == expected[..count], "in a batch of {count}");
    }
}

#[test]
fn the_vector_is_the_unit_mean_of_the_states() {
    let model = load_real_model(DEFAULT_MODEL);
    let encoding = model.encode(&["Rotate the signing key every spring."]).remove(0);
    assert_eq!(encoding.states.len(), encoding.tokens.len() * model.get_dimensions());

    let column_sum = |column| encoding.states.iter().skip(column).step_by(model.get_dimensions()).sum();
    let sums: Vec<f32> = (0..model.get_dimensions()).map(column_sum).collect();
    assert!(compute_cosine(&sums, &encoding.vector) > 0.9999);
    assert!((encoding.vector.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-5);
}

#[test]
fn only_the_start_of_a_huge_text_is_read() {
    for name in [DEFAULT_MODEL, MULTILINGUAL_MODEL] {
        let model = load_real_model(name);
        let line = "worker 7 lost its lease. ";
        assert!(model.encode(&[&line.repeat(200_000)]) == model.encode(&[&line.repeat(40)]));
        assert_eq!(model.count_tokens(&line.repeat(200_000)), MAX_TOKENS);
        assert_eq!(model.count_tokens(&(" ".repeat(5_000_000) + "unreached")), 2);
        assert!(model.count_tokens(&"€".repeat(2_000_000)) <= MAX_TOKENS);
    }
}

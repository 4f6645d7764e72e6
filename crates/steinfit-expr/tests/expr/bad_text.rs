//! Any text gives a model or a message, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use steinfit_expr::{Definition, Tape, Wrt};

use crate::common::{seeded, try_constant, try_model};

const PIECES: &str = "x v K a d 0 1 2 3 0.5 1e308 1e-320 . e pi + - * / ^ ** ( ) [ ] { } , : ; = < >= == # ` \n \r \t \
    param const let report covariate method natural log_density diffusion real point vector[3] symmetric[2] \
    matrix[3,2] zero_trace zero_diagonal positive between(0,1) where( sum( min( quad( matmul( inverse( solve( \
    diag( transpose( logsumexp( log_matern( lgamma( median( é 字 😀 ² − \u{0} \u{301} \u{feff} \u{200b} \u{2028}";

const VALID: &str = "x : real [ d ] \n covariate t \n const c = median( x ) \n param a : positive = 2 \n \
    param v : point = c \n param K : symmetric[2] zero_trace \n let z = solve( K , x - v ) \n \
    log_density = where( t < a , quad( K , z ) , log_matern( a , z [ 1 ] ) ) \n diffusion = diag( x ) \n \
    report r = K [ 1 : 2 , 1 ] \n natural { param p \n log_density = p * sum( x ) \n a = p ; v = c ; \
    K = diag( c ) }";

fn piece() -> impl Strategy<Value = &'static str> {
    select(PIECES.split(' ').collect::<Vec<_>>())
}

/// Takes the text as far through the pipeline as it goes.
fn assert_model_or_message(text: &str) {
    if let Err(error) = try_constant(text) {
        assert!(error.to_string().contains("--formula"), "{error}");
    }
    match try_model(text, 2) {
        Err(error) => assert!(error.to_string().contains("test.stein"), "{error}"),
        Ok(Definition { mut graph, log_density, parameters, .. }) => {
            let starts: Vec<f64> = parameters.iter().map(|it| it.start).collect();
            let score: Vec<_> =
                graph.gradient(log_density, &Wrt::Inputs(0..2)).iter().map(|it| it.1).collect();
            let values = Tape::compile(&graph, &[], &score).bind(&starts).columns(&[&[0.5][..]; 8], 1);
            assert_eq!(values.len(), score.len());
        }
    }
}

#[test]
fn the_model_that_gets_damaged_is_valid() {
    assert_eq!(try_model(VALID, 2).unwrap().parameters.len(), 5);
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn any_characters(characters in prop::collection::vec(any::<char>(), 0..200)) {
        assert_model_or_message(&String::from_iter(characters));
    }

    #[test]
    fn any_tokens(pieces in prop::collection::vec(piece(), 0..100), gap in select(&["", " "][..])) {
        assert_model_or_message(&pieces.join(gap));
    }

    /// A long line is cut to fit the message, which must not split a character.
    #[test]
    fn a_fault_in_a_long_line(name in prop::collection::vec(piece(), 0..150), fault in piece(), after in 0..80_usize) {
        assert_model_or_message(&format!("log_density = `{}` {fault} {}", name.concat(), "+ é字".repeat(after)));
    }

    #[test]
    fn a_damaged_model(edits in prop::collection::vec((any::<Index>(), 0..2_usize, prop::option::of(piece())), 1..3)) {
        let mut words: Vec<&str> = VALID.split(' ').collect();
        for (place, removed, inserted) in edits {
            let at = place.index(words.len());
            words.splice(at..at + removed, inserted);
        }
        assert_model_or_message(&words.join(" "));
    }
}

//! Networks as files.

use steinfit::{Error, Loss, Net, Network, Sampler, TrainOptions, train};

use crate::common::*;

fn tiny(net: Net) -> Network {
    let options = if net == Net::Experts { TrainOptions::new(net) } else { TrainOptions::new(net).width(4) };
    train(&data("faithful"), &options.steps(20)).unwrap()
}

/// With an equally long text in place of `from`.
fn edited(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let start = bytes.windows(from.len()).position(|it| it == from.as_bytes()).unwrap();
    [&bytes[..start], to.as_bytes(), &bytes[start + from.len()..]].concat()
}

#[test]
fn a_saved_network_is_the_same_network() {
    let folder = tempfile::tempdir().unwrap();
    let sliced =
        train(&data("faithful"), &TrainOptions::new(Net::Energy).loss(Loss::Sliced).width(4).steps(20));
    for network in [tiny(Net::Score), tiny(Net::Energy), tiny(Net::Experts), sliced.unwrap()] {
        network.save(folder.path().join("net")).unwrap();
        let [before, after] = [network, Network::load(folder.path().join("net")).unwrap()].map(|it| {
            let predicted = it.predict(&data("faithful"), false, Some(0.2)).unwrap().columns;
            (it.to_json(), it.to_string(), predicted, it.sample(9, 1, Sampler::Annealed).unwrap().columns)
        });
        assert_eq!(before, after);
    }
}

#[test]
fn damaged_files_are_refused() {
    let bytes = tiny(Net::Score).to_bytes();
    let mut flipped = bytes.clone();
    flipped[bytes.len() - 4] ^= 1;
    for (bytes, reason) in [
        (flipped, "damaged"),
        (bytes[..bytes.len() - 4].to_vec(), "damaged"),
        (Vec::new(), "not a saved network"),
        (edited(&bytes, r#"format\":1"#, r#"format\":2"#), "newer steinfit"),
        (edited(&bytes, "[4,4,4]", "[4,5,4]"), "do not belong together"),
        (edited(&bytes, r#"dimension\":2"#, r#"dimension\":0"#), "do not belong together"),
    ] {
        let result = Network::from_bytes(&bytes);
        assert!(
            matches!(&result, Err(Error::Input(message)) if message.contains(reason)),
            "{reason}: {result:?}"
        );
    }
}

#[test]
fn no_changed_digit_causes_a_panic() {
    let (bytes, mut refused) = (tiny(Net::Experts).to_bytes(), 0);
    for index in (0..bytes.len()).filter(|index| bytes[*index].is_ascii_digit()) {
        let mut changed = bytes.clone();
        changed[index] = if bytes[index] == b'0' { b'9' } else { b'0' };
        match Network::from_bytes(&changed) {
            Ok(network) => drop((network.to_string(), network.sample(1, 0, Sampler::Annealed))),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 30);
}

/// The files stand for those that users have saved. The scores were computed from their tensors in NumPy.
#[test]
fn format_1_keeps_its_meaning() {
    let point = table([("eruptions", &[3.0]), ("waiting", &[60.0])]);
    for (name, expected) in
        [("score", [-3.26709625772, 0.128980791268]), ("experts", [-1.77538491448, 0.229462800928])]
    {
        let path = format!("{}/tests/data/format-1-{name}.safetensors", env!("CARGO_MANIFEST_DIR"));
        let values = Network::load(path).unwrap().predict(&point, false, None).unwrap();
        assert_close(values.column("score_eruptions").unwrap()[0], expected[0], 1e-9);
        assert_close(values.column("score_waiting").unwrap()[0], expected[1], 1e-9);
    }
}

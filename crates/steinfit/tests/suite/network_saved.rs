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
        (edited(&bytes, r#"format\":1"#, r#"format\":3"#), "newer steinfit"),
        (edited(&bytes, "waiting", "waitinG"), "checksum"),
        (edited(&bytes, "[4,4,4]", "[4,5,4]"), "do not belong together"),
        (edited(&bytes, r#"dimension\":2"#, r#"dimension\":0"#), "do not belong together"),
    ] {
        let result = Network::from_bytes(&bytes);
        assert!(
            matches!(&result, Err(it @ Error::Input(_)) if it.to_string().contains(reason)),
            "{reason}: {result:?}"
        );
    }
}

#[test]
fn any_changed_digit_of_the_settings_is_refused() {
    let bytes = tiny(Net::Score).to_bytes();
    let find = |text: &str| bytes.windows(text.len()).position(|it| it == text.as_bytes()).unwrap();
    for index in (find("format")..find("]}}\"")).filter(|index| bytes[*index].is_ascii_digit()) {
        let mut changed = bytes.clone();
        changed[index] = if bytes[index] == b'0' { b'9' } else { b'0' };
        assert!(matches!(Network::from_bytes(&changed), Err(Error::Input(_))), "{index}");
    }
}

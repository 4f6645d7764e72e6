//! A saved file with some of its values changed is refused or usable, and never causes a panic.
//!
//! `STEINFIT_MUTATIONS` sets how many are tried.

use std::collections::HashMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use steinfit::{Error, Saved, TestOptions};

use crate::format_1::{draw, files, path, predict, rows};

/// The JSON pointer of each value inside this one.
fn places(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => {
            items.iter().take(4).enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let within = |(key, child): (String, &Value)| {
        [String::new()].into_iter().chain(places(child)).map(move |rest| format!("/{key}{rest}"))
    };
    children.into_iter().flat_map(within).collect()
}

fn mutate(json: &mut Value, other: &Value, random: &mut ChaCha8Rng) {
    let numbers =
        json!([0, 1, -1, 2, 0.5, 1e-300, 1e-9, 1e9, 1e300, -1e300, 1.7e308, 4096, u32::MAX, u64::MAX]);
    let oddities = json!([null, true, "", "x", "é".repeat(70_000), [], [[]], {}]);
    let pick =
        |values: &Value, random: &mut ChaCha8Rng| values.as_array().unwrap().choose(random).unwrap().clone();
    let all = places(json);
    let place = all.choose(random).unwrap();
    let sibling = json.pointer(all.choose(random).unwrap()).unwrap().clone();
    let value = json.pointer_mut(place).unwrap();
    match (random.random_range(0..8), &mut *value, other.pointer(place)) {
        (0, ..) => *value = pick(&oddities, random),
        (1, ..) => *value = sibling,
        (2, _, Some(foreign)) => *value = foreign.clone(),
        (_, Value::Number(_), _) => *value = pick(&numbers, random),
        (_, Value::Bool(flag), _) => *flag = !*flag,
        (..5, Value::Array(items), _) => drop(items.pop()),
        (5, Value::Array(items), _) => items.reverse(),
        (_, Value::Array(items), _) => items.extend(items.last().cloned()),
        (_, Value::Object(fields), _) => fields.retain(|_, _| random.random_bool(0.9)),
        (.., foreign) => *value = foreign.cloned().unwrap_or_default(),
    }
    println!("    {place} = {:.100}", value.to_string());
}

fn json_of(bytes: &[u8]) -> Value {
    match SafeTensors::read_metadata(bytes) {
        Ok((_, header)) => serde_json::from_str(&header.metadata().as_ref().unwrap()["steinfit"]).unwrap(),
        Err(_) => serde_json::from_slice(bytes).unwrap(),
    }
}

/// The file with other JSON. A network gets the checksum to match, so that the checks behind it are reached.
fn with_json(bytes: &[u8], json: String) -> Vec<u8> {
    let Ok(file) = SafeTensors::deserialize(bytes) else { return json.into_bytes() };
    let order = [
        "means",
        "scales",
        "axes",
        "variances",
        "directions",
        "log_weights",
        "logit_sharpness",
        "weights",
        "biases",
    ];
    let mut tensors = file.tensors();
    tensors.retain(|(name, _)| name != "crc32");
    tensors.sort_by_key(|(name, _)| {
        let (group, last) = name.rsplit_once('.').unwrap_or(("", name));
        (group.to_owned(), order.iter().position(|it| *it == last))
    });
    let covered: Vec<&[u8]> =
        [json.as_bytes()].into_iter().chain(tensors.iter().map(|(_, it)| it.data())).collect();
    let crc32 = crc32fast::hash(&covered.concat()).to_le_bytes();
    tensors.push(("crc32".into(), TensorView::new(Dtype::U32, vec![1], &crc32).unwrap()));
    safetensors::serialize(tensors, Some(HashMap::from([("steinfit".into(), json)]))).unwrap()
}

fn exercise(saved: &Saved) {
    let _ = (predict(saved), draw(saved));
    let printed = match saved {
        Saved::Fit(fit) => {
            let _ = (
                fit.influence(&rows(saved), None),
                fit.test(&rows(saved), &TestOptions::default().draws(99)),
            );
            fit.to_string()
        }
        Saved::Graph(graph) => graph.to_string(),
        Saved::Network(network) => network.to_string(),
        _ => unreachable!(),
    };
    assert!(printed.starts_with("Model"));
}

#[test]
fn a_mutated_file_is_refused_or_usable() {
    let count = std::env::var("STEINFIT_MUTATIONS").map_or(200, |it| it.parse().unwrap());
    let originals: Vec<(String, Vec<u8>)> =
        files().into_keys().map(|name| (name.clone(), std::fs::read(path(&name)).unwrap())).collect();
    let (file, mut opened, mut panicked) = (tempfile::NamedTempFile::new().unwrap(), 0, Vec::new());
    for seed in 0..count {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let [(name, bytes), (_, other)] = [(); 2].map(|()| originals.choose(random).unwrap());
        println!("{seed}: {name}");
        let mut json = json_of(bytes);
        (0..random.random_range(1..3)).for_each(|_| mutate(&mut json, &json_of(other), random));
        std::fs::write(&file, with_json(bytes, json.to_string())).unwrap();
        let outcome = std::panic::catch_unwind(|| Saved::load(&file).map(|saved| exercise(&saved)));
        match outcome {
            Ok(Ok(())) => opened += 1,
            Ok(Err(error @ Error::Input(_))) => {
                let message = error.to_string();
                assert!(message.len() < 2000 && !message.contains("checksum"), "{message:.300}")
            }
            _ => panicked.push(seed),
        }
    }
    assert!(panicked.is_empty(), "these seeds failed: {panicked:?}");
    assert!(opened > count / 5 && opened < count, "{opened} of {count} opened");
}

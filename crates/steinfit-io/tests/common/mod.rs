use steinfit_io::{Error, Field, Labels, Table};

/// Everything one scan yields; `None` is missing.
#[derive(Debug, Default, PartialEq)]
pub struct Scanned {
    pub lines: Vec<u64>,
    pub values: Vec<Vec<Option<f64>>>,
    pub labels: Labels,
}

pub fn scan(table: &Table, fields: &[Field]) -> Result<Scanned, Error> {
    let mut all = Scanned { values: vec![Vec::new(); fields.len()], ..Scanned::default() };
    let mut progress = 0.0;
    all.labels = table.scan(fields, |batch| {
        assert!((progress..=1.0).contains(&batch.progress));
        progress = batch.progress;
        for (all, values) in all.values.iter_mut().zip(batch.values) {
            assert_eq!(values.len(), batch.lines.len());
            all.extend(values.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())));
        }
        all.lines.extend(batch.lines);
        Ok::<_, Error>(())
    })?;
    Ok(all)
}

/// Every column, as in `site: text; depth: 1.5 NA`.
pub fn describe(table: &Table) -> Result<String, Error> {
    let mut parts = Vec::new();
    for (at, column) in table.columns().iter().enumerate() {
        let values = if column.is_number {
            let show = |value: &Option<f64>| value.map_or("NA".into(), |value| value.to_string());
            scan(table, &[Field::Number(at)])?.values[0].iter().map(show).collect::<Vec<_>>().join(" ")
        } else {
            "text".into()
        };
        parts.push(format!("{}: {values}", column.name));
    }
    Ok(parts.join("; "))
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, parts: &[&str]) {
    let message = result.err().unwrap_or_else(|| panic!("expected an error with {parts:?}")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

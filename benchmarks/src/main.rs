//! Holds rows in memory and times one job on request, so that a driver can alternate it with a peer.
//!
//! Usage: `steinfit-benchmarks JOB FILE COLUMNS [NUMBER...]`. The file holds little-endian doubles, one
//! column after another. Each line on standard input is answered by a line of JSON: `seconds` and `values`.

mod by_hand;

use std::error::Error;
use std::time::Instant;
use std::{env, fs, io};

use serde_json::json;
use steinfit::api::benchmark;
use steinfit::{Method, Net, Options, Rank, Table, TrainOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [job, path, columns, numbers @ ..] = &arguments[..] else {
        return Err("this is a part of benchmarks/run; use that".into());
    };
    let values: Vec<f64> = fs::read(path)?.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    let columns = values.chunks(values.len() / columns.parse::<usize>()?).zip(1..);
    let table = Table::from_columns(columns.map(|(column, number)| (format!("x{number}"), column.to_vec())))?;
    let numbers = numbers.iter().map(|it| Ok(it.parse()?)).collect::<Result<Vec<f64>>>()?;
    let student_t = |nu| Options::model("student-t").method(Method::Sm).fix("nu", nu);
    match (job.as_str(), &numbers[..]) {
        ("student-pass", &[nu, loc, scale]) => {
            let pass = benchmark::gradient_pass(&table, &student_t(nu))?;
            serve(|| {
                let (objective, gradient) = pass(&[loc, scale])?;
                Ok([vec![objective], gradient].concat())
            })
        }
        ("student-loop", &[nu, loc, scale]) => serve(|| Ok(by_hand::student_pass(&values, nu, [loc, scale]))),
        ("student-fit", &[nu]) => serve(|| estimates_and_errors(&table, &student_t(nu))),
        ("ksd-linear" | "ksd-curved", &[bandwidth]) => {
            let formula = if job == "ksd-linear" { "-a*dot(x, x)/2" } else { "-dot(x, x)/(2*a^2)" };
            let options =
                Options::formula(formula).method(Method::Ksd).bandwidth([bandwidth]).rank(Rank::Exact);
            serve(|| estimates_and_errors(&table, &options))
        }
        ("ksd-pass", &[bandwidth]) => {
            let options = Options::formula("-dot(x, x)/2").method(Method::Ksd);
            let options = options.bandwidth([bandwidth]).rank(Rank::Exact);
            let pass = benchmark::value_pass(&table, &options)?;
            serve(|| Ok(vec![pass(&[])?]))
        }
        ("score-steps" | "energy-steps", &[count]) => {
            let net = if job == "score-steps" { Net::Score } else { Net::Energy };
            let mut steps = benchmark::training_steps(&table, &TrainOptions::new(net), count as usize)?;
            serve(|| Ok(vec![steps()]))
        }
        _ => Err(format!("there is no job `{job}` that takes {} numbers", numbers.len()).into()),
    }
}

fn estimates_and_errors(table: &Table, options: &Options) -> Result<Vec<f64>> {
    let fit = steinfit::fit(table, options)?;
    let free = || fit.parameters().iter().filter(|it| !it.fixed);
    Ok(free().map(|it| it.estimate).chain(free().filter_map(|it| it.std_error)).collect())
}

fn serve(mut job: impl FnMut() -> Result<Vec<f64>>) -> Result<()> {
    for request in io::stdin().lines() {
        request?;
        let start = Instant::now();
        let values = job()?;
        let seconds = start.elapsed().as_secs_f64();
        println!("{}", json!({"seconds": seconds, "values": values}));
    }
    Ok(())
}

//! Cuts Markov chains into blocks that are long enough to count as independent.

use crate::base::Warning;
use crate::data::Columns;
use crate::inference::FEW_UNITS;
use crate::mcmc::ChainDiagnostics;

/// Chains that are more correlated than this are tested in blocks.
const CORRELATED: f64 = 1.2;
/// A block is so many correlation times long, or as few as the second if the blocks would otherwise be few.
const BLOCK_TIMES: [f64; 2] = [10.0, 4.0];
/// With fewer blocks, a test would reject far too often.
const FEWEST_BLOCKS: usize = 10;
/// Shorter chains do not show their correlation.
const SHORTEST: usize = 20;

/// Each row's block: none are needed if the rows are independent, and `None` if too few can be had.
pub(super) fn blocks(columns: &[&[f64]], chains: &[usize]) -> (Option<Vec<f64>>, Option<Warning>) {
    let (n, shortest) = (chains.iter().sum::<usize>(), chains.iter().copied().min().unwrap_or(0));
    let starts = chains.iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length)));
    let trace = |start: usize| columns.iter().map(|it| it[start..][..shortest].to_vec()).collect();
    let time = match chains.len() {
        1 if n < 5 * SHORTEST => 1.0,
        _ if shortest < SHORTEST => chains.iter().copied().max().unwrap_or(1) as f64,
        count => {
            (count * shortest) as f64
                / ChainDiagnostics::new(&starts.map(trace).collect::<Vec<Columns>>()).effective_size
        }
    };
    // The second term is about three standard errors of the time of independent points.
    if time <= CORRELATED + 15.0 / (n as f64).sqrt() {
        return (Some(Vec::new()), None);
    }
    let time = time.min(n as f64);
    let length = (n as f64 / FEW_UNITS).clamp(BLOCK_TIMES[1] * time, BLOCK_TIMES[0] * time) as usize;
    let (mut codes, mut count) = (Vec::with_capacity(n), 0);
    for chain in chains {
        let own = (chain / length).max(1);
        codes.extend((0..*chain).map(|row| (count + row * own / chain) as f64));
        count += own;
    }
    let finding = format!("the points are correlated over about {time:.0} rows");
    if count < FEWEST_BLOCKS {
        let needed = FEWEST_BLOCKS * length;
        return (
            None,
            Some(warning!(
                "mixing",
                "{finding}, so they are too few for a p-value; that needs about {needed} rows, or {FEWEST_BLOCKS} chains"
            )),
        );
    }
    (Some(codes), Some(warning!("correlated", "{finding}, so the test takes them in {count} blocks")))
}
